from bedside.sources.collection import accept as accept  # MOVED
from bedside.sources.collection import vanished as vanished  # MOVED
