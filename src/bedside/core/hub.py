from bedside.core.download import hub_file as hub_file  # MOVED
