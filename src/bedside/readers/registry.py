"""The names that `format:` accepts, in the order in which they are tried on an unknown layout."""

from importlib import import_module
from typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    from bedside.readers.entry import Reader

READERS = {
    "web": "bedside.readers.layouts.web",
    "pmd": "bedside.readers.layouts.pmd",
    "hlppdat": "bedside.readers.layouts.hlppdat",
    "raf-db": "bedside.readers.layouts.raf_db",
    "affectnet": "bedside.readers.layouts.affectnet",
    "fer2013": "bedside.readers.layouts.fer2013",
    "ferplus": "bedside.readers.layouts.ferplus",
    "roboflow": "bedside.readers.layouts.roboflow",
    "sheet": "bedside.readers.layouts.sheet",
    "yolo": "bedside.readers.layouts.yolo",
    "coco": "bedside.readers.layouts.coco",
    "london": "bedside.readers.layouts.london",
    "ck-plus": "bedside.readers.layouts.ck_plus",
    "jaffe": "bedside.readers.layouts.jaffe",
    "cmu-faces": "bedside.readers.layouts.cmu_faces",
    "mat": "bedside.readers.layouts.mat",
    "folders": "bedside.readers.layouts.folders",
}
# The kinds of file that hold many samples, by the names that links store. Each module has `parts(tree, file, source)`.
MAT_CONTAINERS = ("mat", "pmd", "hlppdat")
CONTAINERS = {"video": "bedside.readers.layouts.video"} | {name: READERS[name] for name in (*MAT_CONTAINERS, "fer2013")}


def load_reader(name: str) -> "Reader":
    return cast("Reader", import_module(READERS[name]))
