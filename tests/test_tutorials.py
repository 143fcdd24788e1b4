"""The tutorials, run as written. Each `sh` block must succeed, and print the lines of a `text` block that follows."""

import csv
import os
import re
import subprocess
import sys
from pathlib import Path

from support.web import serve
from support.wheels import closed_network_pip

DOCS = Path(__file__).parents[1] / "docs"
STEP = re.compile(r"^```sh\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.MULTILINE | re.DOTALL)


def follow(tutorial, folder, **variables):
    """With no network and no weights but those that pip installs. Returns the folder that the reader ends in."""
    environment = {name: value for name, value in os.environ.items() if name not in ("BEDSIDE_MODELS", "BEDSIDE_DATA")}
    environment["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), environment["PATH"]])
    environment |= variables
    with serve() as proxy:  # It passes nothing on.
        environment |= {"http_proxy": proxy.url, "https_proxy": proxy.url, "no_proxy": "", "NO_PROXY": ""}
        for commands, promised in STEP.findall((DOCS / tutorial).read_text()):
            script = ["bash", "-euc", f"{commands}pwd"]
            done = subprocess.run(script, cwd=folder, env=environment, capture_output=True, text=True)
            assert done.returncode == 0, commands + done.stdout + done.stderr
            *printed, current = map(str.strip, done.stdout.splitlines())
            assert [line for line in promised.splitlines() if line.strip() not in printed] == [], done.stdout
            folder = Path(current)
            # Ids decide the folds, so every run gets the same ones.
            if (folder / "params.yaml").exists() and not (secret := folder / "private/secret").exists():
                secret.write_text("01" * 32)
    assert proxy.log == []
    return folder


def rows(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def accuracy(study):
    (row,) = (
        row for row in rows(study / "reports/results.csv") if (row["view"], row["metric"]) == ("main", "accuracy")
    )
    return float(row["value"])


def test_from_a_wards_photos_to_a_packed_model(tmp_path):
    study = follow("tutorial-photos.md", tmp_path, **closed_network_pip())
    assert accuracy(study) > 0.75
    assert [row["label"] for row in rows(study / "private/predictions.csv")][:2] == ["negative", "neutral"]
    assert (study / "reports/index.html").is_file()
    assert list(study.parent.glob("packed/wheels/onnxruntime-*.whl"))


def test_from_mat_recordings_to_a_nights_summary(tmp_path):
    study = follow("tutorial-mats.md", tmp_path)
    assert accuracy(study) > 0.75
    assert "<h1>A simulated night</h1>" in (study.parent / "night/index.html").read_text()
