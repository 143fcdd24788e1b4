"""One module per DVC stage, run as `python -m bedside.stages.NAME [KEY]`."""

from bedside.core.environment import collect_garbage_seldom

collect_garbage_seldom()  # Here, so that it comes before a stage's imports.
