"""`python -m bedside.tracking.fetch NAME@ALIAS` prints a registered model's export folder.

A process of its own, so that the one that predicts never loads MLflow.
"""

import sys

from bedside.core.failures import explained
from bedside.core.workspace import Workspace
from bedside.tracking.registry import resolve

if __name__ == "__main__":
    with explained():
        print(resolve(Workspace.find(), sys.argv[1]))
