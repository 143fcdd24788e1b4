"""Every table or list that concerns a source is understood, is declared, or raises a question."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from datetime import date
from pathlib import Path

from bedside.access.consent import documents, rules
from bedside.access.consent.mentions import cells_of
from bedside.access.consent.questions import Choice, Question, UnclearConsent, as_pattern, is_matched, naming_files
from bedside.access.consent.register import Register
from bedside.access.consent.tables import Answers, ConsentTable, withdrawn_in
from bedside.core.errors import BedsideError, Rejected
from bedside.media import table
from bedside.media.tree import Tree
from bedside.readers.columns import value_of
from bedside.readers.entry import Entry
from bedside.readers.finder import Claim, Finder
from bedside.readers.inventory import claimed_entries
from bedside.readers.layouts import sheet as labels
from bedside.readers.settings import Source
from bedside.readers.subjects import bare_id, id_form
from bedside.readers.vocabulary import NO_CONSENT, tidy

_MOST_COLUMNS_OFFERED = 12
_UNDECLARED = "A table or list speaks of this source's people, files or consent, and is not declared."


def list_entries(tree: Tree, source: Source) -> list[Entry]:
    """With what the source's tables say of each. To open any of them, ask `admission.admit`."""
    entries = claimed_entries(tree, source)
    return read_register(tree, source, entries).applied_to_all(entries)


def read_register(tree: Tree, source: Source, entries: list[Entry] | None = None) -> Register:
    """Raises `UnclearConsent` with every question that the source's declarations leave open.

    Given the source's entries, it also stops where a refusal could miss the files that it is meant for.
    """
    if rules.stated_refusal(source.consent):
        return Register(source)
    reading = _Reading(tree, source, entries)
    register = reading.read(list(dict.fromkeys([*reading.labels, *reading.documents.files])))
    if entries:
        reading.require_fit(register.applied_to_all(entries))
    return register


def refuse_consent_in(file: Path, source: Source) -> None:
    """Of a table of labels that is imported. Only the tables in a source give consent, so a no here would be lost."""
    # It may hold one of a person's many photos, so a remark there is not about the person.
    # And it may call its labels `label`, whatever the source's table does.
    own = {"subject_pattern": None, "label_column": None, "other_label_columns": source.label_columns}
    tree, source = Tree(file, source.encoding), source.model_copy(update=own)
    with naming_files():
        reading = _Reading(tree, source, [])
        register = reading.read([file.name] * labels.lists_files(tree, file.name, source.label_columns))
    if not NO_CONSENT.isdisjoint(register.files.values()):
        raise BedsideError(
            f"{file.name} has rows without consent, and importing reads only labels. Record the consent in a register "
            "among the source's files, remove those rows, and import again."
        )


class _Reading:
    """A place is a file, or WORKBOOK/SHEET. Each raises one question at most."""

    def __init__(self, tree: Tree, source: Source, entries: list[Entry] | None) -> None:
        self._source, self._register, self._finder = source, Register(source), Finder(tree)
        self.documents = documents.Documents(tree, self._register, entries)
        self._questions: list[Question] = []
        self._asked: dict[tuple[str, str], str] = {}
        """For each person and column, the table. Those that no row answers count as a no."""
        self._answered: set[tuple[str, str]] = set()
        self._refusals: dict[str, str] = {}
        """For each person who is kept out, the table that says so."""
        self._lost: dict[str, str] = {}
        """For each file that a refusing row could mean without clearly naming it, the table."""
        self.labels: list[str] = []
        """The tables of labels. They are read first, since they say who the people are."""
        nearby = sorted(set(filter(table.is_table, self.documents.tree.files)).difference(tree.files))
        for file in (*table.index_tables(tree), *nearby):
            with suppress(BedsideError):  # It is then looked at as any other table is.
                self.labels += [file] * labels.lists_files(tree, file, source.label_columns)

    def read(self, files: list[str]) -> Register:
        for file in files:
            if file in self.labels or not self._register.is_unrelated(file):
                with self._about(file):
                    self._read_file(file)
        if self._questions:
            raise UnclearConsent(*self._questions)
        for (person, column), file in self._asked.items():
            if (person, column) not in self._answered:
                self._add_person(file, person, rules.UNRECORDED)
        return self._register

    def require_fit(self, entries: list[Entry]) -> None:
        admitted = [entry for entry in entries if not entry.reason]
        if self._register.people:
            self._require_known_ids({tidy(entry.subject) or "" for entry in admitted})
        for entry in admitted:
            if entry.file in self._lost:
                problem = "A row refuses consent for a path that fits several files. Write the path in full."
                raise UnclearConsent(Question(self._lost[entry.file], problem))
            is_marked = rules.is_marked_withdrawn(entry.file, by_own_name=not entry.container)
            if is_marked and not self._register.is_unrelated(entry.file):
                problem = "The name of a picture or folder says withdrawn or excluded. Move it out of the source."
                choice = Choice("it may be used", "unrelated_tables", as_pattern(entry.file, self.documents.people))
                raise UnclearConsent(Question(entry.file, problem, [choice]))

    def _require_known_ids(self, admitted: Collection[str]) -> None:
        """A refusal under an id that matches nobody is harmless only if that person's files are simply not here."""
        if not ((people := self.documents.people) or self._source.subject_pattern):
            raise BedsideError(
                "A table lists consent by person, but nothing says whom each file shows. Give the source a "
                "`subject_pattern`, or the command a --subject-pattern."
            )
        forms, lookalikes = set(map(id_form, people)), {bare_id(person): person for person in admitted}
        for person, file in self._refusals.items():
            is_foreign = id_form(person) not in forms and not self._register.lists_everyone
            twin = lookalikes.get(bare_id(person))
            if admitted and person not in people and (is_foreign or (twin and self._may_be_one(person, twin))):
                raise self._unclear(
                    file,
                    "A list keeps someone out under an id that is not written as this source's subject ids are, so "
                    "their files could get in. Write each id as the files or the labels table have it, one a row.",
                )

    def _may_be_one(self, refused: str, admitted: str) -> bool:
        """P7 may be P07 or 7, but A07 is not B07."""
        letters = [re.sub(r"[\W\d_]", "", person) for person in (refused, admitted)]
        return letters[0] == letters[1] or (not all(letters) and admitted not in self._register.people)

    def _read_file(self, file: str) -> None:
        is_read = file in self.labels or file.lower().endswith(table.WORKBOOKS) or self._is_declared_list(file)
        if not (is_read or self.documents.may_concern(file)):
            return
        if not documents.can_be_read(file):
            raise BedsideError(
                "A file speaks of this source's people or their consent, and is not a table. Copy any answers into a "
                "CSV file or spreadsheet with the header `subject,consent`."
            )
        for sheet in table.sheets(self.documents.tree, file):
            place = file if sheet.is_alone else f"{file}/{sheet.name}"
            if file in self.labels or not self._register.is_unrelated(place):
                with self._about(place):
                    self._read_sheet(file, place, sheet)

    def _read_sheet(self, file: str, place: str, sheet: table.Sheet) -> None:
        """It is a list of withdrawals, a table with a header that we know, or unclear."""
        lines = [line for line in sheet.lines if line.strip(' \t,;|"')]
        titles, is_list = [*rules.titles_of(file), sheet.name], self._is_declared_list(place)
        is_labels = file in self.labels and any(sheet.rows(labels.header_with(self._source.label_columns)))
        if not (is_labels or is_list or any(map(rules.names_consent, titles)) or self.documents.concern(lines)):
            return
        is_withdrawals = is_list or any(map(rules.names_withdrawals, titles + lines[:1]))
        if is_withdrawals and (people := withdrawn_in(sheet, lines, self.documents, is_declared=is_list)) is not None:
            self._register.columns.setdefault(file, set()).add("withdrawals by subject")
            for person in people:
                self._add_person(file, person, rules.WITHDRAWN)
        elif is_list:
            raise BedsideError("A declared list of withdrawals is unclear. Begin each row with one person's id.")
        elif found := ConsentTable.under_known_header(sheet, self.documents, is_labels=is_labels):
            titles += filter(rules.names_refusals, sheet.lines[: found.rows[0].line - 2])
            self._read_table(file, place, found, titles)
        elif not self._register.is_unrelated(place):
            is_of_ids = any(self.documents.mentions.is_person(cells_of(line)[0]) for line in lines)
            raise self._undeclared(place, ConsentTable.guessed(sheet, lines, self.documents), is_of_ids=is_of_ids)

    def _read_table(self, file: str, place: str, found: ConsentTable, titles: list[str]) -> None:
        """Declaring a table of labels unrelated settles the doubts about it, but its consent columns still hold."""
        try:
            answers = found.answers(date.today())
        except rules.UnknownAnswer as error:
            raise self._unclear(place, str(error), *found.choices(found.deciding["consent"])) from None
        admitted = [number for number, row in enumerate(answers) if NO_CONSENT.isdisjoint(row.values())]
        if not self._register.is_unrelated(place):
            self._require_no_doubt(place, found, titles, admitted)
        if found.key is None:
            raise BedsideError("A table gives consent, but not clearly whose. Name the column of ids `subject`.")
        self._register.met.update(found.deciding.values())
        if found.deciding:
            self._register.columns.setdefault(file, set()).update(f"{role} by {found.key}" for role in found.deciding)
        if found.key == "path":
            self._register.lists_every_file |= bool(found.deciding and admitted) and not found.is_of_labels
            self._add_files(file, found, answers)
        elif found.deciding:
            is_for_refusals = list(found.deciding) == ["consent_withdrawn"] or any(map(rules.names_refusals, titles))
            self._register.lists_everyone |= not (found.is_opt_out or (is_for_refusals and not admitted))
            self._add_people(file, found, answers)

    def _require_no_doubt(self, place: str, found: ConsentTable, titles: list[str], admitted: list[int]) -> None:
        """Of a row that would get in, nothing else in its table may say otherwise."""
        if not found.deciding and any(map(rules.names_consent, titles)):
            raise self._undeclared(place, found, is_titled=True)
        if not (found.deciding or found.is_of_labels or (found.key and found.is_of_attributes())):
            raise self._undeclared(place, found)
        says_yes = admitted and found.deciding.keys() <= {"consent", "consent_expires"}
        if says_yes and any(map(rules.names_refusals, titles)):
            raise BedsideError("A table's name or title says withdrawn, but its rows do not say the same.")
        if found.has_sections():
            raise BedsideError("A heading stands among a table's rows. Say what it means in a column, on each row.")
        declared = (*self._source.unrelated_columns, *self._source.attributes)
        unrelated = ["*".join(map(table.column_name, one.split("*"))) for one in declared]
        if columns := [name for name in found.doubtful(admitted) if not is_matched(name, unrelated)]:
            choices = []
            for name in columns[:_MOST_COLUMNS_OFFERED]:
                choices += [*found.choices(name), Choice(f"'{name}' is not about consent", "unrelated_columns", name)]
            if len(columns) > 2:
                choices.append(Choice("no undeclared column is about consent", "unrelated_columns", "*"))
            problem = "A table has a column that could be a yes or a no to being used, and is not declared."
            harmless = [Choice("", "unrelated_columns", name) for name in filter(found.treats_all_alike, columns)]
            raise UnclearConsent(Question(place, problem, choices, harmless))

    def _add_person(self, file: str, person: str, answer: str) -> None:
        self._register.people[person] = rules.strictest(self._register.people.get(person), answer)
        if answer in NO_CONSENT:
            self._refusals[person] = file

    def _add_people(self, file: str, found: ConsentTable, answers: Answers) -> None:
        usual = rules.GIVEN if rules.LIMITS.issuperset(found.deciding) else ""
        for row, cell, said in zip(found.rows, found.ids, answers, strict=True):
            person = tidy(value_of(cell))
            if not person and (NO_CONSENT - {rules.UNRECORDED}).intersection(said.values()):
                raise BedsideError(f"Line {row.line} of the table refuses consent, but not whose. Give the subject.")
            for column, answer in said.items():
                if person and answer is None:
                    self._asked[person, column] = file
                elif person:
                    self._answered.add((person, column))
                    self._add_person(file, person, answer or usual)

    def _add_files(self, file: str, found: ConsentTable, answers: Answers) -> None:
        subjects, files = list(map(value_of, found.role("subject"))), self._register.files
        claims = list(map(Claim, found.ids, map(tidy, subjects), found.role("label")))
        paths = self._finder.find_all(claims, file)
        for claim, path, subject, said in zip(claims, paths, subjects, answers, strict=True):
            self._register.shown[path].update(filter(None, [subject]))
            for answer in said.values():
                files[path] = rules.strictest(files.get(path), rules.UNRECORDED if answer is None else answer)
            if files.get(path) in NO_CONSENT and not subject and self.documents.tree.size(path) is None:
                self._lost.update(dict.fromkeys(self._finder.fitting(claim.path, file), file))

    def _is_declared_list(self, place: str) -> bool:
        met = [pattern for pattern in self._source.withdrawal_lists if is_matched(place, [pattern])]
        self._register.met.update(met)
        return bool(met)

    @contextmanager
    def _about(self, place: str) -> Iterator[None]:
        """Note what stops the reading of a place, so that all questions are asked at once."""
        try:
            yield
        except UnclearConsent as error:
            self._questions += error.questions
        except (BedsideError, Rejected) as error:
            self._questions += self._unclear(place, str(error)).questions

    def _unclear(self, place: str, problem: str, *choices: Choice, is_harmless: bool = False) -> UnclearConsent:
        """One way out is always to say that the place is unrelated."""
        is_sidecar = self.documents.is_sidecar(place) and not documents.can_be_read(place)
        pattern = f"*.{place.rpartition('.')[2]}" if is_sidecar else as_pattern(place, self.documents.people)
        unrelated = Choice("it is not about consent", "unrelated_tables", pattern)
        harmless = [unrelated] if is_harmless and pattern == place else []
        return UnclearConsent(Question(place, problem, [*choices, unrelated], harmless))

    def _undeclared(
        self, place: str, found: ConsentTable | None, *, is_titled: bool = False, is_of_ids: bool = False
    ) -> UnclearConsent:
        as_list = Choice("everyone in it has withdrawn", "withdrawal_lists", as_pattern(place, self.documents.people))
        if found is None:
            problem = f"{_UNDECLARED} Answers need a header: `subject,consent` or `path,consent`."
            return self._unclear(place, problem, *[as_list] * is_of_ids)
        columns = found.doubtful(range(len(found.rows))) if found.key else []
        choices = [choice for name in columns[:_MOST_COLUMNS_OFFERED] for choice in found.choices(name)]
        choices = choices or [as_list] * (is_of_ids or found.key == "subject")
        is_harmless = not (columns or is_titled) and found.holds_no_answer()
        return self._unclear(place, _UNDECLARED, *choices, is_harmless=is_harmless)
