"""What a source's tables and lists say of consent. Each one that could be about it is applied, or stops the run."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import date

from bedside.core.errors import BedsideError
from bedside.sources.consent import rules
from bedside.sources.consent import search as search
from bedside.sources.files import table
from bedside.sources.files.finder import Finder, claim_of
from bedside.sources.files.tree import Tree
from bedside.sources.identity.subjects import bare_id, id_form
from bedside.sources.layouts.columns import checked_roles, has_column, value_of
from bedside.sources.layouts.reader import Entry
from bedside.sources.settings import Source
from bedside.sources.vocabulary import CONSENT_FORM, NO_CONSENT, tidy

_DETAIL = re.compile(r"date|since|reason|notes?|comments?|name|日期|原因|备注|姓名")
_WRITE = (
    "Write it as a CSV file or spreadsheet with the header `subject,consent`, and a row for each person that says "
    "yes, no or withdrawn."
)


class UnclearConsent(BedsideError):
    """Its text names no file, so that a stage may log it."""

    def __init__(self, file: str, problem: str) -> None:
        super().__init__(
            f"{problem} If it has nothing to do with consent, list it under the source's `unrelated_tables` in "
            "params.yaml. `bedside inspect PATH` names the file."
        )
        self.file, self.problem = file, problem


@contextmanager
def naming_files() -> Iterator[None]:
    """For a command's own terminal, where a message may name the table."""
    try:
        yield
    except UnclearConsent as error:
        raise BedsideError(
            f"{error.file}: {error.problem} If it has nothing to do with consent, give --unrelated-table with its "
            "name, or list it under the source's `unrelated_tables`. That goes to git, so write * for a person's name."
        ) from None


@dataclass
class Register:
    """An answer is what a person or a file's row allows, or the reason to keep it out."""

    people: dict[str, str] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    lists_everyone: bool = False
    """People who are not listed stay out. A list of withdrawals alone says nothing of the others."""
    refusals: dict[str, str] = field(default_factory=dict)
    """For each person who is kept out, the table that says so."""
    lost: dict[str, str] = field(default_factory=dict)
    """For each file that a refusing row could mean without clearly naming it, the table."""
    by_file: set[str] = field(default_factory=set)
    """The tables that give consent file by file, and should list every file."""
    columns: dict[str, set[str]] = field(default_factory=dict)
    """What each table decides, such as `consent by subject`."""

    def add(self, file: str, key: str, whose: str, answer: str) -> None:
        answers = self.people if key == "subject" else self.files
        if answers.get(whose) not in NO_CONSENT:
            answers[whose] = answer if answer in NO_CONSENT else rules.narrower(answers.get(whose), answer) or answer
        if key == "subject" and answer in NO_CONSENT:
            self.refusals[whose] = file


def read_register(tree: Tree, source: Source, samples: Collection[str], labels_tables: Collection[str]) -> Register:
    """Raises `UnclearConsent` at the first file that could be about consent and cannot be applied.

    Declaring a table of labels unrelated settles the doubts about it, but its consent columns still hold.
    """
    reading = _Reading(tree, Finder(tree), Register())
    for file in sorted({*search.suspects(tree, source, samples), *labels_tables}):
        with _about(file):
            if not search.can_be_read(file):
                raise BedsideError(f"A file seems to be about consent, in a format that cannot be read. {_WRITE}")
            sheets = table.sheets(tree, file)
        for sheet in sheets:
            place = f"{file}/{sheet.name}" if len(sheets) > 1 else file
            is_declared = search.is_unrelated(place, source)
            if not sheet.is_spare and (not is_declared or file in labels_tables):
                with _about(place):
                    reading.read(file, sheet, is_declared=is_declared)
    return reading.register


def apply_register(entries: list[Entry], register: Register, source: Source, *, closed: bool) -> list[Entry]:
    """`closed` keeps out the files that no table gives consent for."""
    people = {person for entry in entries if (person := tidy(entry.subject))}
    if register.people and not people:
        raise BedsideError(
            "A table lists consent by person, but nothing says whom each file shows. Give the source a "
            "`subject_pattern`, or the command a --subject-pattern."
        )
    applied = [_applied(entry, register, closed) for entry in entries if entry.file not in register.columns]
    admitted = [entry for entry in applied if not entry.reason]
    _require_known_ids(register, people, {tidy(entry.subject) or "" for entry in admitted})
    for entry in admitted:
        if entry.file in register.lost:
            problem = "A row refuses consent for a path that fits several files. Write the path in full."
            raise UnclearConsent(register.lost[entry.file], problem)
        is_marked = search.is_marked_withdrawn(entry.file, is_picture=not entry.container)
        if is_marked and not search.is_unrelated(entry.file, source):
            problem = "The name of a picture or folder says withdrawn or excluded. Move it out of the source."
            raise UnclearConsent(entry.file, problem)
    return [_unless_form(entry, source) for entry in applied]


def _applied(entry: Entry, register: Register, closed: bool) -> Entry:
    if entry.reason:
        return entry
    person = tidy(entry.subject)
    # A file of nobody in particular could be of someone who has withdrawn.
    must_be_listed = register.lists_everyone or (bool(register.people) and not person)
    answers = (
        register.people.get(person or "", rules.UNRECORDED if must_be_listed else None),
        register.files.get(entry.file, rules.UNRECORDED if closed else None),
    )
    if reason := next((answer for answer in answers if answer in NO_CONSENT), None):
        return rules.refused_entry(entry.file, entry.subject, reason, entry.part)
    scope = rules.narrower(*answers)
    return replace(entry, consent=rules.narrower(scope, entry.consent)) if scope else entry


def _unless_form(entry: Entry, source: Source) -> Entry:
    if entry.container or not search.is_scanned_form(entry.file) or search.is_unrelated(entry.file, source):
        return entry
    return entry if entry.reason in NO_CONSENT else Entry(entry.file, part=entry.part, reason=CONSENT_FORM)


def _require_known_ids(register: Register, people: set[str], admitted: set[str]) -> None:
    """A refusal under an id that matches nobody is harmless only if that person's files are simply not here."""
    forms, lookalikes = set(map(id_form, people)), {bare_id(person): person for person in admitted}
    for person, file in register.refusals.items():
        if person in people:
            continue
        is_foreign = id_form(person) not in forms and not register.lists_everyone
        twin = lookalikes.get(bare_id(person))
        if is_foreign or (twin and _may_be_one(person, twin, register)):
            raise UnclearConsent(
                file,
                "A list keeps someone out under an id that is not written as this source's subject ids are, so their "
                "files could get in. Write each id as the files or the labels table have it, one on each row.",
            )


def _may_be_one(refused: str, admitted: str, register: Register) -> bool:
    """P7 may be P07 or 7, but A07 is not B07."""
    letters = [re.sub(r"[\W\d_]", "", person) for person in (refused, admitted)]
    return letters[0] == letters[1] or (not all(letters) and admitted not in register.people)


@contextmanager
def _about(file: str) -> Iterator[None]:
    try:
        yield
    except BedsideError as error:
        raise UnclearConsent(file, str(error)) from None


@dataclass(frozen=True)
class _Answer:
    row: table.Row
    cells: dict[str, str]
    """By role."""
    refusal: str | None


@dataclass(frozen=True)
class _Reading:
    tree: Tree
    finder: Finder
    register: Register

    def read(self, file: str, sheet: table.Sheet, *, is_declared: bool) -> None:
        filled = [line for line in sheet.lines if line.strip(' \t,;|"')]
        names = [*search.names_of(file), sheet.name]
        if not (any(map(search.is_on_topic, names)) or search.mentions_consent("\n".join(filled))):
            return
        if rows := list(sheet.rows(_is_header)):
            titles = [line for line in sheet.lines[: rows[0].line - 2] if not _is_header(_headings(line))]
            answers = _answers(rows)
            if not is_declared:
                _refuse_doubts(answers, names, titles)
            self._add(file, answers, names + titles)
        elif any(map(search.names_withdrawals, names + filled[:1])) and (
            people := _listed_ids(sheet) or _bare_ids(filled)
        ):
            self.register.columns.setdefault(file, set()).add("withdrawals by subject")
            for person in people:
                self.register.add(file, "subject", person, rules.WITHDRAWN)
        elif not is_declared:
            lacks = "has no header that says whose consent it gives" if filled[1:] else "has no rows under a header"
            raise BedsideError(f"A table or list seems to be about consent or withdrawal, but {lacks}. {_WRITE}")

    def _add(self, file: str, answers: list[_Answer], names: list[str]) -> None:
        deciding = [role for role in rules.COLUMNS if role in answers[0].cells]
        if not deciding:
            return
        key = "path" if "path" in answers[0].cells else "subject"
        self.register.columns.setdefault(file, set()).update(f"{role} by {key}" for role in deciding)
        if key == "path":
            if file in self.tree.files or any(map(search.is_on_topic, names)):
                self.register.by_file.add(file)
            self._add_files(file, answers)
            return
        is_for_refusals = deciding == ["consent_withdrawn"] or any(map(search.names_refusals, names))
        self.register.lists_everyone |= not (is_for_refusals and all(one.refusal for one in answers))
        self._add_people(file, answers)

    def _add_people(self, file: str, answers: list[_Answer]) -> None:
        for one in answers:
            if person := tidy(value_of(one.cells["subject"])):
                self.register.add(file, "subject", person, one.refusal or rules.scope(one.cells.get("consent", "")))
            elif one.refusal not in (None, rules.UNRECORDED):
                raise BedsideError(
                    f"Line {one.row.line} of the table refuses consent, but not whose. Give the subject."
                )

    def _add_files(self, file: str, answers: list[_Answer]) -> None:
        claims = [claim_of(one.cells) for one in answers]
        for one, claim, path in zip(answers, claims, self.finder.find_all(claims, file), strict=True):
            # A row with only an expiry date leaves the scope to the source.
            scope = rules.scope(one.cells["consent"]) if "consent" in one.cells else ""
            self.register.add(file, "path", path, one.refusal or scope)
            if one.refusal and not claim.subject and self.tree.size(path) is None:
                self.register.lost.update(dict.fromkeys(self.finder.fitting(claim.path, file), file))


def _answers(rows: list[table.Row]) -> list[_Answer]:
    roles, today = checked_roles(rows[0].cells), date.today()
    by_role = ({role: row.cells[name] for role, name in roles.items()} for row in rows)
    return [
        _Answer(row, cells, rules.refusal(cells, row.line, today)) for row, cells in zip(rows, by_role, strict=True)
    ]


def _refuse_doubts(answers: list[_Answer], names: list[str], titles: list[str]) -> None:
    """Of a row that would get in, nothing else in its table may say otherwise."""
    roles = checked_roles(answers[0].row.cells)
    admitted = [one.row for one in answers if not one.refusal]
    for row in admitted:
        for name, cell in (*row.cells.items(), *(("", cell) for cell in row.unnamed)):
            if cell and _is_unread_consent(name, cell, roles):
                column = f"the column '{name}'" if name else "a column with no heading"
                raise BedsideError(
                    f"Line {row.line} of a table seems to speak of consent or withdrawal in {column}, which is not "
                    "read for that. Say it in a column named `consent`, with yes, no or withdrawn on each row."
                )
    if roles.keys().isdisjoint(rules.COLUMNS):
        is_doubtful = any(map(search.is_on_topic, names)) or any(map(search.may_refuse, titles))
    else:
        is_for_refusals = any(map(search.names_refusals, names + titles))
        is_doubtful = is_for_refusals and bool(admitted) and "consent_withdrawn" not in roles
    if is_doubtful:
        raise BedsideError(
            "A table's name or title says that it is about consent or withdrawal, but its rows do not say the same. "
            "Give it a `consent` column that says yes, no or withdrawn on each row."
        )


def _is_unread_consent(name: str, cell: str, roles: dict[str, str]) -> bool:
    if name == roles.get("path"):
        return search.names_refusals(cell)  # A heading for the rows below it.
    if name in map(roles.get, rules.COLUMNS):
        return False
    # Columns such as `consent date` have passed `checked_roles` as details.
    if search.is_on_topic(name) and not rules.is_about_consent(name):
        return not (search.names_refusals(name) and rules.is_no(cell))
    return search.may_refuse(cell) or ("consent" not in roles and rules.is_consented(cell))


def _listed_ids(sheet: table.Sheet) -> list[str]:
    """The people of a list whose other columns only add details, and so cannot say that someone is still in."""

    def is_header(names: set[str]) -> bool:
        others = {name for name in names if name and not has_column({name}, "subject")}
        return has_column(names, "subject") and all(map(_DETAIL.fullmatch, others))

    people = [tidy(row.cells[checked_roles(row.cells)["subject"]]) for row in sheet.rows(is_header)]
    return [person or "" for person in people]


def _bare_ids(lines: list[str]) -> list[str]:
    """The people of a list with one id on each line, perhaps under a heading. Empty for any other list."""
    cells = [line.strip(' \t,;|"') for line in lines if not line.lstrip().startswith("#")]
    while cells and (search.names_withdrawals(cells[0]) or _headings(cells[0]) == {"id"} or _is_subject(cells[0])):
        del cells[0]
    return [] if any(re.search(r"[,;\t|\ufffd]", cell) for cell in cells) else [tidy(cell) or "" for cell in cells]


def _is_subject(heading: str) -> bool:
    return has_column({table.column_name(heading)}, "subject")


def _headings(line: str) -> set[str]:
    return set(map(table.column_name, re.split(r"[,;\t|]", line)))


def _is_header(names: set[str]) -> bool:
    decides = has_column(names, *rules.COLUMNS) or any(map(rules.is_about_consent, names))
    if has_column(names, "path"):
        return decides or has_column(names, "label", "subject")
    return decides and has_column(names, "subject")
