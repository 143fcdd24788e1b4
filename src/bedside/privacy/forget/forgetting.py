"""Removing one person from everything that a workspace has derived, and keeping them out."""

from collections.abc import Mapping
from pathlib import Path

from bedside.core import memo
from bedside.core.errors import BedsideError
from bedside.core.files import PARTIAL_PREFIX, remove
from bedside.core.workspace import Workspace
from bedside.dataset.split import ledger
from bedside.privacy.forget.dvc_cache import DvcCache
from bedside.privacy.forget.person import identify
from bedside.privacy.forget.traces import all_rows, read_tables, rows_of_file, trace
from bedside.privacy.release import release_log
from bedside.sources.identity import links
from bedside.sources.identity.exclusions import Forgotten
from bedside.sources.identity.ids import PUBLIC_IDS, Ids
from bedside.sources.identity.people import current_exclusions
from bedside.sources.identity.secret import verified_secret
from bedside.sources.labelling.store import erase_labels
from bedside.sources.origin import recorded_paths
from bedside.sources.settings import Source
from bedside.tracking.forgetting import mark_trained_on


class Forgetting:
    """Making one changes nothing; `carry_out` does."""

    def __init__(
        self,
        workspace: Workspace,
        sources: Mapping[str, Source],
        datasets_of: Mapping[str, str],
        cache: DvcCache,
        typed: str,
    ) -> None:
        """`datasets_of` names each experiment's dataset."""
        self._workspace, self._sources, self._datasets_of, self._cache = workspace, sources, datasets_of, cache
        self._data = workspace.root / "data"
        self._links = sorted((workspace.private / "links").glob("*.parquet"))
        keys = PUBLIC_IDS, Ids(verified_secret(workspace))
        tables = read_tables([*self._links, *self._data.rglob("*.parquet"), *cache.objects().values()])
        self._person = identify(workspace, sources, typed, all_rows(tables))
        if self._person:
            self.traces = trace(self._person.rows, self._person.own_ids, tables, keys)
        else:
            self.traces = trace(rows_of_file(typed, tables), set(), tables, keys)
        if not (self._person or self.traces.keys):
            raise BedsideError(
                f"Nobody called '{typed}' is in this workspace. Give the subject id as the data spells it, as ID or "
                "SOURCE:ID. In a source without ids, give the file's path, once `dvc repro collect` has seen it."
            )
        self.sources = [path.stem for path in self._links if path in self.traces.tables]
        self._outputs, self._copies = self._find_outputs(), cache.copies_of(self.traces)

    def steps(self) -> list[str]:
        originals = f"{self.traces.pictures} sample(s)" + "".join(f", in '{name}'" for name in self.sources)
        return [
            f"exclude the person from every future run ({originals})",
            *(f"delete {path.relative_to(self._workspace.root)}" for path in self._outputs),
            f"delete {len(self._copies)} file(s) of the DVC cache and its run records, and reset its indexes",
            "delete all checkpoints, unfinished files, error logs and reports; interrupted training starts afresh",
            "remove their rows from the links, labels, ledgers and memos in private/, face descriptors included",
            *mark_trained_on(self._workspace, self.traces.keys, dry_run=True),
        ]

    def out_of_reach(self) -> list[str]:
        rows = [(name, row) for name in self.sources for row in links.read(self._workspace, name)]
        files = sorted({(name, row["file"]) for name, row in rows if self._is_theirs(name, row)})
        remotes = ", ".join(self._cache.remotes) or "none is set up here"
        return [
            *(f"the original {file} of source '{name}'" for name, file in files),
            "their rows in your own sheets, and photos of others in which they appear",
            f"DVC remotes ({remotes}), which may hold weights trained on them",
            "what marked models have learned, and copies of those models or of a surrogate basis on other machines",
            *(release_log.releases_with(self._workspace, self.traces.keys) or ["earlier releases: none is on record"]),
            "folders made by `bedside blur` and `timeline`, predictions, lists exported for labelling, and backups",
        ]

    def carry_out(self) -> None:
        """Safe to repeat if interrupted: the exclusion goes in first, and the links go last."""
        self._exclude()
        mark_trained_on(self._workspace, self.traces.keys)
        for path in sorted((self._workspace.private / "ledgers").glob("*.json")):
            ledger.erase(path, self.traces.keys)
        release_log.erase(self._workspace, self.traces.keys)
        erase_labels(self._workspace, self.traces.content_hashes)
        remaining = {
            path.stem: [row for row in links.read(self._workspace, path.stem) if not self._is_theirs(path.stem, row)]
            for path in self._links
        }
        memo.keep_only(self._workspace, {row["content_hash"] for rows in remaining.values() for row in rows})
        for path in [*scratch(self._workspace), *self._copies, *self._outputs, *self._cache.indexes]:
            remove(path)
        for name in self.sources:
            links.write(self._workspace, name, remaining[name])

    def _is_theirs(self, source: str, link: links.Link) -> bool:
        return link["sample"] in self.traces.tables.get(self._workspace.links(source), ())

    def _find_outputs(self) -> list[Path]:
        """Whole sources and datasets, and evaluations. Models stay, marked, until they are trained again."""
        found = set()
        for path in self.traces.tables:
            if path.is_relative_to(self._data):
                parts = path.relative_to(self._data).parts
                found.add(self._data.joinpath(*parts[: {"joined": 1, "experiments": 3}.get(parts[0], 2)]))
        for name, dataset in self._datasets_of.items():
            if self._workspace.dataset_folder(dataset) in found:
                found.add(self._workspace.experiment(name, "evaluate"))
        return sorted(path for path in found if path.exists())

    def _exclude(self) -> None:
        exclusions, person = current_exclusions(self._workspace, self._sources), self._person
        ids, names, sources = (person.ids, person.names, person.sources) if person else (set(), set(), set())
        places = recorded_paths(self._workspace) | {one.name: one.path for one in exclusions.sources if one.path}
        paths = {places[name] for name in sources if name in places}
        forgotten = Forgotten(*map(sorted, (ids, names, sources, paths, self.traces.content_hashes)))
        exclusions.adding(forgotten).save(self._workspace)


def scratch(workspace: Workspace) -> list[Path]:
    """What may hold anyone's data in a form that cannot be searched."""
    folders = (workspace.root / "data", workspace.private, workspace.state)
    unfinished = [path for folder in folders for path in folder.rglob(f"{PARTIAL_PREFIX}*")]
    whole = [workspace.state / "checkpoints", workspace.private / "logs", workspace.same_person, workspace.reports]
    return unfinished + whole
