import pytest

from bedside.core.errors import suggest


@pytest.mark.parametrize(
    ("name", "valid", "sentence"),
    [
        ("timm/resnet18", ["posture-cnn", "probe"], "Valid: posture-cnn, probe."),
        ("resnet18", ["s", "b0"], "Valid: b0, s."),
        ("vak", ["test", "val"], "Did you mean 'val'? Valid: test, val."),
        ("icu", ["ICU", "icu-2"], "Did you mean 'ICU'? Valid: ICU, icu-2."),
        ("mAP5", ["f1", "mAP50"], "Did you mean 'mAP50'? Valid: f1, mAP50."),
    ],
)
def test_only_a_near_name_is_suggested(name, valid, sentence):
    assert suggest(name, valid) == sentence
