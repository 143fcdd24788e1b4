from bedside.models.probe.measuring import DatasetOriginals as DatasetOriginals  # MOVED
