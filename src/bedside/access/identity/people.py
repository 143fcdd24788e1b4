"""Which ids mean one person: in sources that share their people, and where `split` has matched two by face."""

import csv
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bedside.access.consent.declarations import list_entries
from bedside.access.identity import links
from bedside.access.identity.exclusions import Exclusions, Forgotten, ForgottenIn, Recogniser
from bedside.access.identity.ids import SHARED, has_fixed_key, namespace
from bedside.access.identity.secret import KeyedState, locked_sources, note_forgotten
from bedside.access.identity.withdrawn import Filed, Match, Withdrawn
from bedside.access.paths import given_path, recorded_paths
from bedside.core.errors import BedsideError
from bedside.core.files import remove
from bedside.core.tables import write_csv
from bedside.core.workspace import Workspace
from bedside.media.tree import Tree
from bedside.readers.settings import Source
from bedside.readers.vocabulary import tidy

Overlap = dict[str, set[str]]
"""For each other source, the tidy names that it has too."""


@dataclass(frozen=True)
class SharedIds:
    """What the user has said of the ids that a source shares with others."""

    same: bool
    different: bool
    same_as: str | None


def linked_ids(workspace: Workspace, name: str) -> dict[str, str]:
    """The id that each tidy name had when the source was last collected."""
    rows = links.read(workspace, name) if workspace.links(name).is_file() else []
    pairs = {(row["subject_name"], row["subject"]) for row in rows}
    return {person: subject for written, subject in pairs if (person := tidy(written))}


def names_in(workspace: Workspace, name: str, source: Source) -> set[str]:
    """The tidy names that a source lists now or, while its files are out of reach, had when it was last collected."""
    with suppress(BedsideError):
        if path := given_path(workspace, name, source):
            return tidy_names(entry.subject for entry in list_entries(Tree(path, source.encoding), source))
    return set(linked_ids(workspace, name))


def tidy_names(names: Iterable[str | None]) -> set[str]:
    return {person for name in set(names) if (person := tidy(name))}


def is_undeclared(one: Source, other: Source) -> bool:
    """Whether an id in both would make one person of two, though nobody has said that they are one."""
    is_known = one.phantom or other.phantom or (one.data and one.data == other.data) or (one.people and other.people)
    gives_same_ids = has_fixed_key(one) == has_fixed_key(other) and namespace(one.people) == namespace(other.people)
    return gives_same_ids and not is_known


def refuse_overlap(workspace: Workspace, sources: Mapping[str, Source], name: str, names: set[str]) -> None:
    """Whichever of two sources is collected second meets the other's names in its links."""
    for other in (one for one in sources if one != name and is_undeclared(sources[name], sources[one])):
        linked = _unsettled(workspace, sources, name, other, names & linked_ids(workspace, other).keys())
        if shared := linked and linked & names_in(workspace, other, sources[other]):
            raise undeclared(sources, name, other, f"{len(shared)} subject id(s)")


def refuse_namesakes(workspace: Workspace, sources: Mapping[str, Source], name: str, names: set[str]) -> None:
    """`names` have nothing but their id in common with someone forgotten, so leaving them out may drop a stranger."""
    recogniser = Recogniser(workspace, _scoped_exclusions(workspace, sources))
    for other, source in sources.items():
        shared = list(filter(ForgottenIn(recogniser, other, source).came_from_here, names))
        if shared and is_undeclared(sources[name], source):
            raise undeclared(sources, name, other, f"the ids of {len(shared)} forgotten person(s)")


def undeclared(sources: Mapping[str, Source], name: str, other: str, what: str) -> BedsideError:
    return BedsideError(
        f"The sources '{name}' and '{other}' have {what} in common, and nothing says whether they are the same people. "
        f"If they are, set `people: {SHARED}` for both in params.yaml. If not, give the newer source a word of its "
        f"own, such as `people: {own_word(name, sources)}`."
    )


def own_word(name: str, sources: Mapping[str, Source]) -> str:
    """A `people` that no other source has."""
    taken = {SHARED, *(namespace(source.people) for other, source in sources.items() if other != name)}
    words = (name, *(f"{name[:70]}-{number}" for number in range(2, len(taken) + 3)))
    return next(word for word in words if word.lower() not in taken)


def update_exclusions(workspace: Workspace, sources: Mapping[str, Source]) -> bool:
    """Bring those of format 1 up to date, and return whether there were any."""
    if is_old := bool((exclusions := Exclusions.of(workspace)).unscoped):
        _scoped_exclusions(workspace, sources).save(workspace)
    note_forgotten(workspace, len(exclusions.people))  # They may be older than secret-check.json.
    return is_old


def _scoped_exclusions(workspace: Workspace, sources: Mapping[str, Source]) -> Exclusions:
    """The ids of format 1 are tied to the private sources that they kept people out of."""
    exclusions = Exclusions.of(workspace)
    if ids := exclusions.unscoped:
        private = (name for name, source in sources.items() if not has_fixed_key(source))
        names = {name for name in private if workspace.links(name).exists() or not namespace(sources[name].people)}
        names |= KeyedState(workspace).sources
        paths = {path for name, path in recorded_paths(workspace).items() if name in names}
        hashes = exclusions.content_hashes
        exclusions.add(Forgotten(subjects=ids, names=ids, sources=names, paths=paths, content_hashes=hashes))
    return exclusions


def people_to_set(
    workspace: Workspace, sources: Mapping[str, Source], name: str, overlap: Overlap, answer: SharedIds, *, is_new: bool
) -> dict[str, str]:
    """For `bedside add`: the `people` to write for each source. It stops at shared ids that have no answer."""
    if answer.different:
        return {name: own_word(name, sources)}
    if answer.same_as:
        if has_fixed_key(sources[answer.same_as]) != has_fixed_key(sources[name]):
            raise BedsideError("A public and a private source cannot share people. Add both as private.")
        return _as_same_people(sources, name, [answer.same_as])
    if answer.same:
        return _as_same_people(sources, name, list(overlap))
    for other, names in overlap.items():
        if shared := names if is_new else _unsettled(workspace, sources, name, other, names):
            raise BedsideError(
                f"Source '{other}' has {len(shared)} of these subject ids too, such as '{min(shared)}'. Nothing was "
                "changed. Add again with --same-people if an id is the same person in both, or else --different-people."
            )
    return {}


def sharing_ids(workspace: Workspace, sources: Mapping[str, Source], name: str, path: Path, names: set[str]) -> Overlap:
    """For a source being added: the names that each other one has too, or had until they were forgotten."""
    others = {other: source for other, source in sources.items() if other != name}
    recogniser, overlap = Recogniser(workspace, _scoped_exclusions(workspace, others)), {}
    here = ForgottenIn(recogniser, name, sources[name], path)
    names = {person for person in names if not here.came_from_here(person)}
    for other, source in others.items():
        if not source.phantom and has_fixed_key(source) == has_fixed_key(sources[name]):
            forgotten = filter(ForgottenIn(recogniser, other, source).came_from_here, names)
            overlap[other] = names & names_in(workspace, other, source).union(forgotten)
    return {other: shared for other, shared in overlap.items() if shared}


def _unsettled(workspace: Workspace, sources: Mapping[str, Source], name: str, other: str, names: set[str]) -> set[str]:
    """Those of two sources' shared names that are neither declared nor old. Whoever was collected as one stays one."""
    # A clone has no links, but its dvc.lock shows which sources were collected side by side.
    is_cloned = not workspace.links(name).is_file() and {name, other} <= locked_sources(workspace)
    if is_cloned or not is_undeclared(sources[name], sources[other]):
        return set()
    return names - {person for person, _ in linked_ids(workspace, name).items() & linked_ids(workspace, other).items()}


def _as_same_people(sources: Mapping[str, Source], name: str, others: list[str]) -> dict[str, str]:
    """The `people` to set, so that a source shares its ids with `others`, who keep theirs."""
    words = {namespace(sources[other].people) or SHARED for other in others} or {sources[name].people or SHARED}
    if len(words) > 1:
        raise BedsideError(
            f"Its ids are also in {', '.join(others)}, which hold different people. "
            "Say whose they are with --same-people-as SOURCE."
        )
    word = words.pop()
    return {one: word for one in (name, *others) if (sources[one].people or "").lower() != word.lower()}


def face_matches(workspace: Workspace) -> list[Match]:
    ids = _filed_names(links.by_source(workspace))
    pairs = (row.values() for path in workspace.same_person.glob("*.csv") for row in _matches_in(path))
    found = {(ids[one], ids[other]) for one, other in pairs if one in ids and other in ids}
    return sorted(found.union(Withdrawn.of(workspace).matches))


def with_matched(people: set[Filed], pairs: Iterable[Match]) -> set[Filed]:
    """These, and everyone whom a chain of pairs leads to."""
    found, groups = set(people), [set(pair) for pair in pairs]
    while new := {one for group in groups if group & found for one in group} - found:
        found |= new
    return found


def keep_matches_of(workspace: Workspace, remaining: Mapping[str, list[links.Link]]) -> None:
    """Other people's matches stay, since the next to leave may do so before the next run."""
    ids = _filed_names(remaining)
    for path in workspace.same_person.glob("*.csv"):
        if rows := [row for row in _matches_in(path) if all(name in ids for name in row.values())]:
            write_csv(path, list(rows[0]), rows)
        else:
            remove(path)


def _filed_names(linked: Mapping[str, list[links.Link]]) -> dict[str, Filed]:
    """By `SOURCE:ID`, as the tables of matches spell them."""
    return {f"{name}:{row['subject_name']}": (name, row["subject"]) for name in linked for row in linked[name]}


def _matches_in(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))
