import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import timm
import torch
from safetensors.torch import save_file
from scipy.special import softmax
from sklearn.model_selection import GroupKFold

from bedside.core import manifest
from bedside.core.errors import BedsideError
from bedside.core.files import read_json
from bedside.export.predictor import Predictor
from bedside.faces.alignment import aligned_face
from bedside.faces.picture import Picture
from bedside.faces.scene import Scene, mirrored
from bedside.models import builtin
from bedside.models.pretrained import BUILTIN_FOLDER
from bedside.models.probe import measuring
from bedside.models.probe.cross_fitting import held_out_predictions
from bedside.models.probe.encoder import Encoder
from bedside.models.probe.encoder_files import encoder_file, encoder_for
from bedside.models.probe.familiar import Familiar
from bedside.models.probe.head import fit_head, folds_by_person
from bedside.models.probe.inputs import DOUBTFUL, GEOMETRY, MISSING, TRUSTED, prepare
from bedside.models.probe.onnx_encoder import OnnxEncoder, pixel_row
from bedside.models.probe.settings import Options
from bedside.pipeline.params import validate
from bedside.pipeline.stamps import all_stamps
from bedside.review.session import Contents, Session
from bedside.sources.originals import Original
from bedside.training import quantization
from bedside.training.fit import fit as fit_network
from bedside.training.folds import train
from bedside.training.lineage import ancestors_of
from bedside.training.prediction import predict
from bedside.training.record import Record
from support.classifier import CLASSES, job, phantom_face
from support.classifier import experiment as experiment_of
from support.privacy import Ward
from support.ward import measurements_in

ENCODER = "test_resnet.r160_in1k"
PEOPLE = 8


def shelve(folder, name, seed=0):
    """Random weights, where a user would put downloaded ones."""
    torch.manual_seed(seed)
    (folder / name).mkdir(parents=True, exist_ok=True)
    save_file(timm.create_model(name).state_dict(), folder / name / "model.safetensors")


class ProbedWard(Ward):
    options = {"encoder": ENCODER, "image_size": 64}  # noqa: RUF012

    @property
    def given(self):
        probe = {"dataset": "ward", "model": "probe", "options": self.options}
        return super().given | {"experiments": {"ward": probe | {"evaluate": {"ward_photos": 0}}}}

    @property
    def experiment(self):
        return self.params.experiment(self.workspace, "ward")

    def train(self):
        train(self.experiment, "any", lambda *_: None)
        return self

    def memo(self):
        (path,) = self.workspace.private.glob("memos/measure/*.sqlite")
        return path, measurements_in(self.workspace)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("probe")
    shelve(folder / "shelf", ENCODER)
    settings = {"anonymize": {"size": 128}, "augment": {"factor": 2}, "split": {"folds": 3}}
    ward = ProbedWard(folder, PEOPLE, {"locate": {"profiles": "never"}}, **settings)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BEDSIDE_MODELS", str(folder / "shelf"))
        ward.run("collect", "locate", "join", "split", "anonymize", "augment", "filter")
        return ward.train().run("evaluate", "export")


@pytest.fixture
def ward(built, monkeypatch):
    monkeypatch.setenv("BEDSIDE_MODELS", str(built.photos.parent / "shelf"))
    return built


def test_a_review_ranks_labels_with_what_training_has_measured(ward, monkeypatch):
    params, measured = ward.params, measurements_in(ward.workspace)
    contents = Contents(params.sources, {"ward": ward.stored_dataset}, {}, {"ward": params.probe_of("ward")})
    monkeypatch.delattr(Original, "load")
    (ranking := Session(ward.workspace, lambda: contents).ranking("dataset/ward")).join()
    assert ranking.problem is None and ENCODER in ranking.basis
    assert np.mean([opinion.of_label > 0.5 for opinion in ranking.suspects.values()]) > 0.8
    assert measurements_in(ward.workspace) == measured


def test_the_export_says_of_an_original_what_was_evaluated(ward):
    experiment, record = ward.experiment, ward.experiment.record()
    samples = experiment.samples(manifest.kept(experiment.dataset.manifest("filter")))
    assert samples.rows["parent"].isna().all()
    expected = predict(experiment.folder("train") / record.exported, experiment.settings, record.classes, samples)
    assert np.mean(expected.scores.argmax(axis=1) == samples.targets(record.classes)) > 0.9
    unremembered = predict(
        experiment.folder("train") / record.exported, experiment.settings, record.classes, [*samples]
    )
    assert unremembered.scores == pytest.approx(expected.scores, abs=1e-3)
    predictor = Predictor(experiment.folder("export"))
    for index in range(2):
        found = predictor.predict_pixels(samples.load(index).pixels)
        assert list(found.scores.values()) == pytest.approx(expected.scores[index], abs=2e-3)
    assert predictor.bundle.anonymize.method == "none"
    assert "measures the untouched face" in (experiment.folder("export") / "MODEL_CARD.md").read_text()
    accuracy = read_json(ward.workspace.summary("evaluate", "ward"))["views"]["main"]["accuracy"]["value"]
    assert accuracy == pd.read_parquet(experiment.folder("evaluate") / "predictions.parquet")["right"].mean() > 0.6


def test_it_predicts_without_torch_or_the_encoders_file(ward):
    script = (
        "import sys, bedside; assert bedside.Predictor(sys.argv[1]).predict(sys.argv[2])[0]['label'];"
        "from bedside.models.probe.encoder_files import encoder_weights;"
        "assert not {'torch', 'timm', 'scipy', 'pandas'} & set(sys.modules)"
    )
    arguments = [ward.experiment.folder("export"), next(ward.photos.rglob("*.jpg"))]
    subprocess.run([sys.executable, "-c", script, *arguments], env={}, check=True)


def test_measurements_stay_in_an_owner_only_memo_and_no_face_is_drawn(ward):
    path, measured = ward.memo()
    assert len(measured) == 2 * PEOPLE
    assert path.stat().st_mode & 0o077 == 0
    marks = [part for value in measured.values() for part in (value[64:128], value[4 * GEOMETRY :])]
    files = [file for file in ward.workspace.root.rglob("*") if file.is_file() and file != path]
    assert [file.name for file in files if any(map(file.read_bytes().__contains__, marks))] == []
    of_model = [file for file in files if "experiments" in file.parts or "checkpoints" in file.parts]
    assert {file.suffix for file in of_model} == {".json", ".safetensors", ".parquet", ".onnx", ".md"}


def test_a_photo_is_measured_once_and_dropped_when_it_leaves_the_dataset(ward, tmp_path, monkeypatch):
    copy = ProbedWard(tmp_path, 0, ward.source, **ward.dataset)
    shutil.copytree(ward.workspace.root, copy.workspace.root, dirs_exist_ok=True)
    monkeypatch.setattr(measuring, "prepare", None)
    table = copy.stored_dataset.manifest("split")
    gone = table["subject"] == table["subject"][0]
    manifest.write(copy.stored_dataset.folder("split"), table.assign(reason=table["reason"].mask(gone, "no consent")))
    filtered = copy.stored_dataset.manifest("filter")
    manifest.write(copy.stored_dataset.folder("filter"), filtered[filtered["subject"] != table["subject"][0]])
    before = copy.memo()[1]
    path, after = copy.train().run("evaluate").memo()
    assert {key.partition(":")[0] for key in before.keys() - after.keys()} == set(table["content_hash"][gone])
    assert not any(before[key][64:128] in path.read_bytes() for key in before.keys() - after.keys())


def test_other_encoder_weights_retrain_it_and_are_never_used_with_the_old_head(ward, tmp_path, monkeypatch):
    experiment, before = ward.experiment, all_stamps(ward.workspace, ward.params)
    shelve(tmp_path, ENCODER, seed=1)
    monkeypatch.setenv("BEDSIDE_MODELS", str(tmp_path))
    after = all_stamps(ward.workspace, ward.params)
    assert {name for name in before if before[name] != after[name]} == {"train/ward", "evaluate/ward", "export/ward"}
    with pytest.raises(BedsideError, match="not those that this probe was trained with"):
        predict(experiment.folder("train") / "fold-0", experiment.settings, [], [phantom_face()])
    (tmp_path / ENCODER / "model.safetensors").write_text("half a download")
    with pytest.raises(BedsideError, match="damaged"):
        encoder_for(experiment.settings.options)


def test_an_int8_copy_needs_no_picture_to_calibrate_on(ward, tmp_path, monkeypatch):
    monkeypatch.setattr(quantization, "write_int8", None)
    trial = quantization.try_int8(ward.experiment, tmp_path)
    assert trial.right_in_int8.tolist() == trial.right_in_fp32.tolist()
    assert "samples that it was trained on" in (tmp_path / "MODEL_CARD.md").read_text()
    assert (tmp_path / "encoder.onnx").stat().st_size < len(encoder_for(ward.experiment.settings.options).content)


def test_held_out_predictions_find_a_signal_only_where_there_is_one(ward):
    samples = ward.experiment.samples(ward.stored())
    pictures, labels, people = list(samples), samples.rows["label"].tolist(), samples.rows["subject"].tolist()
    options = Options(encoder="none")
    assert np.mean(np.array(held_out_predictions(pictures, labels, people, options)) == labels) > 0.8
    blank = [phantom_face()] * len(labels)
    assert np.mean(np.array(held_out_predictions(blank, labels, people, options)) == labels) <= 0.65


def test_a_transformer_exports_and_reads_a_mirror_image_alike(tmp_path, monkeypatch):
    shelve(tmp_path, "test_vit.r160_in1k")
    monkeypatch.setenv("BEDSIDE_MODELS", str(tmp_path))
    options = Options(encoder="timm/test_vit.r160_in1k", image_size=96, colour=False)
    monkeypatch.chdir(tmp_path)
    face = phantom_face()
    flipped = replace(face.scene, landmarks_xy=mirrored(face.landmarks_xy, face.pixels.shape[1]))
    direct, reflected = (prepare(each, options) for each in (face, Picture(face.pixels[:, ::-1].copy(), flipped)))
    assert direct[:GEOMETRY] == pytest.approx(reflected[:GEOMETRY], abs=1e-4)
    assert np.linalg.norm(direct - reflected) < 0.03 * np.linalg.norm(direct[GEOMETRY:])
    in_pytorch = Encoder(encoder_file(options), options)(torch.tensor(pixel_row(options, face))[None].float())
    assert direct[GEOMETRY:] == pytest.approx(in_pytorch[0].numpy(), abs=1e-3)


def test_an_earlier_export_with_the_encoder_inside_its_network_gets_the_pixels(tmp_path):
    options, face = Options(encoder="dinov2-small"), phantom_face()
    row = prepare(face, options, OnnxEncoder.of_export(tmp_path, options))
    assert np.array_equal(row[GEOMETRY:].reshape(3, 112, 112), aligned_face(face, 112).pixels.transpose(2, 0, 1))


@pytest.mark.parametrize("encoder", ["builtin", "none"])
@pytest.mark.parametrize("mirror", [True, False])
def test_a_reading_that_probes_share_gives_each_the_input_of_its_export(encoder, mirror):
    options, face = Options(encoder=encoder, mirror=mirror, colour=False), phantom_face()
    assert measuring.memo_settings(options) == measuring.memo_settings(Options())
    inputs, _ = measuring.parts_of(options, measuring.readings(options, [face]))
    assert np.array_equal(inputs[0], prepare(face, options))


@pytest.mark.parametrize("count", [2, 5, 23])
def test_folds_are_scikit_learns(count):
    people = np.random.default_rng(0).permutation(np.arange(3 * count) % count).astype(str)
    theirs = GroupKFold(min(5, count), shuffle=True, random_state=7).split(people, groups=people)
    folds = folds_by_person(people, 7)
    assert [set(folds[held_out]) for _, held_out in theirs] == [{fold} for fold in range(min(5, count))]


def test_the_input_says_how_far_the_landmarks_can_be_trusted():
    face = phantom_face()
    scenes = [face.scene, replace(face.scene, trusted=False), Scene(face.box_xyxy), Scene(None, np.ones((68, 2)))]
    rows = np.stack([prepare(Picture(face.pixels, scene), Options()) for scene in scenes])
    assert rows[:, :3].argmax(axis=1).tolist() == [TRUSTED, DOUBTFUL, MISSING, MISSING]
    assert np.isfinite(rows).all()


def simulated(counts, seed, apart=1.5, state=TRUSTED):
    """Each class is shifted along an axis of its own, once among the landmarks and once among the features."""
    targets = np.repeat(np.arange(len(counts)), counts)
    rng, rows = np.random.default_rng(seed), np.zeros((len(targets), GEOMETRY + 10), np.float32)
    rows[:, state] = 1
    for start in (3, GEOMETRY):
        rows[:, start : start + 10] = rng.normal(size=(len(targets), 10)) + apart * np.eye(10)[targets]
    return rows, targets


def head_for(rows, targets, balance=0.5, people=None):
    return fit_head(rows, targets, np.arange(len(rows)) if people is None else people, targets.max() + 1, balance, 0)


def test_scores_are_calibrated():
    rows, targets = simulated([1000] * 3, 1, apart=1)
    scores = softmax(head_for(*simulated([70] * 3, 0, apart=1)).logits(rows), axis=1)
    assert scores.max(axis=1).mean() == pytest.approx(np.mean(scores.argmax(axis=1) == targets), abs=0.06)


def test_balance_finds_a_rare_class():
    wards, (rows, _) = [simulated([150, 8], seed, apart=1) for seed in range(8)], simulated([0, 500], 8, apart=1)
    ignored, found = (
        np.mean([head_for(*ward, balance).logits(rows).argmax(axis=1) for ward in wards]) for balance in (0, 1)
    )
    assert found > max(0.65, ignored + 0.2)


def test_labels_that_only_memorizing_people_could_give_get_no_confidence():
    rng, (rows, _) = np.random.default_rng(0), simulated([40], 0)
    people = np.repeat(np.arange(40), 4)
    head = head_for(rows[people], rng.permutation(40)[people] % 2, people=people)
    assert softmax(head.logits(simulated([200], 1)[0]), axis=1).max(axis=1).mean() < 0.65


@pytest.mark.parametrize("state", [DOUBTFUL, MISSING])
def test_landmarks_of_a_kind_that_training_never_saw_are_ignored(state):
    head, (rows, targets) = head_for(*simulated([60, 60], 0)), simulated([200, 200], 1, state=state)
    rows[:, 3:13] = rows[::-1, 3:13]
    assert np.mean(head.logits(rows).argmax(axis=1) == targets) > 0.78


def test_trusted_landmarks_that_went_astray_do_not_outvote_the_encoder():
    head, (rows, targets) = head_for(*simulated([60, 60], 0, apart=2)), simulated([500, 500], 1, apart=2)
    rows[:, 3:13] = rows[::-1, 3:13]
    assert np.mean(head.logits(rows).argmax(axis=1) == targets) > 0.6


@pytest.mark.parametrize(("width", "least_score"), [(GEOMETRY, 0.9), (GEOMETRY + 10, 0.7)])
def test_classes_that_only_the_landmarks_show_are_still_learned(width, least_score):
    (training, labels), (rows, targets) = (simulated([30, 30], seed, apart=3) for seed in (0, 1))
    training[:, GEOMETRY:] = np.random.default_rng(0).permutation(training[:, GEOMETRY:])
    scores = softmax(head_for(training[:, :width], labels).logits(rows[:, :width]), axis=1)
    assert np.mean(scores.argmax(axis=1) == targets) > 0.9 and scores.max(axis=1).mean() > least_score


def test_a_class_of_one_person_leaves_no_trace_in_the_weights():
    rows, targets = simulated([20, 20, 1], 0)
    head = head_for(rows, targets)
    assert np.array_equal(head.weight[:, :2], head_for(rows[:-1], targets[:-1]).weight)
    assert not head.weight[:, 2].any()
    assert head.logits(rows).argmax(axis=1).max() == 1
    with pytest.raises(BedsideError, match="at least two training people"):
        head_for(rows[19:], targets[19:])


@pytest.mark.parametrize(
    ("typed", "name"),
    [("None", None), (None, None), ("DINOv2-small", "facebook/dinov2-small"), ("resnet18", "timm/resnet18")],
)
def test_encoder_names_as_they_are_typed(typed, name):
    assert Options(encoder=typed).published_name == name


@pytest.mark.parametrize(
    ("source", "keys", "message"),
    [
        ({}, {"open_set": {}}, "no open-set scorer"),
        ({}, {"train": {"damage": 0.5}}, "whole faces"),
        ({}, {"options": {"encoder": "google/vit"}}, "unknown encoder"),
        ({"kind": "face-crops", "locate": {"landmarks": False}}, {"options": {"encoder": "none"}}, "landmarks alone"),
    ],
)
def test_what_cannot_work_is_refused_with_the_params(source, keys, message):
    experiments = {"e": {"dataset": "d", "model": "probe", **keys}}
    with pytest.raises(BedsideError, match=message):
        validate({"sources": {"s": source}, "datasets": {"d": {"sources": ["s"]}}, "experiments": experiments})


def probed_again(ward, folder, encoder):
    """A copy of the workspace, with its probe trained on that encoder and exported."""
    copy = ProbedWard(folder, 0, ward.source, **ward.dataset)
    shutil.copytree(ward.workspace.root, copy.workspace.root, dirs_exist_ok=True)
    copy.options = {"encoder": str(encoder)}
    return copy.train().run("evaluate", "export").experiment


def test_on_builtin_it_runs_that_network_once_and_refuses_what_it_never_learned(ward, tmp_path):
    experiment, face = probed_again(ward, tmp_path, "builtin"), phantom_face()
    folder = experiment.folder("export")
    assert (folder / "encoder.onnx").read_bytes() == (BUILTIN_FOLDER / "model.onnx").read_bytes()
    assert sum(file.stat().st_size for file in experiment.folder("train").rglob("*")) < 300_000
    builtin._reading.cache_clear()
    assert Predictor(folder).predict_face(face.pixels, face.scene).label == "positive"
    assert builtin._reading.cache_info().misses == 1
    (predictor := Predictor(folder))._familiar = sad = Familiar(ceiling=np.eye(8)[6].tolist(), limit=0.5)
    sad.save(trained := experiment.folder("train") / "refit")
    assert predictor.predict_face(face.pixels, face.scene).label == "unknown"
    assert predict(trained, experiment.settings, experiment.record().classes, [face]).unknown.tolist() == [True]


def test_an_earlier_training_is_its_encoder_and_its_ancestor(ward, tmp_path):
    earlier = job(tmp_path / "earlier", settings := experiment_of("small-resnet", {"width": 8}, epochs=1))
    earlier = replace(earlier, out=tmp_path / "train" / "model")
    fits = {"model": fit_network(earlier)}
    Record(fingerprint="theirs", experiment=settings.for_training(), classes=CLASSES, fits=fits).write(
        tmp_path / "train"
    )
    experiment, face = probed_again(ward, tmp_path / "ours", tmp_path / "train"), phantom_face()
    theirs = predict(earlier.out, settings, CLASSES, [face]).embeddings[0]
    assert prepare(face, experiment.settings.options)[GEOMETRY:] == pytest.approx(theirs, abs=1e-3)
    assert ancestors_of(experiment.folder("train")) == ["theirs"]
    expected = predict(experiment.folder("train") / "refit", experiment.settings, experiment.record().classes, [face])
    shutil.rmtree(tmp_path / "train")
    found = Predictor(experiment.folder("export")).predict_picture(face)
    assert list(found.scores.values()) == pytest.approx(expected.scores[0], abs=1e-3)
