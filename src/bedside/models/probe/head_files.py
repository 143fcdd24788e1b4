from bedside.models.probe.fit import export_head as export_head  # MOVED
