"""Starting afresh without the secret. What `forget` could no longer find anyone in must go."""

from collections.abc import Mapping

from bedside.access.identity import secret
from bedside.access.identity.exclusions import Exclusions
from bedside.access.identity.ids import has_fixed_key
from bedside.access.identity.unfinished import UNFINISHED_FILE
from bedside.core.errors import BedsideError
from bedside.core.files import remove
from bedside.core.workspace import Workspace
from bedside.dataset.settings import Dataset
from bedside.export.retired import Retired
from bedside.privacy import release_log
from bedside.privacy.purge import OUTPUTS, scratch
from bedside.privacy.traces import DvcCache, read_tables
from bedside.readers.settings import Source
from bedside.tracking.erasure import mark, trainings_of
from bedside.tracking.notes import with_descendants
from bedside.training.lineage import Note

LOSSES = (
    "people are split into training and test anew, so new scores do not compare with old ones",
    "labels imported for private sources, and changes made to them in `bedside review`, are lost",
    "nothing runs until each person who was forgotten in a private source has been forgotten again",
    "`bedside forget` can no longer tell who was in an earlier release or model",
)


class FreshStart:
    """Making one changes nothing; `carry_out` does."""

    def __init__(
        self, workspace: Workspace, sources: Mapping[str, Source], datasets: Mapping[str, Dataset], cache: DvcCache
    ) -> None:
        self._workspace, self._cache, state = workspace, cache, secret.KeyedState(workspace)
        samples = set().union(*map(secret.private_samples, workspace.root.glob("data/**/manifest.parquet")))
        if not _is_lost(workspace, has_private_outputs=bool(samples)):
            raise BedsideError("Nothing is wrong with private/secret, so nothing was reset. Run `dvc repro`.")
        fixed = {name for name, source in sources.items() if has_fixed_key(source)} - state.sources
        public = {name for name, dataset in datasets.items() if fixed.issuperset(dataset.sources)}
        exclusions = Exclusions.of(workspace)
        entries = [person.sources for person in exclusions.people] + [set()] * bool(exclusions.unscoped)
        # Those from private sources stay, but match nobody under a new secret. So each needs another.
        lost = sum(not (homes and homes <= fixed) for homes in entries)
        self._forgotten = max(len(entries), secret.SecretCheck.of(workspace).forgotten) + lost
        private = list(state.private_files())
        noted = {path.stem for path in private if path.parent.name == "trainees"}
        self._trainings = with_descendants(workspace, noted | trainings_of(workspace, datasets.keys() - public, public))
        notes = [Note.path(workspace, fingerprint) for fingerprint in sorted(self._trainings)]
        outputs = [workspace.root / "data" / name for name in OUTPUTS]
        doomed = [*outputs, workspace.root / "dvc.lock", workspace.private / "memos", *notes, *private]
        doomed += [workspace.same_person, *workspace.private.glob("withdrawn.*"), workspace.root / UNFINISHED_FILE]
        self._files = [path for path in dict.fromkeys(doomed) if path.exists()]
        tables = read_tables(cache.objects().values())
        samples.update(*(secret.private_samples(path) for path in tables if tables[path]["source"].notna().any()))
        holding = [path for path, table in tables.items() if table["sample"].isin(samples).any()]
        self._copies = cache.copies_of(holding, samples, Retired(workspace))

    def steps(self) -> list[str]:
        return [
            *(f"delete {path.relative_to(self._workspace.root)}" for path in self._files),
            f"delete {len(self._copies)} file(s) of private sources from the DVC cache, and reset its indexes",
            "delete all checkpoints, unfinished files, error logs and reports",
            *mark(self._workspace, self._trainings, dry_run=True),
            "make a new private/secret",
        ]

    def carry_out(self) -> None:
        mark(self._workspace, self._trainings)
        release_log.lose_track(self._workspace)
        for path in [*scratch(self._workspace), *self._copies, *self._cache.indexes, *self._files]:
            remove(path)
        secret.replace_secret(self._workspace, self._forgotten)


def _is_lost(workspace: Workspace, *, has_private_outputs: bool) -> bool:
    if not (workspace.root / secret.SECRET_FILE).exists():
        return any(secret.KeyedState(workspace).traces())
    try:
        secret.private_ids(workspace)
    except secret.LostSecretError:
        return True
    # Nothing vouches for this secret, and `collect` may have found it wrong.
    return has_private_outputs and not secret.is_noted(workspace)
