"""A small workspace as a user has it: private photos that carry a name, and simulated mat recordings."""

import os
import re
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import chdir, closing
from pathlib import Path
from unittest.mock import patch

import psutil
from PIL import Image
from ruamel.yaml import YAML
from typer.testing import CliRunner

from bedside.access.paths import record_path
from bedside.cli.main import app
from bedside.core.workspace import Workspace
from bedside.pipeline.studies.catalog import create_workspace
from bedside.sources.phantoms.faces import draw
from bedside.tracking import registry
from bedside.tracking.store import open_store
from support import one_process

NAME = "Quillfeather"
MARKUP_LABEL = "<img src=x onerror=alert(1)>"
LABELS = {"neutral": "neutral", "positive": MARKUP_LABEL}
PEOPLE = 9

PARAMS = """\
sources:
  ward: {subject_pattern: '([^/]+)_\\d+\\.jpg$', locate: {profiles: never}}
  mats: {kind: frames, phantom: {subjects: 12, samples_per_class: 1}, public: true, grid: [64, 32], frame_step: 2}
datasets:
  faces:
    sources: [ward]
    anonymize: {size: 160}
    audit: {max_people: 3, photos_per_person: 2}
    augment: {factor: 3}
  postures:
    sources: [mats]
    split: {val: 0.42, test: 0.17}
experiments:
  yolo: {dataset: faces, model: yolo11n, train: {image_size: 64, epochs: 2}, evaluate: {ward_photos: 0}}
  posture: {dataset: postures, model: posture-cnn, train: {epochs: 15}}
"""


def photograph(folder, person, label, take=0):
    path = folder / LABELS[label] / f"{NAME}{person}_{take:02d}.jpg"
    path.parent.mkdir(parents=True, exist_ok=True)
    exif = Image.Exif()
    exif[0x010E] = exif[0x013B] = f"{NAME}{person}"  # description and artist
    Image.fromarray(draw(person, label, take)).save(path, exif=exif)
    return path


def create_ward(folder):
    for person in range(PEOPLE):
        for label in LABELS:
            photograph(folder / f"photos of {NAME}", person, label)
    ward = Ward(create_workspace(folder / "workspace", "empty").root)
    ward.workspace.params_file.write_text(PARAMS)
    (ward.workspace.private / "secret").write_text("01" * 32)  # Ids decide the split, so every run gets the same.
    record_path(ward.workspace, "ward", folder / f"photos of {NAME}")
    for command in ("config user.name Tests", "config user.email tests@example.invalid", "add -A", "commit -qm Start"):
        ward.run("git", *command.split())
    return ward


class Ward:
    def __init__(self, root):
        self.root, self.workspace = root, Workspace(root)

    def copy_to(self, root):
        shutil.copytree(self.root, root, symlinks=True)
        return Ward(root)

    def start(self, *command, **variables):
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        environment = os.environ | {"PATH": path, "PYTHONUNBUFFERED": "1"} | variables
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen(command, cwd=self.root, env=environment, text=True, start_new_session=True, **pipes)

    def run(self, *command, succeeds=True, **variables):
        process = self.start(*command, **variables)
        output = process.communicate()[0]
        assert (process.returncode == 0) == succeeds, output
        assert "Traceback" not in output, output
        return output

    def dvc(self, *arguments, succeeds=True, **variables):
        """With all stages in this process, or with variables in a new one. `run("dvc", ...)` gives each its own."""
        if variables:
            return self.run(sys.executable, "-P", one_process.__file__, *arguments, succeeds=succeeds, **variables)
        with chdir(self.root):
            code, output = one_process.run_dvc(*map(str, arguments))
        assert (code == 0) == succeeds, output
        assert "Traceback" not in output, output
        return output

    def repro(self, *targets, **variables):
        """The stages that ran, besides `check`, which always does."""
        self.output = self.dvc("repro", *targets, **variables)
        return set(re.findall(r"Running stage '(.+?)'", self.output)) - {"check"}

    def bedside(self, *words):
        """A command, in this process."""
        with chdir(self.root), patch.dict(os.environ):
            result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.output

    def set(self, dotted, value):
        params = section = YAML(typ="safe").load(self.workspace.params_file)
        *parents, last = dotted.split(".")
        for parent in parents:
            section = section.setdefault(parent, {})
        section[last] = value
        YAML().dump(params, self.workspace.params_file)

    def crown(self, model, version):
        """By hand, for a model too briefly trained to be sure of winning."""
        with open_store(self.workspace) as client:
            registry.crown(client, model, version)

    def bytes_in(self, *folders):
        files = (path for folder in folders for path in (self.root / folder).rglob("*") if path.is_file())
        return {str(path.relative_to(self.root)): path.read_bytes() for path in files}

    def processes(self):
        """Everything still running in this workspace."""
        return [p for p in psutil.process_iter(["cwd"]) if (p.info["cwd"] or "").startswith(str(self.root))]


def measurements_in(workspace):
    """What probes have measured, by a key that begins with the photo's content hash."""
    (path,) = workspace.private.glob("memos/measure/*.sqlite")
    with closing(sqlite3.connect(path)) as memo:
        return dict(memo.execute("SELECT key, value FROM results"))


def read_until(process, text):
    seen = ""
    for line in process.stdout:
        seen += line
        if text in line:
            return line
    raise AssertionError(f"It ended before printing {text!r}:\n{seen}")


def wait_until(condition, what, pause=0.02):
    """The limit only keeps a broken run from hanging the suite."""
    deadline = time.monotonic() + 600
    while not (found := condition()):
        assert time.monotonic() < deadline, f"Still waiting for {what}"
        time.sleep(pause)
    return found
