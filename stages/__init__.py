"""One module per DVC stage, run as `python -m bedside.stages.NAME [KEY]`."""

import atexit
import gc

# Importing torch or MLflow makes a great many lasting objects. Searching them for garbage, meanwhile and again at exit,
# is a fifth of a stage's start-up and finds next to nothing. `run_stage` goes back to the usual pace.
USUAL_GC_THRESHOLD = gc.get_threshold()
gc.set_threshold(50_000)
atexit.register(gc.freeze)
