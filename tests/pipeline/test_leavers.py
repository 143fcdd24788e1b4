"""People who leave, in a workspace that has really been run."""

import io
import os
import shutil
import sys
from contextlib import chdir

import pandas as pd
import pytest

import bedside
from bedside.access.identity import links
from bedside.access.paths import record_path, recorded_paths
from bedside.core import manifest, shards
from bedside.core.errors import BedsideError
from bedside.core.files import read_json, write_json
from bedside.export.pack import pack
from bedside.tracking import registry
from bedside.tracking.runs import FORGOTTEN_TAG
from bedside.tracking.store import open_store
from support.ward import NAME, PEOPLE, measurements_in


class Leaver:
    """Someone in training, and the bytes that have been made of them."""

    def __init__(self, ward):
        self._ward, table = ward, manifest.read(ward.workspace.dataset("faces", "filter"))
        self.subject = table["subject"][table["split"] == "train"].iloc[0]
        rows = table[table["subject"] == self.subject]
        self.link = next(link for link in links.read(ward.workspace, "ward") if link["subject"] == self.subject)
        self.name, self.hashes = self.link["subject_name"], set(rows["content_hash"])
        folder = ward.workspace.dataset_folder("faces")
        self.marks = [shards.ShardMember.read(folder, row).encoded[-200:] for row in manifest.to_rows(rows)]
        self.models = [
            data
            for name, data in ward.bytes_in("data/experiments").items()
            if name.endswith((".onnx", ".safetensors")) and "posture" not in name and "builtin" not in name
        ]

    def traces(self, ward=None):
        def holds(data):
            if data.startswith(b"PAR1"):
                return pd.read_parquet(io.BytesIO(data)).astype(str).isin(self.hashes).any(axis=None)
            return data in self.models or any(mark in data for mark in [*self.marks, *map(str.encode, self.hashes)])

        return sorted(name for name, data in (ward or self._ward).bytes_in(".").items() if holds(data))


def champion(ward):
    with open_store(ward.workspace) as client:
        return registry.champion(client, "faces")


def test_a_withdrawal_clears_the_person_and_correcting_it_brings_all_back(ward, tmp_path, monkeypatch):
    photos = shutil.copytree(recorded_paths(ward.workspace)["ward"], tmp_path / "photos")
    record_path(ward.workspace, "ward", photos)
    ward.set("experiments", {"probe": {"dataset": "faces", "model": "probe", "options": {"encoder": "none"}}})
    ward.set("datasets.faces.audit.max_people", 0)
    person = Leaver(ward)
    label = {"label": "neutral", "origin": "human-labelled", "accepted": "neutral"}
    write_json(
        labels := ward.workspace.private / "labels/ward.json",
        {"version": 2, "labels": dict.fromkeys(person.hashes, label)},
    )

    def run_with(answer):
        answers = {f"{NAME}{number}": "yes" for number in range(PEOPLE)} | {person.name: answer}
        pd.DataFrame(answers.items(), columns=["subject", "consent"]).to_csv(photos / "consent.csv", index=False)
        return ward.repro()

    run_with("yes")
    ward.crown("faces", "2")
    person, reviewed = Leaver(ward), labels.read_bytes()
    before = manifest.read(ward.workspace.dataset("faces", "filter"))
    export = ward.workspace.experiment("probe", "export")
    outside, inside = (shutil.copytree(export, place / "copy") for place in (tmp_path, ward.root))
    (inside / "notes.txt").write_text("mine")
    monkeypatch.chdir(ward.root)
    loaded, photo = bedside.Predictor("faces@champion"), next(photos.rglob("*.jpg"))
    postures = ward.bytes_in("data/datasets/postures", "data/experiments/posture")

    assert "train@probe" in run_with("withdrawn")
    assert person.traces() == ["private/labels/ward.json", "private/ledgers/faces.json", "private/withdrawn.parquet"]
    assert person.hashes.isdisjoint(key.partition(":")[0] for key in measurements_in(ward.workspace))
    assert [path.name for path in inside.iterdir()] == ["notes.txt"]
    assert ward.bytes_in("data/datasets/postures", "data/experiments/posture") == postures
    assert (str(champion(ward).version), FORGOTTEN_TAG in champion(ward).tags) == ("3", False)
    for use in (
        lambda: bedside.Predictor(outside),
        lambda: pack(outside, tmp_path / "pack"),
        lambda: loaded.predict(photo),
    ):
        with pytest.raises(BedsideError, match="whose consent has ended"):
            use()
    with pytest.raises(BedsideError, match="no earlier champion"):
        ward.bedside("rollback", "faces")
    # Another change to the source finds nothing more to delete.
    assert run_with("withdrawn") <= {"collect@ward", "report"} and "Deleted" not in ward.output

    assert "train@probe" in run_with("yes")
    assert labels.read_bytes() == reviewed
    pd.testing.assert_frame_equal(manifest.read(ward.workspace.dataset("faces", "filter")), before)
    assert bedside.Predictor("probe").bundle == bedside.Predictor(outside).bundle
    assert read_json(ward.root / "retired-models.json")["trainings"].keys().isdisjoint([loaded.bundle.fingerprint])

    run_with("no")
    ward.bedside("forget", person.name, "--yes")
    assert person.traces() == ["private/exclusions.json"]


def killed_at(step, ward, *words):
    """Run a command that dies, with no clean-up, before its `step`th change to a file. False if it made fewer."""
    if (child := os.fork()) == 0:
        steps = iter(range(step))

        def count(event, _):
            if event in ("os.rename", "os.remove") and next(steps, None) is None:
                os._exit(9)

        try:
            sys.addaudithook(count)
            ward.bedside(*words)
        finally:
            os._exit(0)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 9


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("step", [2, 9, 30, 61])
def test_a_killed_forget_is_refused_and_then_finished(ward, step):
    person = Leaver(ward)
    ward.crown("faces", "1")
    assert killed_at(step, ward, "forget", person.name, "--yes")
    with chdir(ward.root), pytest.raises(BedsideError, match=r"has not finished|has been deleted"):
        bedside.Predictor("yolo")
    if step % 2:
        ward.repro("check")
    else:
        ward.bedside("ablate")
    assert person.traces() == ["private/exclusions.json"]
    assert champion(ward) is None
    assert read_json(ward.root / "secret-check.json")["forgotten"] == 1


def test_an_earlier_releases_export_and_its_quantized_copy_are_known_without_a_fingerprint(ward, tmp_path):
    person, export = Leaver(ward), ward.workspace.experiment("yolo", "export")
    bundle = {key: value for key, value in read_json(export / "bundle.json").items() if key != "fingerprint"}
    write_json(export / "bundle.json", bundle | {"version": 2})
    quantized = shutil.copytree(export, tmp_path / "int8")
    write_json(quantized / "bundle.json", bundle | {"version": 2, "sha256": {"model.onnx": "other"}})
    (quantized / "MODEL_CARD.md").write_text((export / "MODEL_CARD.md").read_text() + "\n## int8\n\nQuantized.\n")
    ward.bedside("forget", person.name, "--yes")
    assert not export.exists()
    with chdir(ward.root), pytest.raises(BedsideError, match="since been forgotten"):
        bedside.Predictor(quantized)


def test_a_users_own_foreach_stage_keeps_its_lock_entry_and_the_report_runs(ward):
    with (ward.root / "dvc.yaml").open("a") as pipeline:
        pipeline.write(
            "\n  note:\n    foreach: [a]\n    do: {cmd: 'echo ${item} > ${item}.txt', outs: ['${item}.txt']}\n"
        )
        pipeline.write("  look:\n    foreach: [a]\n    do: {cmd: 'true', deps: [data/joined/faces/manifest.parquet]}\n")
    assert ward.repro("note", "look") == {"note@a", "look@a"}
    ward.bedside("ablate", "--prune")
    ward.workspace.synced.unlink()
    assert ward.repro() == {"report"}
