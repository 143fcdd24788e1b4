"""Who has left by the sources' own tables. Unlike an exclusion, that lapses when a register is corrected."""

from collections.abc import Mapping

from pydantic import Field

from bedside.access.consent.declarations import read_register
from bedside.access.consent.rules import UNRECORDED, stated_refusal
from bedside.access.identity.secret import ids_for
from bedside.access.paths import given_path
from bedside.access.records import Record
from bedside.core.errors import BedsideError
from bedside.core.workspace import Workspace
from bedside.media.tree import Tree
from bedside.readers.inventory import claimed_entries
from bedside.readers.settings import Source
from bedside.readers.vocabulary import NO_CONSENT

Filed = tuple[str, str]
"""A source, and a subject's pseudonym in it."""
Match = tuple[Filed, Filed]


class Withdrawn(Record):
    """What follows from the withdrawals, beyond the sources whose tables state them."""

    FILE = "private/withdrawn.json"
    elsewhere: list[Filed] = Field(default_factory=list)
    """Whom their own source's tables admit, though they have withdrawn in another source or under another id."""
    matches: list[Match] = Field(default_factory=list)
    """Their ids that were matched by face. With the photos out, nothing could match them again."""

    def subjects_in(self, source: str) -> set[str]:
        return {subject for name, subject in self.elsewhere if name == source}

    def without(self, subjects: set[str]) -> "Withdrawn":
        return Withdrawn(
            elsewhere=[one for one in self.elsewhere if one[1] not in subjects],
            matches=[(one, other) for one, other in self.matches if subjects.isdisjoint((one[1], other[1]))],
        )


class Roster:
    """Whom the tables admit today and whom they keep out. No picture is opened."""

    def __init__(self, workspace: Workspace, sources: Mapping[str, Source]) -> None:
        self.admitted: set[Filed] = set()
        self.out: dict[Filed, str] = {}
        """With each one's own answer."""
        self.files: set[str] = set()
        """The ids of the samples and clips that are kept out."""
        self.closed: set[str] = set()
        """The sources whose params refuse consent for all that they hold."""
        self.is_partial = False
        """A source's tables are unclear. `collect` explains that, and stops the run."""
        for name, source in sources.items():
            if stated_refusal(source.consent) not in (None, UNRECORDED):
                self.closed.add(name)
            elif path := given_path(workspace, name, source):
                try:
                    self._read(workspace, name, source, Tree(path, source.encoding))
                except BedsideError:
                    self.is_partial = True

    def _read(self, workspace: Workspace, name: str, source: Source, tree: Tree) -> None:
        ids, claimed = ids_for(workspace, source), claimed_entries(tree, source)
        entries = (register := read_register(tree, source, claimed)).applied_to_all(claimed)
        # With nobody admitted the run stops, and missing answers are more likely a damaged table than a choice.
        reasons = NO_CONSENT if any(not entry.reason for entry in entries) else NO_CONSENT - {UNRECORDED}

        def filed(person: str) -> Filed:
            return name, ids.subject(person, source.people)

        admitted = {filed(entry.subject) for entry in entries if entry.subject and entry.reason not in NO_CONSENT}
        barred = [entry for entry in entries if entry.reason in reasons]
        self.out |= dict.fromkeys({filed(entry.subject) for entry in barred if entry.subject} - admitted, UNRECORDED)
        self.out |= {filed(person): answer for person, answer in register.people.items() if answer in reasons}
        self.admitted |= admitted - self.out.keys()
        self.files |= {ids.sample(name, entry.file, entry.part) for entry in barred}
        self.files |= {ids.clip(name, entry.file) for entry in barred if entry.part is None}
