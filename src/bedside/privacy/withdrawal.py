"""Clearing the workspace of whoever the registers no longer admit.

Their labels and splits stay and no exclusion is made, so that correcting a slip in a register brings all of it back.
"""

from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from bedside.access.consent.rules import REFUSED, WITHDRAWN
from bedside.access.identity.exclusions import Exclusions
from bedside.access.identity.people import face_matches, is_undeclared, linked_ids, with_matched
from bedside.access.identity.secret import either_ids
from bedside.access.identity.withdrawn import Filed, Match, Roster, Withdrawn
from bedside.core.workspace import Workspace
from bedside.privacy.purge import Purge, all_tables, keep_withdrawn, withdrawn_rows
from bedside.privacy.release_log import releases_with
from bedside.privacy.traces import all_rows, held, pairs, trace
from bedside.readers.settings import Source


def clear_withdrawn(workspace: Workspace, sources: Mapping[str, Source], roster: Roster, *, by_face: bool) -> None:
    """It also clears whatever an earlier release's `forget` left behind."""
    with held(workspace, in_a_run=True) as cache:
        # Rows that only say why a file was never opened hold nothing of anyone.
        stored = all_tables(workspace, cache).items()
        tables = {path: one[one["reason"].isna() | one["content_hash"].notna()] for path, one in stored}
        rows, forgotten = all_rows(tables), Exclusions.of(workspace).content_hashes
        left = _follow(workspace, sources, roster, rows, face_matches(workspace) if by_face else [])
        is_out, subjects = _kept_out(sources, roster, left, rows)
        is_forgotten = rows["content_hash"].isin(forgotten)
        noted = tables.pop(withdrawn_rows(workspace), None)
        keep_withdrawn(workspace, pd.concat([noted, rows[is_out & ~is_forgotten]]))
        traces = trace(rows[is_out | is_forgotten], subjects, tables, either_ids(workspace))
        purge = Purge(workspace, cache, replace(traces, content_hashes=traces.content_hashes | forgotten))
        if not (traces.tables or purge.trainings):
            purge.delete_copies()
            return
        purge.carry_out()
    print(f"Deleted the data of people who have left, and the models of {len(purge.trainings)} training(s).")
    if releases := len(releases_with(workspace, traces.keys)):
        print(f"{releases} earlier release(s) hold them. `bedside forget ID --dry-run` names those.")


def _follow(
    workspace: Workspace, sources: Mapping[str, Source], roster: Roster, rows: pd.DataFrame, matches: list[Match]
) -> set[Filed]:
    """Those who have withdrawn, or have changed a yes to a no, under all of their ids. They are noted for `collect`."""
    used, everyone = set(pairs(rows, "source")), roster.admitted.union(roster.out)
    left = {one for one, answer in roster.out.items() if answer == WITHDRAWN or (answer == REFUSED and one in used)}
    # An id in two sources is one person if they are declared to share people, or were collected as if they did.
    linked = {(name, subject) for name in sources for subject in linked_ids(workspace, name).values()}
    twins = [((name, subject), (other, subject)) for name, subject in everyone for other in sources if other != name]
    shared = [
        (one, other)
        for one, other in twins
        if other in everyone and ({one, other} <= linked or not is_undeclared(sources[one[0]], sources[other[0]]))
    ]
    left = with_matched(left, [*matches, *shared])
    elsewhere = (left & roster.admitted).union(Withdrawn.of(workspace).elsewhere * roster.is_partial)
    present = roster.admitted - elsewhere
    kept = [pair for pair in matches if not present.issuperset(pair)]
    Withdrawn(elsewhere=sorted(elsewhere), matches=kept).save(workspace)
    return left


def _kept_out(
    sources: Mapping[str, Source], roster: Roster, left: set[Filed], rows: pd.DataFrame
) -> tuple[pd.Series, set[str]]:
    """Which rows have no consent, and the ids that stand for nobody else. An old model may know only those."""
    out = left.union(roster.out)
    is_out = pairs(rows, "source").isin(out) | rows["source"].isin(roster.closed)
    is_out |= rows["sample"].isin(roster.files) | rows["clip"].isin(roster.files)
    others = rows[rows["source"].isin(sources.keys()) & ~is_out]
    subjects = {subject for _, subject in out}.difference(others["subject"], (one for _, one in roster.admitted - left))
    return is_out | rows["subject"].isin(subjects), subjects
