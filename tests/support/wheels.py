"""A folder of wheels, such as a closed network installs from, so that packing needs pip's index once an environment."""

import subprocess
import sys
from pathlib import Path

from filelock import FileLock

from bedside.export.pack import pins_for


def closed_network_pip():
    """The variables that docs/operations.md gives for a closed network."""
    folder = Path(sys.prefix, "packing-wheels")
    command = [sys.executable, "-m", "pip", "wheel", "--quiet", f"--wheel-dir={folder}", f"--find-links={folder}"]
    command += pins_for("photos", has_surrogates=True)
    with FileLock(folder.with_suffix(".lock")):
        if subprocess.run([*command, "--no-index"], capture_output=True).returncode:
            subprocess.run(command, check=True)
    return {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(folder)}
