from bedside.report.documents import render as render  # MOVED
