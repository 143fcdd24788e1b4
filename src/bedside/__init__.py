"""Bedside: from photos of bedridden patients and pressure-mat recordings to expression and posture models.

import bedside

bedside.inspect("photos").labels
bedside.blur("photos", "blurred", key="key.csv")
bedside.Study("study").run().results()
bedside.Predictor("study/data/experiments/ward/export").predict("new photos")
"""

import sys
from importlib import import_module
from typing import TYPE_CHECKING

from bedside.core.environment import set_up_libraries
from bedside.core.errors import BedsideError

if TYPE_CHECKING:
    from bedside.anonymize.folder import blur
    from bedside.export.predictor import Predictor
    from bedside.new_data.evaluation import evaluate
    from bedside.pipeline.study import Study
    from bedside.sources.survey import inspect
    from bedside.timelines.rounds import rounds
    from bedside.timelines.timeline import timeline

__all__ = ["BedsideError", "Predictor", "Study", "blur", "evaluate", "inspect", "rounds", "timeline"]

# Each is imported at its first use, which keeps `import bedside` quick.
_HOMES = {
    "Predictor": "bedside.export.predictor",
    "Study": "bedside.pipeline.study",
    "blur": "bedside.anonymize.folder",
    "evaluate": "bedside.new_data.evaluation",
    "inspect": "bedside.sources.survey",
    "rounds": "bedside.timelines.rounds",
    "timeline": "bedside.timelines.timeline",
}

if sys.platform == "win32":
    raise SystemExit("Bedside does not run on Windows itself. Install it inside WSL 2 (`wsl --install`).")
set_up_libraries()

if not TYPE_CHECKING:  # A type checker would take any name at all.

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'bedside' has no attribute '{name}'")
        return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
