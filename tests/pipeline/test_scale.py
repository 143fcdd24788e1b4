"""A score, from `bedside add` to a timeline."""

from datetime import datetime

import cv2
import numpy as np
import pandas as pd
import pytest

from bedside.core.errors import BedsideError
from bedside.core.files import read_json
from bedside.core.scale import Scale
from bedside.export.bundle import read_bundle, write_bundle
from bedside.pipeline.studies.catalog import create_workspace
from bedside.readers.settings import Phantom
from bedside.sources.phantoms import faces
from bedside.timelines.episodes import Episode, smoothed
from bedside.timelines.rounds import rounds
from bedside.timelines.timeline import timeline
from support.nights import template_export, write_night
from support.ward import Ward


def test_a_grimace_whose_score_wavers_is_one_episode():
    seen = [Episode(at, at + 1, level) for at, level in enumerate("0101000" + "7896879" + "0010000")]
    found = smoothed(seen, 5, scale=Scale([*"0123456789"]))
    assert [(each.start, each.state) for each in found] == [(0, "0"), (7, "8"), (14, "0")]


def test_a_score_on_a_mat_is_plotted_and_gives_no_verdict_on_turning(tmp_path):
    bundle = read_bundle(export := template_export(tmp_path / "export"))
    scored = bundle.experiment.model_copy(update={"ordered": True})
    write_bundle(export, bundle.model_copy(update={"experiment": scored, "classes": ["0", "5", "10"]}))
    write_night(tmp_path / "ward/bed/night.csv", datetime(2026, 3, 14, 22), [("supine", 90), ("right", 30)])
    night = timeline(export, tmp_path / "ward/bed", tmp_path / "out")
    assert (night.verdict, night.summary()["mean_score"], night.summary()["highest_score"]) == (None, 2.5, 10)
    with pytest.raises(BedsideError, match="postures"):
        rounds(export, tmp_path / "ward", tmp_path / "rounds")


def test_graded_phantoms_go_from_a_table_to_a_timeline(tmp_path):
    faces.write(photos := tmp_path / "photos", Phantom(subjects=8, samples_per_class=1, levels=3))
    lines = [
        f"{path.relative_to(photos)},{path.stem[:-3]},{5 * int(path.parent.name)},{path.parent.name != '0'}"
        for path in sorted(photos.glob("*/*"))
    ]
    lines[0] = lines[0].replace(",0,", ",1.0,")  # Only one person has this score.
    (photos / "scores.csv").write_text("\n".join(["path,subject,pain,frown", *lines]))
    ward = Ward(create_workspace(tmp_path / "workspace", "empty").root)
    (ward.workspace.private / "secret").write_text("01" * 32)
    ward.bedside(
        "add", "ward", photos, "--label-column", "pain", "--label-column", "frown", "--ordered", "--probe-only"
    )
    ward.set("datasets.ward-pain.split.folds", 3)
    ward.set("datasets.ward-frown.split.folds", 3)
    ward.set("experiments.ward-pain.evaluate.ward_photos", 1)
    ward.set("experiments.ward-pain.options.unknown", False)
    ward.repro("export@ward-pain", "split@ward-frown")

    pain, frown = (pd.read_parquet(ward.workspace.dataset(f"ward-{name}", "split")) for name in ("pain", "frown"))
    assert pain["fold"].equals(frown["fold"]) and set(frown["label"]) == {"true", "false"}
    views = read_json(ward.workspace.summary("evaluate", "ward-pain"))["views"]
    assert views["main"]["kappa_when_answered"]["value"] > 0.4
    assert views["main"]["mae_when_answered"]["value"] < views["commonest-class"]["mae"]["value"]
    assert (ward.workspace.plots("ward-pain") / "scores.png").is_file()

    video = cv2.VideoWriter(str(night := tmp_path / "night.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 1, (320, 320))
    for intensity in (0, 0, None, 1, 1):
        frame = np.zeros((320, 320, 3), np.uint8) if intensity is None else faces.draw(0, "negative", 9, 0, intensity)
        video.write(cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))
    video.release()
    ward.bedside("predict", "ward-pain", night, "--csv", tmp_path / "said.csv")
    said = pd.read_csv(tmp_path / "said.csv").dropna(subset="label")
    assert list(said)[:4] == ["source", "label", "score", "expected"]
    assert said.filter(like="score_").to_numpy() @ np.arange(11) == pytest.approx(said["expected"], abs=0.01)
    assert (said["label"] - said["expected"]).abs().max() <= 0.5

    ward.bedside("timeline", "ward-pain", night, out := tmp_path / "night", "--start", "2026-03-14T22:00")
    scores = pd.read_csv(out / "scores.csv")["expected"].tolist()
    assert scores == said["expected"].tolist() and len(scores) == 4 and scores[0] + 2 < scores[-1]
    assert read_json(out / "summary.json")["highest_score"] == round(max(scores), 2)
    assert (out / "index.html").read_text().count("<rect") == 2 * 4
