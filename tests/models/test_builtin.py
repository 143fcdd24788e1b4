"""The model that ships in the package, the damage that it learned from, and probes on it or on other ONNX encoders."""

import subprocess
import sys
from zipfile import ZipFile

import cv2
import numpy as np
import onnx
import pytest
import torch
from PIL import Image

from bedside.core.errors import BedsideError
from bedside.export import pack
from bedside.export.bundle import read_bundle, write_bundle
from bedside.export.model import Model
from bedside.export.predictor import Predictor
from bedside.faces.alignment import aligned_face
from bedside.faces.picture import Picture
from bedside.faces.scene import MOUTH
from bedside.models import builtin
from bedside.models.conversion import write_onnx
from bedside.models.damage import covered, damaged, damaged_bytes
from bedside.models.experiment import Experiment
from bedside.models.pretrained import BUILTIN_FOLDER
from bedside.models.probe import fit, head, inputs
from bedside.models.probe.encoder_files import encoder_for
from bedside.models.probe.familiar import Familiar
from bedside.models.probe.settings import Options
from bedside.models.small_resnet.inputs import prepare
from bedside.pipeline.params import validate
from support.classifier import phantom_face
from support.privacy import real_data


def test_builtin_predicts_with_no_workspace_and_no_torch(tmp_path):
    Image.fromarray(phantom_face().pixels).save(tmp_path / "face.png")
    script = (
        "import sys, bedside; print(bedside.Predictor('builtin').predict('face.png')[0]['label']);"
        "assert not {'torch', 'onnx', 'pandas'} & set(sys.modules)"
    )
    said = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert said.strip() in ("negative", "neutral", "positive")


@pytest.mark.parametrize(("video", "last"), [("pain", "negative"), ("smile", "positive")])
def test_it_tells_pain_from_a_smile(video, last):
    rows = Predictor("builtin").predict(real_data(f"hard/pain-synthetic/{video}.mp4"))
    assert (rows[0]["label"], rows[-1]["label"]) == ("neutral", last)


def test_its_classes_are_sums_of_the_expressions_and_the_network_runs_once():
    face = phantom_face()
    builtin._reading.cache_clear()
    scores = Model("builtin").predict_face(face.pixels, face.scene).scores
    of = dict(zip(builtin.EXPRESSIONS, builtin.read_face(face).expressions, strict=True))
    positive, neutral, _ = (of.pop(name) for name in ("happiness", "neutral", "surprise"))
    sums = np.array([sum(of.values()), neutral, 3 * positive])
    assert [scores[name] for name in ("negative", "neutral", "positive")] == pytest.approx(sums / sums.sum(), abs=1e-3)
    assert builtin._reading.cache_info().misses == 1


def test_it_sees_a_sheet_over_the_mouth():
    face = phantom_face()
    pixels = face.pixels.copy()
    pixels[int(face.landmarks_xy[33, 1]) :] = 235
    assert builtin.read_face(face).covered < 0.2 and builtin.read_face(Picture(pixels, face.scene)).covered > 0.8


def test_a_photo_is_framed_as_the_training_crops_were():
    """FER2013's mean face has its eyes at 0.31 and 0.69 across and 0.375 down, and its mouth 0.79 down."""
    face = phantom_face()
    pixels = np.zeros_like(face.pixels)
    for part in (slice(36, 42), slice(42, 48), MOUTH):
        cv2.circle(pixels, face.landmarks_xy[part].mean(axis=0).astype(int).tolist(), 8, (255, 255, 255), -1)
    shown = prepare(Picture(pixels, face.scene)).squeeze()
    places = (cv2.connectedComponentsWithStats(np.uint8(shown > 60))[3][1:] + 0.5) / 48
    assert places[places[:, 0].argsort()] == pytest.approx(
        np.array([[0.31, 0.375], [0.5, 0.79], [0.69, 0.375]]), abs=0.04
    )


def test_a_pack_holds_it_and_it_is_small_and_names_no_machine(tmp_path):
    pack._write_our_wheel(tmp_path, [])
    with ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        files = [wheel.read(f"bedside/models/builtin_export/{file.name}") for file in BUILTIN_FOLDER.iterdir()]
    assert 2e6 < sum(map(len, files)) < 3.3e6
    assert not any(place in content for content in files for place in (b"/tmp/", b"/home/", b"site-packages"))


def test_damage_touches_its_share_of_the_faces_in_either_layout():
    torch.manual_seed(0)
    inputs = torch.randint(256, (100, 3, 32, 32), dtype=torch.uint8)
    for given in (inputs, inputs.permute(0, 2, 3, 1)):
        found = damaged_bytes(given, 0.5)
        assert found.shape == given.shape and 35 <= (found != given).flatten(1).any(1).sum() <= 50
    levels = damaged(inputs / 255, 1)
    assert levels.min() >= 0 and levels.max() <= 1.0001


def test_a_mouth_counts_as_hidden_only_where_its_pixels_are_gone():
    torch.manual_seed(0)
    images = torch.rand(200, 1, 48, 48)
    found, hidden = covered(images, 0.5)
    changed = (found != images)[..., 35:41, 17:31].float().mean((1, 2, 3))
    assert (hidden > 0.75).sum() > 50 and changed[hidden > 0.75].min() > 0.7
    assert (changed[hidden == 0] < 0.5).all() and (found != images)[hidden == 0].any()


@pytest.mark.parametrize("is_planar", [True, False])
def test_a_published_classifier_gives_what_its_last_layer_takes(tmp_path, is_planar):
    class Published(torch.nn.Sequential):
        def forward(self, pictures):
            return super().forward(pictures if is_planar else pictures.permute(0, 3, 1, 2))

    layers = torch.nn.AdaptiveAvgPool2d(1), torch.nn.Flatten(), torch.nn.Linear(3, 7), torch.nn.Softmax(1)
    example = np.zeros((1, 3, 40, 40) if is_planar else (1, 40, 40, 3), np.float32)
    write_onnx(Published(*layers), example, ["scores"], tmp_path / "theirs.onnx")
    features = encoder_for(Options(encoder=str(tmp_path / "theirs.onnx"), levels="0-1"))(phantom_face())
    assert features == pytest.approx(aligned_face(phantom_face(), 40).pixels.mean(axis=(0, 1)) / 255, abs=1e-4)


def test_a_probe_counts_the_encoders_parameters_as_its_own():
    assert encoder_for(Options()).parameters == pytest.approx(1_540_000, rel=0.01)


@pytest.mark.parametrize(("encoder", "copy"), [("builtin", "encoder.onnx"), ("none", "builtin-encoder.onnx")])
def test_an_export_reads_expressions_with_its_own_copy_of_builtin(tmp_path, encoder, copy):
    """With no weights in its last layer, another release's `builtin` finds all eight equally likely."""
    probe, face = Experiment(dataset="d", model="probe", options={"encoder": encoder}), phantom_face()
    row = inputs.prepare(face, probe.options)
    silent = head.LinearHead(np.zeros((3, 3, len(row)), np.float32), np.zeros((3, 3), np.float32))
    fit._save_head(tmp_path, silent, probe.options)
    fit.export_head(tmp_path, probe, row[None], tmp_path)
    Familiar(ceiling=[1 / 8] * 8, limit=0.1).save(tmp_path)

    def exported():
        write_bundle(tmp_path, read_bundle(BUILTIN_FOLDER).model_copy(update={"experiment": probe}))
        return Model(tmp_path)

    assert exported().predict_picture(face).label == "unknown"
    model = onnx.load(tmp_path / copy)
    for weight in model.graph.initializer:
        if ".classifier." in weight.name:
            weight.CopyFrom(onnx.numpy_helper.from_array(np.zeros(weight.dims, np.float32), weight.name))
    onnx.save(model, tmp_path / copy)
    retrained = exported()
    assert retrained.predict_picture(face).label == "negative"
    on_a_scale = inputs.prepare(face, Options(), builtin=retrained._builtin, ordered=True)
    assert on_a_scale[-8:] == pytest.approx([1 / 8] * 8)
    (tmp_path / "builtin-encoder.onnx").unlink(missing_ok=True)  # As in an earlier export.
    assert exported().predict_picture(face).label == ("negative" if encoder == "builtin" else "unknown")


def test_an_encoder_that_is_missing_or_no_model_is_named(tmp_path):
    (tmp_path / "half.onnx").write_text("half a download")
    for name, message in {"half.onnx": "damaged", "absent.onnx": "not found"}.items():
        with pytest.raises(BedsideError, match=message):
            encoder_for(Options(encoder=str(tmp_path / name)))


def test_an_experiments_name_is_an_encoder_before_it_is_a_timm_model():
    def encoder(name):
        experiments = {
            "general": {"dataset": "d", "model": "eau-cnn"},
            "resnet18": {"dataset": "d", "model": "probe", "options": {"encoder": name}},
        }
        params = validate({"sources": {"s": {}}, "datasets": {"d": {"sources": ["s"]}}, "experiments": experiments})
        return (options := params.experiments["resnet18"].options).pretrained, options.published_name

    assert (encoder("general"), encoder("resnet18")) == (("general", None), (None, "timm/resnet18"))


def test_a_face_between_two_classes_is_familiar_and_another_expression_is_not():
    rng, targets = np.random.default_rng(0), np.arange(41) % 2
    targets[-1] = 2  # One person's class is not learned.
    expressions = 0.8 * np.eye(8)[np.array([5, 4, 0])[targets]] + 0.2 * rng.dirichlet(np.ones(8), 41)
    familiar = Familiar.fit(expressions, targets, np.arange(41) // 2, np.empty((0, 8)))
    happy, neutral, angry = np.eye(8)[[4, 5, 0]]
    assert familiar.is_unknown(np.array([happy, (happy + neutral) / 2, angry])).tolist() == [False, False, True]
    wary = Familiar.fit(expressions, targets, np.arange(41) // 2, np.array([angry] * 5))
    assert wary.limit > 0.8 > familiar.limit


def test_many_samples_get_the_exact_ridge_at_a_fraction_of_its_size(monkeypatch):
    rng, targets = np.random.default_rng(0), np.arange(900) % 2
    values = ((rng.normal(size=(900, 30)) + targets[:, None]) @ rng.normal(size=(30, 400))).astype(np.float32)
    values += rng.normal(size=values.shape)
    truth = np.eye(2, dtype=np.float32)[targets]
    assert head._basis(values, truth).shape == (400, 80)
    quick = head._ridge_path(values, truth, np.ones(900, np.float32))[0][-3]
    monkeypatch.setattr(head, "_MOST_EXACT", 400)
    exact = head._ridge_path(values, truth, np.ones(900, np.float32))[0][-3]
    assert np.linalg.norm(quick - exact) < 0.02 * np.linalg.norm(exact)
