from bedside.report.documents import summary_markdown as summary_markdown  # MOVED
from bedside.report.documents import summary_text as summary_text  # MOVED
