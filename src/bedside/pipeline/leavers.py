"""What must be cleared before any other work. The libraries for it are imported only when there is something."""

import sys
from contextlib import nullcontext

from bedside.access.identity.exclusions import Exclusions
from bedside.access.identity.unfinished import is_unfinished
from bedside.access.identity.withdrawn import Roster, Withdrawn
from bedside.core.files import digest, file_digest, write_text
from bedside.core.workspace import Workspace, exclusive
from bedside.export.retired import Retired, StoredModel
from bedside.pipeline.params import Params
from bedside.pipeline.stamps import Stamps


def finish_forgetting(workspace: Workspace, *, in_a_run: bool = False) -> str | None:
    """Finish a `forget` that was killed, and return whom it named."""
    if not is_unfinished(workspace):
        return None
    from bedside.privacy.forget import Forgetting, Order
    from bedside.privacy.traces import held

    with nullcontext() if in_a_run else exclusive(workspace), held(workspace, in_a_run=in_a_run) as cache:
        if (order := Order.of(workspace)).people:  # Another command may have got there first.
            Forgetting(workspace, cache, order).carry_out()
    print("Finished a `bedside forget` that had been interrupted.", file=sys.stderr)
    return order.typed


def clear_leavers(workspace: Workspace, params: Params, stamps: Stamps) -> bool:
    """Whether anyone has left. It looks only after a source or its links changed, or a retired model was pulled."""
    linked = [file_digest(path) for path in sorted(workspace.private.glob("links/*.parquet"))]
    matches_faces = any(dataset.split.match_faces for dataset in params.datasets.values())
    state = digest([[stamps[f"collect/{name}"] for name in params.sources], linked, matches_faces])
    marker, retired = workspace.state / "cleared", Retired(workspace)
    stored = map(StoredModel.at, workspace.root.glob("data/experiments/*/*/")) if retired.trainings else ()
    is_same = marker.exists() and marker.read_text(encoding="utf-8") == state
    if is_same and not any(retired.has_any(model.marks) for model in stored):
        return False
    roster = Roster(workspace, params.sources)
    has_history = retired.trainings or Exclusions.of(workspace) or Withdrawn.of(workspace) != Withdrawn()
    if is_needed := bool(roster.out or roster.files or roster.closed or has_history):
        from bedside.privacy.withdrawal import clear_withdrawn

        clear_withdrawn(workspace, params.sources, roster, by_face=matches_faces)
    write_text(marker, state)
    return is_needed
