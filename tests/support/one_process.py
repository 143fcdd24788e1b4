"""DVC with Bedside's stages run in its own process, since a stage of a tiny study spends most of its time on imports.

DVC still decides what runs, caches it and writes the lock. As a script, it takes DVC's arguments, and runs whichever
Bedside is on PYTHONPATH.
"""

import contextlib
import io
import logging
import os
import runpy
import sys
import warnings
from unittest.mock import patch

import dvc.cli
import dvc.stage.run
from dvc.stage.exceptions import StageCmdFailedError

_in_a_shell = dvc.stage.run._run


def run_module(module, *arguments):
    """As `python -m` does. Returns the exit code."""
    with patch.object(sys, "argv", [module, *arguments]), patch.dict(os.environ), warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* found in sys.modules", RuntimeWarning)
        try:
            runpy.run_module(module, run_name="__main__")
        except SystemExit as stop:
            return stop.code
    return 0


def _run_stage(executable, command, **options):
    if not command.startswith("python -m bedside.stages."):
        _in_a_shell(executable, command, **options)
    elif code := run_module(*command.split()[2:]):
        raise StageCmdFailedError(command, code)


def run_dvc(*arguments):
    """The exit code, and what was printed."""
    output = io.StringIO()
    with (
        patch.object(dvc.stage.run, "_run", _run_stage),
        patch.object(logging.getLogger("dvc"), "handlers", [logging.StreamHandler(output)]),
        contextlib.redirect_stdout(output),
        contextlib.redirect_stderr(output),
    ):
        return dvc.cli.main(list(arguments)), output.getvalue()


if __name__ == "__main__":
    code, printed = run_dvc(*sys.argv[1:])
    print(printed)
    sys.exit(code)
