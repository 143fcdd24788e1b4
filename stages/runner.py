"""What every stage does around its own work."""

import gc
import sys
from collections.abc import Callable

from bedside.core.environment import keep_state_in
from bedside.core.failures import explained
from bedside.core.fingerprints import recall_parsed
from bedside.core.workspace import Workspace, held_by_stage
from bedside.pipeline.params import Params, planned_params
from bedside.stages import USUAL_GC_THRESHOLD


def run_stage(stage: Callable[[Workspace, Params, str], None]) -> None:
    """Call `stage` with the params as `check` froze them, so that an edit in mid-run cannot mislabel an output."""
    gc.freeze()
    gc.set_threshold(*USUAL_GC_THRESHOLD)  # From here on, garbage may hold pictures.
    with explained():
        workspace = Workspace.find()
        keep_state_in(workspace)
        recall_parsed(workspace.parsed_code)
        with held_by_stage(workspace):
            stage(workspace, planned_params(workspace), "".join(sys.argv[1:2]))
