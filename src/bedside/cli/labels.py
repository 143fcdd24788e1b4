from bedside.cli.review import Action as Action  # MOVED
