"""The Face Research Lab London Set (DeBruine & Jones 2017): EXPRESSION_VIEW/SUBJECT_NN.jpg."""

from collections.abc import Iterator

from bedside.media import table
from bedside.media.tree import Tree
from bedside.readers.entry import Entry
from bedside.readers.files import named_like, strays
from bedside.readers.settings import Kind, Source
from bedside.readers.vocabulary import age_band

KIND: Kind = "photos"
_PHOTO = r"(neutral|smiling)_(?:left_|right_)?(front|3quarter|profile)/(\d{3})_\d\d\.jpe?g"
_SELF_REPORTS = r"london_faces_info\.csv"
_VIEWS = {"front": "front", "3quarter": "three-quarter", "profile": "profile"}


def recognises(tree: Tree) -> bool:
    return named_like(tree, _PHOTO)


def own_files(tree: Tree) -> list[str]:
    return tree.named(_SELF_REPORTS)


def entries(tree: Tree, source: Source) -> Iterator[Entry]:
    yield from strays(tree, _PHOTO)
    people = _self_reports(tree)
    for match in tree.matches(_PHOTO):
        label, view, subject = match[1], _VIEWS[match[2].lower()], match[3]
        if view in source.views:
            attributes = {"view": view, **people.get(subject, {})}
            yield Entry(match.string, label, subject, attributes=attributes, licence="CC BY 4.0", consent="research")


def _self_reports(tree: Tree) -> dict[str, dict[str, str]]:
    people = {}
    for file in own_files(tree):
        for row in table.rows(tree, file, {"face_id", "face_age", "face_gender", "face_eth"}.issubset):
            cells = row.cells
            told = {"age": age_band(cells["face_age"]), "gender": cells["face_gender"], "ethnicity": cells["face_eth"]}
            people[cells["face_id"].zfill(3)] = {key: value for key, value in told.items() if value not in ("", "NA")}
    return people
