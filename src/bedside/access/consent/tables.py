"""One sheet, as a list of withdrawals or as a table: whose each row is, and what it says of consent."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from functools import cached_property
from itertools import dropwhile, starmap, zip_longest
from typing import Self

from bedside.access.consent import rules
from bedside.access.consent.documents import Documents
from bedside.access.consent.mentions import cells_of
from bedside.access.consent.questions import Choice
from bedside.core.errors import BedsideError
from bedside.media import table
from bedside.readers import column_shapes
from bedside.readers.columns import ATTRIBUTES, COLUMNS, CONSENT_COLUMNS, has_column, value_of
from bedside.readers.layouts.sheet import header_with, holds_paths, roles_of
from bedside.readers.settings import BLANK
from bedside.readers.subjects import subject_in
from bedside.readers.vocabulary import NO_CONSENT, consent_meaning, tidy, words_of

Answers = list[dict[str, str | None]]
_MOST_ANSWERS_OFFERED = 4
_NUMBERED = re.compile(r"[\d.]")


def withdrawn_in(sheet: table.Sheet, lines: list[str], documents: Documents, *, is_declared: bool) -> list[str] | None:
    """The people of a list of withdrawals. None if it could also say that someone is still in."""

    def is_header(names: set[str]) -> bool:
        others = {name for name in names if name and not has_column({name}, "subject")}
        return has_column(names, "subject") and (is_declared or others <= column_shapes.DETAILS)

    def is_heading(cells: list[str]) -> bool:
        name = table.column_name(cells[0])
        if is_declared:
            return not (name.isdecimal() or any(map(documents.mentions.is_in, cells)))
        is_known = rules.names_withdrawals(cells[0]) or name == "id" or has_column({name}, "subject")
        return is_known and not any(cells[1:])

    if under_header := list(sheet.rows(is_header)):
        return [tidy(value_of(cell)) or "" for cell in ConsentTable(under_header, documents).role("subject")]
    rows = list(dropwhile(is_heading, (cells_of(line) for line in lines if not line.lstrip().startswith("#"))))
    rest = [cell for cells in rows for cell in cells[1:] if cell]
    if is_declared:
        is_clear = not any(map(documents.mentions.is_person, rest)) and (bool(rows) or len(lines) < 2)
    else:
        is_clear = bool(rows) and not rest
    return [tidy(cells[0]) or "" for cells in rows] if is_clear else None


class ConsentTable:
    def __init__(self, rows: list[table.TableRow], documents: Documents) -> None:
        self.rows, self._documents, declared = rows, documents, documents.declared
        self.columns = {name: [row.cells.get(name, "") for row in rows] for name in rows[0].cells}
        unnamed = zip_longest(*(row.unnamed for row in rows), fillvalue="")
        self.columns |= {f"unnamed_{number}": list(cells) for number, cells in enumerate(unnamed, 1)}
        # A column called `photo` may hold answers.
        as_paths = self.columns.keys() & COLUMNS["path"]
        misnamed = {name for name in as_paths if not holds_paths(documents.tree, self.columns[name])}
        self.roles = table.pick_columns(self.columns.keys() - declared.keys() - misnamed, roles_of(documents.source))
        if "path" not in self.roles:
            self.roles = {role: name for role, name in self.roles.items() if role in ("subject", *CONSENT_COLUMNS)}
        labels = set(map(table.column_name, documents.source.label_columns)) if "path" in self.roles else set()
        has_labels = "label" in self.roles or not labels.isdisjoint(self.columns)
        self.is_of_labels = "path" in self.roles and (has_labels or "subject" in self.roles)
        self.deciding = {role: self.roles[role] for role in CONSENT_COLUMNS if role in self.roles}
        self.deciding |= {name: name for name in declared if name in self.columns}
        if self.roles.keys().isdisjoint(("path", "subject")):
            self.roles |= self._key_by_content()
        self.key = next((role for role in ("path", "subject") if role in self.roles), None)
        """Whether a row is about a file or a person."""
        self.ids = self.role(self.key or "")
        self.is_opt_out = all(BLANK in declared.get(name, ()) for name in self.deciding.values())
        """Where a blank is a yes, so is having no row."""
        read = {*self.roles.values(), *self.deciding.values(), *labels}
        self._others = {name: cells for name, cells in self.columns.items() if name not in read}

    @classmethod
    def under_known_header(cls, sheet: table.Sheet, documents: Documents, *, is_labels: bool) -> Self | None:
        """None also where a row such as `P02,withdrawn` would pass for the header."""

        def is_header(names: set[str]) -> bool:
            is_declared = not names.isdisjoint((*documents.declared, *ATTRIBUTES))
            return len(names - {""}) > 1 and (is_declared or has_column(names, "path", "subject", *CONSENT_COLUMNS))

        if not (rows := list(sheet.rows(header_with(documents.source.label_columns) if is_labels else is_header))):
            return None
        if not has_column(set(rows[0].cells), "path", "subject"):
            above = (list(filter(None, cells_of(line))) for line in sheet.lines[: rows[0].line - 1])
            cells = [cell for line in above if len(line) > 1 for cell in line]
            if any(cell.isdecimal() or documents.mentions.is_person(cell) for cell in cells):
                return None
        return cls(rows, documents)

    @classmethod
    def guessed(cls, sheet: table.Sheet, lines: list[str], documents: Documents) -> Self | None:
        """Under the first full row above the first id. It only serves to offer options."""
        if first := documents.mentions.first_line(lines):
            above = table.column_name(" ".join(lines[: min(first, table.MAX_TITLE_LINES)]))
            least = 3 if len(cells := cells_of(lines[first])) > 2 and all(cells[:3]) else 2
            with suppress(BedsideError):
                if rows := list(sheet.rows(lambda names: len(names) >= least and all(one in above for one in names))):
                    return cls(rows, documents)
        return None

    def role(self, role: str) -> list[str]:
        return self.columns[self.roles[role]] if role in self.roles else [""] * len(self.rows)

    def answers(self, today: date) -> Answers:
        """For each row, what `rules.answer` makes of each column that decides, up to its first refusal."""
        order = sorted(self.deciding, key=lambda role: (role != "consent_withdrawn", role == "consent_expires"))
        answers: Answers = [{} for _ in self.rows]
        for role in order:
            yes = self._documents.declared.get(name := self.deciding[role])
            for row, cell, said in zip(self.rows, self.columns[name], answers, strict=True):
                if NO_CONSENT.isdisjoint(said.values()):
                    said[role] = rules.answer(role, cell, yes, row.line, today)
        return answers

    def has_sections(self) -> bool:
        """Whether a word by itself, among numbered ids or paths, could speak for the rows below it."""
        rows = zip(self.ids, self.rows[:-1], strict=False)
        alone = [cell for cell, row in rows if cell and sum(map(bool, row.cells.values())) == 1]
        is_numbered = 2 * len(list(filter(_NUMBERED.search, self.ids))) > len(self.ids)
        return any(rules.names_refusals(cell) or (is_numbered and not _NUMBERED.search(cell)) for cell in alone)

    def holds_no_answer(self) -> bool:
        """Whether it lists everyone, and says of each only what is ordinary or numbered, such as a ward or a room."""
        is_plain = (
            name not in column_shapes.DETAILS
            if column_shapes.is_ordinary(name, cells)
            else all(re.search(r"\d", one) for one in cells)
            for name, cells in self._others.items()
        )
        people = self._documents.people
        return len(people) > 1 and people <= set(map(tidy, self.ids)) and bool(self._others) and all(is_plain)

    def is_of_attributes(self) -> bool:
        """A list of the few who have left may give their ages too."""
        is_plain = (
            column_shapes.is_ordinary(name, cells) or column_shapes.is_measure(cells)
            for name, cells in self._others.items()
        )
        is_of_most = 2 * len(set(self.ids)) >= len(self._documents.people)
        return is_of_most and any(starmap(column_shapes.is_of_body, self._others.items())) and all(is_plain)

    def choices(self, name: str) -> list[Choice]:
        """The ways to declare a column as consent."""
        cells = self.columns[name]
        answers = [*column_shapes.answers_in(cells)[:_MOST_ANSWERS_OFFERED], *[BLANK] * (not all(cells))]
        return [Choice(f"those with {yes!r} may be used", "consent_columns", f"{name}={yes}") for yes in answers]

    def doubtful(self, admitted: Sequence[int]) -> list[str]:
        """The unread columns that could say no of a row that would get in."""
        of_one = len(set(self._people if any(self._people) else self.ids)) == 1
        is_answered = bool(self.deciding.keys() - rules.LIMITS)

        def could_refuse(name: str, cells: list[str]) -> bool:
            if any(map(_says_withdrawn, used := {cells[number] for number in admitted})):
                return True
            is_ordinary = column_shapes.is_ordinary(name, cells)
            if column_shapes.is_of_body(name, cells) or (is_answered and (is_ordinary or rules.is_detail(name))):
                return False
            if not is_ordinary:
                return rules.is_consent_heading(name) or column_shapes.is_answer(cells, of_one=of_one)
            says_no = any(len(cell) > 1 and column_shapes.says_no(cell) for cell in used)  # N may be a ward.
            return says_no or (name in column_shapes.REMARKS and column_shapes.remarks_answer(cells, self._people))

        return [name for name, cells in self._others.items() if could_refuse(name, cells)]

    def treats_all_alike(self, name: str) -> bool:
        """Whether each of several people has every one of a column's values, as with poses, and none is a no."""
        pairs = set(zip(self._people, cells := self.columns[name], strict=True))
        people, values = set(self._people), set(cells)
        if rules.is_consent_heading(name) or any(column_shapes.says_no(one) or _says_withdrawn(one) for one in values):
            return False
        return len(people) > 2 and len(values) > 1 and len(pairs) == len(people) * len(values)

    @cached_property
    def _people(self) -> list[str]:
        """Whose each row is, or an empty text."""
        pattern = self._documents.source.subject_pattern
        rows = zip(self.role("subject"), self.role("path"), strict=True)
        return [tidy(subject or (pattern and subject_in(path, pattern))) or "" for subject, path in rows]

    def _key_by_content(self) -> dict[str, str]:
        """The one column that names the most people or files."""
        tests = {"subject": self._documents.mentions.is_person, "path": self._documents.mentions.is_file}
        counts = {
            (role, name): sum(map(is_named, set(cells)))
            for name, cells in self.columns.items()
            for role, is_named in tests.items()
            if name not in self.deciding.values()
        }
        most = max(counts.values(), default=0)
        best = [pair for pair, count in counts.items() if count == most]
        return dict(best[:1]) if most and len({name for _, name in best}) == 1 else {}


def _says_withdrawn(cell: str) -> bool:
    return rules.names_refusals(cell) or any(consent_meaning(word) == "withdrawn" for word in words_of(cell))
