from bedside.report.documents import write_methods as write_methods  # MOVED
