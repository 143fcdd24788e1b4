from bedside.review.server import opened_in_browser as opened_in_browser  # MOVED
