import numpy as np
import pytest
import torch

from bedside.faces.picture import Picture
from bedside.models.posture_cnn.inputs import frame_channels, load_from, prepare
from bedside.models.posture_cnn.network import Network, mirror_partners, on_other_mats
from bedside.models.posture_cnn.settings import Options
from bedside.readers.layouts.pmd import POSTURES
from bedside.sources.phantoms.mats import record

FRAME = record(0, "left")[0]
STILL = {"jitter": 0, "mat_effects": 0, "cutout": 0, "widths": [4, 8]}


def batch(count):
    return torch.from_numpy(np.stack([prepare(Picture(FRAME), Options())] * count))


@pytest.mark.parametrize(
    ("classes", "partners"),
    [
        (["left", "right", "supine", "upright"], [1, 0, 2, 3]),
        (["02_left side", "03_right side", "left_fetal"], [1, 0, None]),
        (["左侧卧", "右侧卧", "仰卧"], [1, 0, 2]),
        (["1", "2", "3"], [None] * 3),
        (["links", "rechts"], [None] * 2),
    ],
)
def test_mirror_partners_come_from_the_names(classes, partners):
    assert mirror_partners(classes) == partners


def test_the_pairs_of_pmd_are_the_published_ones():
    partners = mirror_partners(list(POSTURES.values()))
    pairs = {(index + 1, partner + 1) for index, partner in enumerate(partners) if index < partner}
    assert pairs == {(2, 3), (4, 6), (5, 7), (11, 12), (13, 14)}


def test_a_mirrored_sample_gets_its_partners_label_and_one_without_a_partner_is_never_mirrored():
    torch.manual_seed(0)
    network = Network(Options(**STILL, label_smoothing=0), ["left", "left-fetal", "right"])
    inputs, targets, seen = batch(32), torch.arange(32) % 2, {}

    def note(module, given, outputs):
        outputs[0].retain_grad()
        seen.update(inputs=given[0][:, :3], logits=outputs[0])

    network.members[0].register_forward_hook(note)
    network.loss(inputs, targets).backward()
    mirrored = (seen["inputs"] == inputs.flip(3)).flatten(1).all(dim=1)
    taught = seen["logits"].grad.argmin(dim=1)
    found = set(zip(targets.tolist(), mirrored.tolist(), taught.tolist(), strict=True))
    assert found == {(0, False, 0), (0, True, 2), (1, False, 1)}


@pytest.mark.parametrize(("classes", "views"), [(["left", "right"], 2), (["left", "right", "left-fetal"], 1)])
def test_prediction_uses_the_mirror_only_when_every_class_has_its_partner(classes, views):
    network, calls = Network(Options(**STILL), classes).eval(), []
    network.members[0].register_forward_hook(lambda *call: calls.append(call))
    network(batch(1))
    assert len(calls) == views


@pytest.mark.parametrize("options", [{"members": 2}, {"pooling": "global"}])
@pytest.mark.parametrize("pixels", [FRAME, np.random.default_rng(0).integers(0, 255, (200, 200, 3), np.uint8)])
def test_the_head_given_to_the_council_reproduces_the_logits(options, pixels):
    torch.manual_seed(0)
    network = Network(Options(**options), ["left", "right", "supine"])
    inputs = torch.from_numpy(np.stack([prepare(Picture(each), Options()) for each in (pixels, pixels[::-1])]))
    assert network.loss(inputs, torch.tensor([0, 2])).isfinite()
    logits, features = (output.detach().numpy() for output in network.eval()(inputs))
    weight, bias = network.head()
    np.testing.assert_allclose(features @ weight.T + bias, logits, atol=1e-5)


def test_units_and_a_mat_stored_sideways_change_nothing():
    expected = prepare(Picture(FRAME), Options())
    np.testing.assert_allclose(prepare(Picture(np.rot90(FRAME, -1) / 75), Options()), expected, atol=1e-5)


def test_a_size_that_does_not_divide_into_regions_is_refused():
    with pytest.raises(ValueError, match=r"multiples of \[32, 16\]"):
        Options(size=(64, 27))


def test_another_mat_changes_how_a_frame_reads_but_not_where_the_body_is():
    torch.manual_seed(0)
    frames = torch.from_numpy(np.stack([frame_channels(record(subject, "left")[0], (64, 32)) for subject in range(32)]))
    changed = on_other_mats(frames, 0.5)
    differs = (changed != frames).flatten(1).any(dim=1)
    assert 8 < differs.sum() < 24
    assert load_from(changed[:, 0], torch).mean(dim=(1, 2)).tolist() == pytest.approx([1] * 32, abs=1e-3)
    assert all(np.corrcoef(a.ravel(), b.ravel())[0, 1] > 0.7 for a, b in zip(frames[:, 0], changed[:, 0], strict=True))
