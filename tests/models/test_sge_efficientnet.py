import math
import shutil

import numpy as np
import pytest
import timm
import torch
from pydantic import ValidationError
from safetensors.torch import save_file

from bedside.core.errors import BedsideError
from bedside.models.sge_efficientnet.blocks import QuadrantResidual, SpatialGroupEnhance
from bedside.models.sge_efficientnet.network import Network, combo_loss, kl_loss
from bedside.models.sge_efficientnet.settings import Options
from bedside.training.fit import fit
from bedside.training.prediction import predict
from support.classifier import CLASSES, experiment, job

OFF = {"idp": False, "pdwres": False, "sge": False}
SEVEN = list("abcdefg")


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def tiny(**options):
    return Network(Options(backbone="tiny", **{"image_size": 48} | options), CLASSES)


def faces(side=48):
    return torch.randint(256, (2, side, side, 3), dtype=torch.uint8)


def test_sge_matches_its_definition_written_as_loops():
    block, features = SpatialGroupEnhance(96), torch.randn(2, 96, 3, 4)
    assert len(block.scale) == 32
    torch.nn.init.normal_(block.scale)
    torch.nn.init.normal_(block.shift)
    expected = features.numpy().copy()
    for sample in expected:
        for group, (scale, shift) in enumerate(zip(block.scale.tolist(), block.shift.tolist(), strict=True)):
            channels = sample[3 * group : 3 * group + 3]
            likeness = np.einsum("chw,c->hw", channels, channels.mean(axis=(1, 2)))
            standardized = (likeness - likeness.mean()) / math.sqrt(likeness.var() + 1e-5)
            channels /= 1 + np.exp(-(scale * standardized + shift))
    assert block(features).detach().numpy() == pytest.approx(expected, abs=1e-4)


def test_combo_and_kl_match_values_worked_by_hand():
    logits, truth = torch.tensor([[0.7, 0.2, 0.1], [0.5, 0.25, 0.25]]).log(), torch.eye(3)[[0, 1]]
    missed, false_alarms = -math.log(0.7 * 0.25), -math.log(0.8 * 0.9 * 0.5 * 0.75)
    cross_entropy = (0.6 * missed + 0.4 * false_alarms) / 6
    dice = (2 * (0.7 + 0.25) + 1) / (2 + 2 + 1)
    assert combo_loss(logits, truth, 0.3, 0.6).item() == pytest.approx(0.3 * cross_entropy + 0.7 * (1 - dice))
    assert kl_loss(logits, truth).item() == pytest.approx(missed / 2)


def test_combo_survives_a_confident_mistake():
    logits = torch.tensor([[200.0, -200.0]], requires_grad=True)
    combo_loss(logits, torch.tensor([[0.0, 1.0]]), 0.5, 0.6).backward()
    assert logits.grad[0, 0] > 0 > logits.grad[0, 1]


def test_parameter_counts():
    def count(**options):
        with torch.device("meta"):
            return sum(parameter.numel() for parameter in Network(Options(**options), SEVEN).parameters())

    baseline = count(**OFF)
    # timm lists 21,458,488 with a thousand classes.
    assert baseline == 21_458_488 - 1281 * (1000 - 7)
    assert count(**OFF | {"idp": True}) - baseline == 1280 * (9 + 2)
    assert count(**OFF | {"pdwres": True}) - baseline == 4 * 2 * 24 * (9 + 2) + 24
    assert 0.15 < 1 - count() / baseline < 0.20


@pytest.mark.parametrize("size", [(8, 8), (9, 7)])
def test_each_quadrant_is_filtered_alone(size):
    block, features = QuadrantResidual(4, 4).eval(), torch.randn(1, 4, *size)
    assert not block(features).any()
    torch.nn.init.ones_(block.gain)
    changed, (rows, columns) = features.clone(), (math.ceil(side / 2) for side in size)
    changed[..., :rows, columns:] += 1
    differs = (block(changed) != block(features)).any(dim=1)[0]
    assert differs.shape == size
    assert differs.sum() == differs[:rows, columns:].sum() > 0


@pytest.mark.parametrize("idp", [False, True])
@pytest.mark.parametrize("pdwres", [False, True])
@pytest.mark.parametrize("sge", [False, True])
def test_every_combination_of_switches_learns_at_an_odd_size(idp, pdwres, sge):
    network = tiny(idp=idp, pdwres=pdwres, sge=sge, image_size=70, loss="combo")
    network.loss(faces(70), torch.tensor([0, 1])).backward()
    gradients = {name: parameter.grad for name, parameter in network.named_parameters()}
    assert all(gradient.isfinite().all() for gradient in gradients.values())
    for switch, name in [(idp, "idp.0.weight"), (pdwres, "pdwres.gain"), (sge, "backbone.blocks.3.0.se.scale")]:
        assert gradients[name].any() if switch else name not in gradients


def test_mirror_averaging_gives_a_face_and_its_mirror_one_answer():
    network, shown = tiny(mirror_average=True), faces()
    logits, features = network(shown)
    assert torch.allclose(logits, network(shown.flip(2))[0], atol=1e-5)
    weight, bias = network.head()
    assert features.detach().numpy() @ weight.T + bias == pytest.approx(logits.detach().numpy(), abs=1e-5)


def test_images_grow_and_early_stages_freeze_on_schedule():
    network, seen = tiny(first_image_size=32, image_size=64, early_stages_learn_until=0.5), []
    stem = network.backbone.conv_stem
    stem.register_forward_pre_hook(lambda layer, given: seen.append((given[0].shape[3], layer.weight.requires_grad)))
    for epoch in range(1, 7):
        network.start_epoch(epoch / 6)
        network.loss(faces(64), torch.tensor([0, 1]))
    assert seen == [(32, True), (32, True), (48, True), (48, False), (64, False), (64, False)]


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    """A B0 saved as timm publishes it. Its SE gates differ by channel and ignore the image."""
    torch.manual_seed(0)
    model, folder = timm.create_model("tf_efficientnetv2_b0", pad_type=""), tmp_path_factory.mktemp("b0")
    for name, parameter in model.named_parameters():
        if ".se.conv_expand" in name:
            torch.nn.init.normal_(parameter, std=float(name.endswith("bias")))
    save_file(model.state_dict(), folder / "model.safetensors")
    return model.eval(), folder


def test_pdwres_and_sge_start_without_disturbing_pretrained_features(stock):
    model, folder = stock
    network, shown = Network(Options(backbone="b0", pretrained=str(folder), idp=False), CLASSES).eval(), faces(64)
    network.start_fit()
    mean, spread = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])
    expected = model.forward_features(((shown / 255 - mean) / spread).permute(0, 3, 1, 2)).mean((2, 3))
    assert (network(shown)[1] - expected).norm() < 1e-3 * expected.norm()


def test_weights_are_found_in_bedside_models_and_needed_only_to_fit(stock, tmp_path, monkeypatch):
    shutil.copytree(stock[1], tmp_path / "shelf/some_b0")
    monkeypatch.setenv("BEDSIDE_MODELS", str(tmp_path / "shelf"))
    monkeypatch.setattr("huggingface_hub.hf_hub_download", None)
    work = job(tmp_path, experiment(options={"backbone": "b0", "pretrained": "timm/some_b0"}, epochs=1))
    fit(work)
    shutil.rmtree(tmp_path / "shelf")
    assert predict(work.out, work.experiment, CLASSES, work.val).scores.shape == (4, 2)


def test_wrong_weights_are_explained(stock, tmp_path, monkeypatch):
    def offline(*_):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    (tmp_path / "model.safetensors").write_text("<html>Please sign in</html>")
    for size, pretrained, message in [
        ("b1", stock[1], "Use timm/tf_efficientnetv2_b1"),
        ("b0", tmp_path, "does not hold the weights"),
        ("b0", "weights/mistyped", "neither a folder"),
        ("b0", "timm/some_b0", "under BEDSIDE_MODELS"),
    ]:
        with pytest.raises(BedsideError, match=message):
            Network(Options(backbone=size, pretrained=str(pretrained)), CLASSES).start_fit()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"first_image_size": 256}, "larger than image_size"),
        ({"backbone": "tiny", "pretrained": "timm/x"}, "no pretrained"),
    ],
)
def test_options_that_disagree_are_refused(options, message):
    with pytest.raises(ValidationError, match=message):
        Options(**options)
