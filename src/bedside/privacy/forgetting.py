"""Removing one person from everything that a workspace has derived, and keeping them out."""

from pathlib import Path

from bedside.config.params import Params
from bedside.config.workspace import Workspace
from bedside.dataset import ledger
from bedside.errors import BedsideError
from bedside.files import PARTIAL_PREFIX, remove
from bedside.privacy import memo, release_log
from bedside.privacy.dvc_cache import DvcCache
from bedside.privacy.traces import pseudonyms, trace
from bedside.sources import links
from bedside.sources.exclusions import Exclusions
from bedside.sources.ids import either_ids
from bedside.sources.labelling.store import erase_labels
from bedside.tracking.forgetting import mark_trained_on
from bedside.tracking.trainees import trainings_with


class Forgetting:
    """Making one changes nothing; `carry_out` does."""

    def __init__(self, workspace: Workspace, params: Params, cache: DvcCache, typed: str) -> None:
        self._workspace, self._params, self._cache = workspace, params, cache
        self._data = workspace.root / "data"
        self._links = sorted((workspace.private / "links").glob("*.parquet"))
        candidates = pseudonyms(workspace, typed)
        tables = [*self._links, *self._data.rglob("*.parquet"), *cache.objects().values()]
        self.traces = trace(candidates, typed, tables, either_ids(workspace))
        # Someone whose photos have long gone may still be in a model; someone half forgotten, in the exclusions.
        excluded = Exclusions.of(workspace).subjects
        self.traces.subjects.update(one for one in candidates if one in excluded or trainings_with(workspace, [one]))
        if not self.traces.keys:
            raise BedsideError(
                f"Nobody called '{typed}' is in this workspace. Give the subject id as the data spells it, or the "
                "file's path within a source that has no ids. New data must go through `dvc repro collect` first."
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
            "remove their rows from the links, labels, split ledgers and memos in private/",
            *mark_trained_on(self._workspace, self.traces.keys, dry_run=True),
        ]

    def out_of_reach(self) -> list[str]:
        rows = [(name, row) for name in self.sources for row in links.read(self._workspace, name)]
        files = sorted({(name, row["file"]) for name, row in rows if row["sample"] in self.traces.samples})
        remotes = ", ".join(self._cache.remotes) or "none is set up here"
        return [
            *(f"the original {file} of source '{name}'" for name, file in files),
            "their rows in your own sheets, and photos of others in which they appear",
            f"DVC remotes ({remotes}), which may hold weights trained on them",
            "what marked models have learned, and copies of those models or of a surrogate basis on other machines",
            *(release_log.releases_with(self._workspace, self.traces.keys) or ["earlier releases: none is on record"]),
            "folders made by `bedside blur`, lists exported for labelling, and backups",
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
            path.stem: [row for row in links.read(self._workspace, path.stem) if not self._is_theirs(row)]
            for path in self._links
        }
        memo.keep_only(self._workspace, {row["content_hash"] for rows in remaining.values() for row in rows})
        for path in [*self._scratch(), *self._copies, *self._outputs, *self._cache.indexes]:
            remove(path)
        for name in self.sources:
            links.write(self._workspace, name, remaining[name])

    def _is_theirs(self, row: dict[str, str]) -> bool:
        return row["subject"] in self.traces.subjects or row["content_hash"] in self.traces.content_hashes

    def _find_outputs(self) -> list[Path]:
        """Whole sources and datasets, and evaluations. Models stay, marked, until they are trained again."""
        found = set()
        for path in self.traces.tables:
            if path.is_relative_to(self._data):
                parts = path.relative_to(self._data).parts
                found.add(self._data.joinpath(*parts[: {"joined": 1, "experiments": 3}.get(parts[0], 2)]))
        for name, experiment in self._params.experiments.items():
            if self._workspace.dataset_folder(experiment.dataset) in found:
                found.add(self._workspace.experiment(name, "evaluate"))
        return sorted(path for path in found if path.exists())

    def _scratch(self) -> list[Path]:
        state, private = self._workspace.state, self._workspace.private
        unfinished = [path for folder in (self._data, private, state) for path in folder.rglob(f"{PARTIAL_PREFIX}*")]
        return [*unfinished, state / "checkpoints", private / "logs", self._workspace.reports]

    def _exclude(self) -> None:
        before = Exclusions.of(self._workspace)
        Exclusions(before.subjects | self.traces.subjects, before.content_hashes | self.traces.content_hashes).save(
            self._workspace
        )
