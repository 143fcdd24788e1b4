from bedside.cli.privacy import forget as command  # MOVED
