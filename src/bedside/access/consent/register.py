"""Who has agreed, by all of a source's tables and lists together, and the checks that none of those has gone."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from pydantic import Field

from bedside.access.consent import rules
from bedside.access.consent.questions import is_matched
from bedside.access.records import Record, SortedSet
from bedside.core.errors import BedsideError
from bedside.core.files import read_json
from bedside.core.workspace import Workspace
from bedside.media.table import column_name
from bedside.readers.entry import Entry
from bedside.readers.settings import Source
from bedside.readers.subjects import subject_in
from bedside.readers.vocabulary import CONSENT_FORM, NO_CONSENT, tidy


@dataclass
class Register:
    """An answer is what a person or a file's row allows, or the reason to keep it out."""

    source: Source
    people: dict[str, str] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    lists_everyone: bool = False
    """People who are not listed stay out. A list of withdrawals alone says nothing of the others."""
    lists_every_file: bool = False
    shown: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    """For each file in a table of labels, its subjects there."""
    columns: dict[str, set[str]] = field(default_factory=dict)
    """What each table decides, such as `consent by subject`."""
    met: set[str] = field(default_factory=set)
    """The consent columns and declared lists that were found."""

    def subjects_of(self, entry: Entry) -> list[str]:
        """Two, where tables disagree."""
        pattern, stated = self.source.subject_pattern, [entry.subject, *sorted(self.shown.get(entry.file, ()))]
        return list(filter(None, stated)) or list(filter(None, [pattern and subject_in(entry.file, pattern)]))

    def applied(self, entry: Entry) -> Entry:
        """With its subject and the scope of its consent, or the reason to keep it out."""
        subjects = self.subjects_of(entry)
        entry = entry if entry.subject or not subjects else replace(entry, subject=subjects[0])
        if reason := rules.stated_refusal(self.source.consent):
            return replace(entry, reason=reason)
        people = [tidy(subject) or "" for subject in subjects]
        answers = [self.files.get(entry.file), *map(self.people.get, people)]
        # A file of nobody in particular could be of someone who has withdrawn.
        lacks_person = self.lists_everyone and None in answers[1:] if people else bool(self.people)
        lacks_file = self.lists_every_file or (bool(self.files) and entry.file not in self.shown)
        if not entry.reason and (lacks_person or (lacks_file and answers[0] is None)):
            answers.append(rules.UNRECORDED)
        if (answer := rules.strictest(*answers)) in NO_CONSENT:
            return rules.refused_entry(entry.file, entry.subject, answer, entry.part)
        if not entry.container and rules.is_form(entry.file) and not self.is_unrelated(entry.file):
            return Entry(entry.file, part=entry.part, reason=CONSENT_FORM)
        return replace(entry, consent=rules.strictest(answer, entry.consent)) if answer else entry

    def applied_to_all(self, entries: Iterable[Entry]) -> list[Entry]:
        """Without the tables themselves, which a mat's reader takes for recordings."""
        return [self.applied(entry) for entry in entries if entry.file not in self.columns]

    def is_unrelated(self, file: str) -> bool:
        return is_matched(file, self.source.unrelated_tables)


class _LastRun(Record):
    FILE = "private/registers/{}.json"
    tables: dict[str, SortedSet] = Field(default_factory=dict)


def note_registers(workspace: Workspace, name: str, register: Register) -> None:
    _LastRun(tables=dict(sorted(register.columns.items()))).save(workspace, name)


def require_registers(workspace: Workspace, name: str, register: Register) -> None:
    """Stop if a table that decided the source's consent in the last run no longer does."""
    note, summary = _LastRun.path(workspace, name), workspace.summary("collect", name)
    if note.exists():
        before = _LastRun.of(workspace, name).tables
        is_gone = any(had - register.columns.get(file, set()) for file, had in before.items())
    else:
        # Without a note, the last run's counts still show whether anyone was kept out.
        kept_out = summary.exists() and not NO_CONSENT.isdisjoint(read_json(summary).get("rejected", ()))
        is_gone = kept_out and not register.people and NO_CONSENT.isdisjoint(register.files.values())
    if is_gone:
        records = [path.relative_to(workspace.root).as_posix() for path in (note, summary) if path.exists()]
        raise BedsideError(
            f"A consent register or consent column that governed source '{name}' in the last run is gone, so people "
            f"who refused or withdrew could get in. Put it back{f' ({records[0]} names it)' if note.exists() else ''}. "
            f"If it was replaced or no longer applies, delete {' and '.join(records)}, then run again."
        )


def require_declared(source: Source, registers: Iterable[Register]) -> None:
    declared = {*map(column_name, source.consent_columns), *source.withdrawal_lists}
    if declared.difference(*(one.met for one in registers)) and not rules.stated_refusal(source.consent):
        raise BedsideError(
            "A declared consent column or list of withdrawals is not in the source, so people who refused could get "
            "in. Put its table back, or correct the declaration."
        )
