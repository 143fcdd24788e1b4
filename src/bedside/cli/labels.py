from bedside.cli.review import Action as Action  # MOVED
from bedside.cli.review import labels as command  # MOVED
