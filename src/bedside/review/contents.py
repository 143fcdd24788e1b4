from bedside.review.session import Contents as Contents  # MOVED
