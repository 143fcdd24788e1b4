import pytest

from bedside.readers.postures import matching_classes, mirrored_name, position_of

NAMES = {
    "supine": ["Supine", "01_back", "OnBack", "face-up", "left knee up, supine", "仰卧"],
    "prone": ["PRONE", "on stomach", "FaceDown", "俯卧"],
    "left": ["Left side", "LeftLateral", "L", "left30", "left, pillow behind back", "左侧卧"],
    "right": ["right_fetal", "sideR", "lying on the right"],
    None: ["upright", "background", "roll", "sitting", "lateral", "2"],
}


@pytest.mark.parametrize("position", NAMES)
def test_a_position_is_known_however_it_is_typed(position):
    assert {name: position_of(name) for name in NAMES[position]} == dict.fromkeys(NAMES[position], position)


def test_only_sides_change_in_a_mirror():
    assert list(map(mirrored_name, ["LeftSide", "r 30", "upright", "back"])) == ["rightside", "l 30", "upright", "back"]


def test_a_label_matches_only_where_one_class_can_be_meant():
    classes = ["on back", "left 30", "left 60", "right side", "sitting"]
    assert matching_classes(["supine-star", "left", "right-fetal", "prone"], classes) == {
        "supine-star": "on back",
        "right-fetal": "right side",
    }
