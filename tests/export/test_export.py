"""One module, so that its tests share one set of trained models."""

import csv
import io
import re
import shutil
import subprocess
import sys
from unittest.mock import MagicMock
from zipfile import ZipFile

import cv2
import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from typer.testing import CliRunner

from bedside.cli.main import app
from bedside.core import manifest
from bedside.core.errors import BedsideError
from bedside.core.files import read_json, write_json, write_text
from bedside.core.scale import Scale
from bedside.dataset.samples import Samples
from bedside.evaluation.results import Summary
from bedside.export.lookup import find_basis
from bedside.export.model import Model, Prediction, cut_out
from bedside.export.pack import _write_our_wheel, pack
from bedside.export.predictor import Predictor
from bedside.faces.locator import locate_crop, locate_photo
from bedside.faces.picture import Picture
from bedside.faces.scene import face_size, roll_degrees
from bedside.faces.settings import Locate
from bedside.models.conversion import check_onnx, write_onnx
from bedside.models.runtime import INPUT, network_input, open_session
from bedside.pipeline.params import validate
from bedside.report.card import model_card
from bedside.sources.originals import originals_of
from bedside.sources.phantoms import faces as phantom_faces
from bedside.sources.phantoms import mats as phantom_mats
from bedside.training import prediction, quantization
from bedside.training.export import ExportFacts
from bedside.training.record import Record
from support.exports import FACE_MODELS, PARAMS, exported_workspace
from support.privacy import read_key, room
from support.wheels import closed_network_pip

WITHOUT_TORCH_OR_PICKLE = """
import sys
def watch(event, arguments):
    assert event != "pickle.find_class", arguments
sys.addaudithook(watch)
from bedside.export.predictor import Predictor
for model, path in zip(sys.argv[1::2], sys.argv[2::2]):
    assert Predictor(model).predict(path)[-1]["label"]
assert not {"torch", "ultralytics", "timm", "mlflow"} & set(sys.modules)
"""


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    return exported_workspace(tmp_path_factory.mktemp("workspace"))


@pytest.fixture
def photo(tmp_path):
    (tmp_path / "in").mkdir()
    Image.fromarray(phantom_faces.draw(50, "positive")).save(tmp_path / "in" / "a.png")
    return tmp_path / "in" / "a.png"


@pytest.fixture
def recording(tmp_path):
    frames = phantom_mats.record(50, "left")
    np.savetxt(tmp_path / "night.csv", frames.reshape(len(frames), -1), "%d", ",")
    return tmp_path / "night.csv"


def export_of(workspace, name="safe-yolo"):
    return workspace.experiment(name, "export")


def predict(*arguments):
    output = CliRunner().invoke(app, ["predict", *map(str, arguments)], catch_exceptions=False).stdout
    return list(csv.DictReader(io.StringIO(output)))


@pytest.mark.parametrize("name", PARAMS["experiments"])
def test_from_an_original_it_says_what_pytorch_says_of_the_stored_sample(workspace, name):
    params, trained = validate(PARAMS), workspace.experiment(name, "train")
    experiment, record = params.experiments[name], Record.read(trained)
    rows = manifest.kept(manifest.read(workspace.dataset(experiment.dataset, "filter"))).groupby("label").head(1)
    stored = Samples(workspace.dataset_folder(experiment.dataset), rows)
    first_fit = trained / record.exported
    expected = prediction.predict(first_fit, experiment, record.classes, stored)

    predictor = Predictor(export_of(workspace, name))
    originals = originals_of(workspace, params.sources, manifest.to_rows(rows))
    found = [predictor.predict_pixels(original.load()) for original in originals]
    same_input = [predictor.predict_picture(example) for example in stored]
    assert np.array([list(each.scores.values()) for each in same_input]) == pytest.approx(expected.scores, abs=2e-3)
    # The manifest holds landmarks in single precision, which can move a blurred pixel by one grey level.
    for original, example in zip(originals, stored, strict=True):
        if name in FACE_MODELS:
            shown = predictor.shown(original.load(), locate_photo(original.load(), Locate()))
            assert np.abs(shown.pixels.astype(float) - example.pixels).max() <= 1
    assert np.array([list(each.scores.values()) for each in found]) == pytest.approx(expected.scores, abs=0.03)
    if experiment.open_set:
        assert [each.label == "unknown" for each in found] == expected.unknown.tolist()


def test_an_unfamiliar_frame_is_unknown(workspace):
    stripes = np.tile(np.float32([[900], [0]]), (32, 32))
    assert Predictor(export_of(workspace, "posture-cnn")).predict_picture(Picture(stripes)).label == "unknown"


def test_a_copied_export_runs_without_torch_or_pickle(workspace, tmp_path, photo, recording):
    arguments = []
    for name in PARAMS["experiments"]:
        arguments += [shutil.copytree(export_of(workspace, name), tmp_path / name)]
        arguments += [photo if name in FACE_MODELS else recording]
    subprocess.run([sys.executable, "-c", WITHOUT_TORCH_OR_PICKLE, *arguments], cwd=tmp_path, check=True)


def test_every_file_of_a_folder_gets_a_row(workspace, photo, tmp_path):
    shutil.copy(photo, photo.with_name("=sum.png"))
    photo.with_name("broken.jpg").write_text("not a photo")
    Image.new("RGB", (40, 40)).save(photo.with_name("wall.png"))
    for _ in range(2):
        predict(export_of(workspace), photo.parent, "--csv", tmp_path / "out.csv")
    rows = list(csv.DictReader(io.StringIO((tmp_path / "out.csv").read_text())))
    assert list(rows[0])[:3] == ["source", "label", "score"]
    assert [(row["source"], bool(row["label"]), row["reason"]) for row in rows] == [
        ("'=sum.png", True, ""),
        ("a.png", True, ""),
        ("broken.jpg", False, "not an image"),
        ("wall.png", False, "no face"),
    ]


def test_a_video_is_sampled_at_the_rate_asked_for(workspace, tmp_path):
    video = cv2.VideoWriter(str(tmp_path / "clip.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 10, (320, 320))
    frame = phantom_faces.draw(50, "positive")[..., ::-1].copy()
    for _ in range(15):
        video.write(frame)
    video.release()
    rows = predict(export_of(workspace), tmp_path / "clip.avi", "--frames-per-second", 2)
    assert [(row["frame"], bool(row["label"])) for row in rows] == [("0", True), ("1", True), ("2", True)]


def test_a_recording_is_read_on_the_training_mats_grid(workspace, recording, tmp_path):
    model, frames = export_of(workspace, "posture-cnn"), phantom_mats.record(50, "left")
    np.save(tmp_path / "same.npy", frames.astype(int))
    np.save(tmp_path / "turned.npy", frames.transpose(0, 2, 1))
    scores = [row["score"] for row in predict(model, recording)]
    assert len(scores) == len(frames)
    assert scores == [row["score"] for row in predict(model, tmp_path / "same.npy", "--grid", "64X32")]
    with pytest.raises(BedsideError, match="--head left or --head right"):
        predict(model, tmp_path / "turned.npy")
    assert scores == [row["score"] for row in predict(model, tmp_path / "turned.npy", "--head", "left", "--mirrored")]


def test_a_live_frame_is_judged_as_a_recorded_one(workspace):
    predictor, frame = Predictor(export_of(workspace, "posture-cnn")), phantom_mats.record(0, "supine")[0]
    assert predictor.predict_pixels(frame[::-1, ::-1] + 44.0, head="bottom") == predictor.predict_pixels(frame)
    assert predictor.predict_pixels(np.zeros((64, 32))).reason == "empty frame"


def test_a_recording_that_is_upside_down_or_mostly_unknown_stops_with_the_likely_cause(workspace, tmp_path):
    model, frames = export_of(workspace, "posture-cnn"), phantom_mats.record(50, "left")
    np.save(tmp_path / "turned.npy", frames[:, ::-1, ::-1])
    with pytest.raises(BedsideError, match=r"upside down.*--head bottom"):
        predict(model, tmp_path / "turned.npy")
    np.save(tmp_path / "box.npy", np.pad(np.full((4, 20, 10), 900), [(0, 0), (0, 44), (0, 22)]))
    with pytest.raises(BedsideError, match=r"100% of the frames unknown.*mattress"):
        predict(model, tmp_path / "box.npy")
    assert {row["label"] for row in predict(model, tmp_path / "box.npy", "--as-is")} == {"unknown"}


def night_on_a_mat(path, stretches, timed=True):
    """A frame every 20 s from 22:00. A posture of None is a gap."""
    lines, time = [], np.datetime64("2026-03-14T22:00:00")
    for posture, minutes in stretches:
        if posture:
            count = 3 * minutes
            frames = (
                phantom_mats.record_empty(count)
                if posture == "empty"
                else phantom_mats.record(50, posture, frames=count)
            )
            readings = (",".join(map(str, frame.astype(int).ravel().tolist())) for frame in frames)
            lines += [f"{time + 20 * step}," * timed + line for step, line in enumerate(readings)]
        time += 60 * minutes
    write_text(path, "\n".join(lines))


def timeline(*arguments):
    CliRunner().invoke(app, ["timeline", *map(str, arguments)], catch_exceptions=False)
    return [(arguments[2] / name).read_text().splitlines() for name in ("episodes.csv", "overdue.csv")]


def test_a_night_on_a_mat_gives_its_episodes_and_overdue_stretches(workspace, tmp_path):
    model, out = export_of(workspace, "sides"), tmp_path / "out"
    night_on_a_mat(tmp_path / "night.csv", [("supine", 130), ("empty", 15), (None, 10), ("left", 20)])
    assert timeline(model, tmp_path / "night.csv", out) == [
        [
            "start,end,minutes,state",
            "2026-03-14T22:00:00,2026-03-15T00:10:00,130.0,supine",
            "2026-03-15T00:10:00,2026-03-15T00:25:00,15.0,empty",
            "2026-03-15T00:25:00,2026-03-15T00:35:00,10.0,no-data",
            "2026-03-15T00:35:00,2026-03-15T00:55:00,20.0,left",
        ],
        ["start,end,state", "2026-03-15T00:00:00,2026-03-15T00:10:00,supine"],
    ]
    assert not any(path.stat().st_mode & 0o077 for path in (out, *out.iterdir()))
    assert predict(model, tmp_path / "night.csv")[1]["time"] == "2026-03-14T22:00:20"


def test_times_are_never_invented_and_only_a_timeline_is_replaced(workspace, tmp_path):
    model, night, out = export_of(workspace, "sides"), tmp_path / "night", tmp_path / "out"
    night_on_a_mat(night / "part 9.csv", [("right", 10)], timed=False)
    night_on_a_mat(night / "part 10.csv", [("supine", 5)], timed=False)
    with pytest.raises(BedsideError, match="--rate"):
        timeline(model, night, out)
    with pytest.raises(BedsideError, match="--consecutive"):
        timeline(model, night, out, "--rate", 0.05)
    for _ in range(2):
        declared = "--rate", 0.05, "--start", "23:55", "--consecutive"
        episodes, overdue = timeline(model, night, out, *declared, "--turn-every", 8)
    assert episodes[1:] == ["23:55:00,00:05:00,10.0,right", "00:05:00,00:10:00,5.0,supine"]
    assert overdue[1:] == ["00:03:00,00:05:00,right"]
    with pytest.raises(BedsideError, match="other than a timeline"):
        timeline(model, night, night, "--rate", 1)


def test_files_that_overlap_stop_a_timeline_before_a_frame_is_scored(workspace, tmp_path, monkeypatch):
    for bed in "ab":
        night_on_a_mat(tmp_path / f"ward/{bed}.csv", [("left", 3)])
    monkeypatch.delattr("bedside.export.model.Model.predict_frame")
    with pytest.raises(BedsideError, match=r"a\.csv and b\.csv"):
        timeline(export_of(workspace, "sides"), tmp_path / "ward", tmp_path / "out")


def test_a_stream_without_times_takes_its_rate_from_the_user_and_its_start_from_its_path(workspace, tmp_path):
    (stream := tmp_path / "2026-03-14/23-59-58.mjpeg").parent.mkdir()
    stream.write_bytes(3 * cv2.imencode(".jpg", phantom_faces.draw(50, "positive")[..., ::-1])[1].tobytes())
    with pytest.raises(BedsideError, match="--rate"):
        timeline(export_of(workspace), stream, tmp_path / "out")
    episodes, _ = timeline(export_of(workspace), stream, tmp_path / "out", "--rate", 0.5)
    assert [line[:39] for line in episodes[1:]] == ["2026-03-14T23:59:58,2026-03-15T00:00:04"]


def test_in_a_video_the_patient_is_followed_past_a_visitor_and_darkness_is_not_calm(workspace, tmp_path, monkeypatch):
    monkeypatch.setattr(Model, "predict_picture", lambda *_: Prediction("neutral"))
    video = cv2.VideoWriter(str(tmp_path / "night.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 1, (400, 200))
    patient, visitor = (phantom_faces.draw(50, "positive"), 200, 0, 0), (phantom_faces.draw(7, "neutral"), 200, 200, 0)
    for second in range(14):
        frame = room(400, 200, patient, *[visitor] * (second == 3))[..., ::-1].copy()
        noise = np.random.default_rng(second).integers(0, 9, frame.shape, np.uint8)
        video.write(cv2.add(frame, noise) * (not 6 <= second < 10))
    video.release()
    (episodes, overdue), out = (
        timeline(export_of(workspace), tmp_path / "night.avi", tmp_path / "out"),
        tmp_path / "out",
    )
    assert [line[:17] for line in episodes[1:]] == ["00:00:00,00:00:06", "00:00:06,00:00:10", "00:00:10,00:00:14"]
    assert episodes[2].endswith("unseen") and overdue == ["start,end,state"]
    assert "not an alarm" in (out / "index.html").read_text()


def test_a_face_in_a_video_is_scored_again_only_when_it_has_moved(workspace, tmp_path, monkeypatch):
    calm = phantom_faces.draw(50, "neutral")
    left, top = locate_photo(calm, Locate()).landmarks_xy[48].astype(int)
    grimace = cv2.circle(calm.copy(), (left, top), 5, (60, 20, 20), -1)
    video = cv2.VideoWriter(str(tmp_path / "clip.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 1, (320, 320))
    for frame in (calm, calm, grimace, grimace):
        video.write(frame[..., ::-1].copy())
    video.release()
    predictor, scored = Predictor(export_of(workspace)), []
    monkeypatch.setattr(predictor, "predict_picture", lambda _: scored.append(1) or Prediction(str(len(scored))))
    assert [row["label"] for row in predictor.predict(tmp_path / "clip.avi")] == ["1", "1", "2", "2"]


def test_the_box_is_in_the_files_own_pixels_and_several_faces_get_no_label(workspace, tmp_path):
    face = phantom_faces.draw(50, "positive")
    Image.fromarray(room(2600, 1400, (face, 1280, 1000, 100))).save(tmp_path / "large.jpg")
    Image.fromarray(room(640, 400, (face, 400, 0, 0), (face, 200, 420, 0))).save(tmp_path / "two.jpg")
    large, two = predict(export_of(workspace), tmp_path)
    expected = 4 * locate_photo(face, Locate()).box_xyxy + (1000, 100) * 2
    assert list(map(int, large["box"].split())) == pytest.approx(expected, abs=25)
    assert (two["label"], two["box"], two["reason"]) == ("", "", "several faces and no clear patient")
    with pytest.raises(BedsideError, match="Give --patient"):
        predict(export_of(workspace), tmp_path / "two.jpg")
    with pytest.raises(BedsideError, match="shows 2 faces"):
        predict(export_of(workspace), tmp_path, "--patient", tmp_path / "two.jpg")


def test_in_a_workspace_an_experiments_name_will_do(workspace, photo, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(BedsideError, match="change to a workspace"):
        patch.chdir(photo.parent)
        Predictor("safe-yolo")
    monkeypatch.chdir(workspace.root)
    assert predict("safe-yolo", photo) == predict(export_of(workspace), photo)
    with pytest.raises(BedsideError, match="Did you mean 'safe-yolo'"):
        Predictor("safeyolo")


@pytest.mark.parametrize(
    ("model", "arguments", "message"),
    [
        ("safe-yolo", ["missing.jpg"], "does not exist"),
        ("safe-yolo", ["night.csv"], "takes photos or videos"),
        ("posture-cnn", ["night.csv", "--patient", "in/a.png"], "looks for no faces"),
        ("posture-cnn", ["in"], "takes mat recordings"),
        ("posture-cnn", ["night.csv", "--grid", "wide"], "--grid"),
        ("safe-yolo", ["in", "--frames-per-second", "0"], "frames_per_second"),
        ("posture-cnn", ["night.csv", "--csv", "night.csv"], "other than predictions"),
        ("posture-cnn", ["night.csv", "--csv", "new/../night.csv"], "other than predictions"),
        ("safe-yolo", ["in", "--csv", "in"], "No file can be written"),
    ],
)
def test_bad_arguments_are_explained(workspace, photo, recording, monkeypatch, model, arguments, message):
    monkeypatch.chdir(recording.parent)
    before = recording.read_bytes()
    with pytest.raises(BedsideError, match=message):
        predict(export_of(workspace, model), *arguments)
    assert recording.read_bytes() == before


def test_pixels_of_the_wrong_layout_are_refused(workspace):
    with pytest.raises(BedsideError, match="RGB bytes"):
        Predictor(export_of(workspace)).predict_pixels(np.zeros((3, 64, 64), np.float32))


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda folder: (folder / "model.onnx").write_bytes(b"half"), "model.onnx in .* is missing or damaged"),
        (lambda folder: (folder / "model.onnx").unlink(), "missing or damaged"),
        (lambda folder: (folder / "bundle.json").write_text("{"), "bundle.json is damaged"),
        (lambda folder: write_json(folder / "bundle.json", {"version": 99}), "newer Bedside"),
    ],
)
def test_a_harmed_export_is_refused(workspace, tmp_path, harm, message):
    harm(shutil.copytree(export_of(workspace), tmp_path / "copy"))
    with pytest.raises(BedsideError, match=message):
        Predictor(tmp_path / "copy")


def test_a_network_that_differs_from_its_onnx_is_refused(tmp_path):
    network, inputs = torch.nn.Linear(3, 2), np.ones((1, 3), np.float32)
    write_onnx(network, inputs, ["logits"], tmp_path / "model.onnx")
    assert check_onnx(network, [inputs], tmp_path / "model.onnx") < 1e-6
    network.bias.data += 0.01
    with pytest.raises(BedsideError, match="differs from PyTorch"):
        check_onnx(network, [inputs], tmp_path / "model.onnx")


@pytest.mark.parametrize("name", FACE_MODELS)
def test_an_int8_copy_is_smaller_and_gives_nearly_the_same_outputs(workspace, tmp_path, photo, name):
    export, params = export_of(workspace, name), validate(PARAMS)
    (copy := tmp_path / "copy").mkdir()
    before = sorted(export.iterdir())
    trial = quantization.try_int8(params.experiment(workspace, name), copy)
    assert sorted(export.iterdir()) == before
    assert (copy / "model.onnx").stat().st_size < 0.75 * (export / "model.onnx").stat().st_size
    assert str(trial) in (copy / "MODEL_CARD.md").read_text()
    assert predict(copy, photo)[0]["label"] in phantom_faces.EXPRESSIONS
    train, _ = quantization.fitting_samples(params.experiment(workspace, name), list(phantom_faces.EXPRESSIONS))
    feeds = [{INPUT: network_input(example, params.experiments[name])} for example in train]
    sessions = (open_session(folder / "model.onnx") for folder in (export, copy))
    plain, quick = (np.array([session.run(None, feed)[-1] for feed in feeds]) for session in sessions)
    assert np.linalg.norm(quick - plain) < 0.2 * np.linalg.norm(plain)


@pytest.mark.parametrize(("right", "passed"), [(151, True), (149, True), (148, False)])
def test_int8_must_lose_under_a_point(right, passed):
    samples = np.arange(200)
    trial = quantization.Trial(samples < 150, samples < right, pd.Series(samples))
    assert trial.passed == passed
    assert "0.750 (0.6" in str(trial)


@pytest.mark.parametrize(("count", "score_lost", "passed"), [(20, 0.009, True), (20, 0.011, False), (300, 0.05, True)])
def test_where_samples_are_too_few_to_lose_an_answer_their_scores_decide(count, score_lost, passed):
    right = np.ones(count, bool)
    assert quantization.Trial(right, right, pd.Series(range(count)), score_lost=score_lost).passed == passed


@pytest.mark.parametrize(
    ("fp32", "int8", "passed"), [(4.49, 4.51, True), (6.0, 9.0, False), (4.0, 4.11, False), (4.0, None, False)]
)
def test_on_a_scale_int8_must_add_under_a_hundredth_of_the_span_to_the_error(monkeypatch, fp32, int8, passed):
    """The first pair moves to another level and passes. The next two are as often on the true level, 4, and fail."""
    val, scale = MagicMock(rows=pd.DataFrame({"score": [4.0] * 2})), Scale([str(level) for level in range(11)])
    val.__iter__.return_value, val.__len__.return_value = [None] * 2, 2

    def answering(expected):
        return MagicMock(scale=scale, predict_picture=lambda _: Prediction(expected=expected))

    monkeypatch.setattr(quantization, "Predictor", answering)
    rights = (quantization._tried(expected, val)[0] for expected in (fp32, int8))
    trial = quantization.Trial(*rights, pd.Series(["one"] * 2), span=scale.span)
    assert trial.passed == passed
    assert str(trial).startswith(f"mean error is {(int8 or 10) - 4:.3f} in int8 and {fp32 - 4:.3f} in fp32")


def test_a_refused_int8_copy_leaves_nothing(workspace, tmp_path, monkeypatch):
    params = validate(PARAMS)
    with pytest.raises(BedsideError, match="open-set"):
        quantization.quantize(params.experiment(workspace, "posture-cnn"), tmp_path / "out")
    with pytest.raises(BedsideError, match="already exists"):
        quantization.quantize(params.experiment(workspace, "eau-cnn"), tmp_path)
    monkeypatch.setattr(quantization, "_tried", lambda export, val: (np.ones(len(val)), export.name == "export"))
    with pytest.raises(BedsideError, match="loses too much"):
        quantization.quantize(params.experiment(workspace, "eau-cnn"), tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_the_card_gives_the_figures_and_their_protocol(workspace):
    card = (export_of(workspace, "posture-cnn") / "MODEL_CARD.md").read_text()
    accuracy = read_json(workspace.summary("evaluate", "posture-cnn"))["views"]["main"]["accuracy"]["value"]
    for fact in (
        f"| main | accuracy | {accuracy:.3f} (",
        "simulated",
        "refitted on all the folds",
        "mahalanobis score",
    ):
        assert fact in card


def test_the_card_marks_a_leaky_split_and_shows_markup_as_text(workspace):
    bundle = Predictor(export_of(workspace)).bundle.model_copy(update={"classes": ["<b>|", "![x](y)"]})
    few = bundle.experiment.train.model_copy(update={"max_originals": 2000})
    bundle = bundle.model_copy(update={"experiment": bundle.experiment.model_copy(update={"train": few})})
    summary = read_json(workspace.summary("evaluate", "safe-yolo")) | {"protocol": "leaky"}
    summary["warnings"] = ["never finds the class '<b>'"]
    card = model_card(
        ExportFacts(bundle, manifest.read(workspace.dataset("faces", "anonymize")), np.zeros(1), 0), Summary(**summary)
    )
    assert "LEAKY" in card and "at most 2,000 of the training samples" in card
    assert "mAP says little" in card
    assert r"**The model never finds the class '\<b\>'.**" in card
    assert r"\<b\>\|, \!\[x\](y)" in card


def test_the_packed_wheel_holds_files_of_every_kind_but_no_bytecode(tmp_path):
    _write_our_wheel(tmp_path, [])
    with ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        suffixes = {name.rpartition(".")[2] for name in wheel.namelist()}
    assert {"py", "html", "css", "onnx"} <= suffixes and "pyc" not in suffixes


def test_only_the_surrogate_basis_of_training_is_accepted(workspace, tmp_path, monkeypatch):
    md5 = "900150983cd24fb0d6963f7d28e17f72"  # of "abc", from RFC 1321
    bundle = Predictor(export_of(workspace)).bundle.model_copy(update={"basis_md5": md5})
    present, earlier = (
        tmp_path / "data/datasets/faces/anonymize/basis.npz",
        tmp_path / ".dvc/cache/files/md5/90" / md5[2:],
    )
    for path, text in {present: "xyz", earlier: "abc", tmp_path / "params.yaml": "", tmp_path / "dvc.yaml": ""}.items():
        write_text(path, text)
    monkeypatch.chdir(tmp_path)
    assert find_basis(bundle, None) == find_basis(bundle, earlier) == earlier
    with pytest.raises(BedsideError, match="basis that it was trained with"):
        find_basis(bundle, present)


def test_a_model_of_face_crops_is_given_the_upright_face_from_a_whole_photo():
    lying = np.ascontiguousarray(np.rot90(phantom_faces.draw(0, "neutral")))
    crop = cut_out(lying, locate_photo(lying, Locate()))
    landmarks = locate_crop(crop, Locate()).landmarks_xy
    assert abs(roll_degrees(landmarks)) < 8
    assert face_size(landmarks) > 0.7 * len(crop)


def test_a_model_of_face_crops_refuses_a_picture_without_a_face(workspace):
    predictor, face = Predictor(export_of(workspace)), phantom_faces.draw(0, "neutral")
    predictor.bundle = predictor.bundle.model_copy(update={"kind": "face-crops"})
    pictures = [cut_out(face, locate_photo(face, Locate())), np.zeros((48, 48, 3), np.uint8), face[:64, :64]]
    assert [predictor.predict_pixels(each).reason for each in pictures] == [None, "no face", "no face"]


def test_a_small_picture_of_two_people_is_not_taken_for_a_crop_of_the_nearer(workspace):
    predictor, face = Predictor(export_of(workspace)), phantom_faces.draw(0, "neutral")
    predictor.bundle = predictor.bundle.model_copy(update={"kind": "face-crops"})
    crop = cut_out(face, locate_photo(face, Locate()))
    near, far = (crop, 160, 80, 30), (crop, 76, 0, 176)
    assert predictor.predict_pixels(room(256, 256, near)).box == (0, 0, 256, 256)
    assert predictor.predict_pixels(room(256, 256, near, far)).reason == "several faces and no clear patient"


def test_someone_who_has_withdrawn_gets_no_label(workspace, photo, tmp_path):
    for name in ("b.png", "unlisted.png"):
        shutil.copy(photo, photo.with_name(name))
    write_text(photo.with_name("labels.csv"), "path,label,subject,consent\na.png,x,P1,yes\nb.png,x,P2,withdrawn\n")
    predict(export_of(workspace), photo.parent, "--csv", tmp_path / "out.csv")
    assert {name: (bool(row["label"]), row["reason"]) for name, row in read_key(tmp_path / "out.csv").items()} == {
        "a.png": (True, ""),
        "b.png": (False, "consent withdrawn"),
        "unlisted.png": (False, "consent not recorded"),
    }
    assert (tmp_path / "out.csv").stat().st_mode & 0o077 == 0


def test_a_register_beside_recordings_is_applied_and_is_no_recording(workspace, recording, tmp_path):
    (folder := tmp_path / "nights").mkdir()
    for name in ("P1_a.csv", "P2_a.csv"):
        shutil.copy(recording, folder / name)
    write_text(folder / "consent.csv", "subject,consent\nP1,yes\nP2,no\n")
    with pytest.raises(BedsideError, match="--subject-pattern"):
        predict(export_of(workspace, "posture-cnn"), folder)
    rows = predict(export_of(workspace, "posture-cnn"), folder, "--subject-pattern", r"(P\d)_")
    assert {(row["source"], row["reason"]) for row in rows} == {("P1_a.csv", ""), ("P2_a.csv", "consent refused")}


def test_packed_models_predict_in_a_fresh_environment_of_under_600_mb(
    workspace, photo, recording, tmp_path, monkeypatch
):
    def run(*command):
        bare = {"PATH": "/usr/bin:/bin", "HOME": str(tmp_path)}
        done = subprocess.run(command, cwd=tmp_path, env=bare, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout

    for name, value in closed_network_pip().items():
        monkeypatch.setenv(name, value)
    # The mat model comes first, so that it predicts without PyAV.
    inputs, programs = {"posture-cnn": recording, "safe-yolo": photo}, tmp_path / "fresh" / "bin"
    run(sys.executable, "-m", "venv", programs.parent)
    for name, path in inputs.items():
        CliRunner().invoke(app, ["pack", str(export_of(workspace, name)), str(tmp_path / name)], catch_exceptions=False)
        run(programs / "pip", "install", "--no-compile", "-r", tmp_path / name / "requirements.txt")
        rows = list(csv.DictReader(io.StringIO(run(programs / "bedside", "predict", tmp_path / name, path))))
        assert rows == predict(export_of(workspace, name), path)
    run(programs / "bedside", "timeline", tmp_path / "posture-cnn", recording, "night", "--rate", "1")
    assert not re.search("torch|dvc|mlflow|prefect|pandas", run(programs / "pip", "list"))
    assert sum(file.lstat().st_size for file in programs.parent.rglob("*")) < 600e6
    assert not (tmp_path / "posture-cnn" / "weights").exists()
    assert [wheel.parts[-3] for wheel in tmp_path.glob("*/wheels/av-*.whl")] == ["safe-yolo"]
    with pytest.raises(BedsideError, match="already holds something"):
        pack(export_of(workspace), photo.parent)
