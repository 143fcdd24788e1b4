import hashlib
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

import bedside
from bedside.core import fingerprints as code
from bedside.core.errors import BedsideError
from bedside.core.files import write_json, write_text
from bedside.core.workspace import Workspace
from bedside.pipeline.freshness import require_fresh_parent
from bedside.pipeline.params import validate
from bedside.pipeline.stamps import all_stamps
from bedside.pipeline.studies.catalog import create_workspace

FROM_STOCK = {"options": {"pretrained": "stock"}}
OF_YOLO = {"train/yolo", "evaluate/yolo", "export/yolo"}


def study(dataset=None, yolo=None, stock=None, other=None, source=None):
    params = {
        "sources": {"s": {"phantom": {}, "public": True, **(source or {})}},
        "datasets": {"d": {"sources": ["s"], **(dataset or {})}, "other": {"sources": ["s"], **(other or {})}},
        "experiments": {
            "yolo": {"dataset": "d", "model": "safe-yolo", **(yolo or {})},
            "stock": {"dataset": "other", "model": "yolo11n", **(stock or {})},
            "probe": {"dataset": "other", "model": "probe", "options": {"encoder": "none"}},
            "eau": {"dataset": "other", "model": "eau-cnn"},
        },
    }
    return validate(params)


def stamps(root, *given, **others):
    return all_stamps(Workspace(root), study(*given, **others))


def differing(before, after):
    return {name for name in before if before[name] != after[name]}


def touched_by(folder, monkeypatch, module, edit):
    before, read, file = stamps(folder), code._read, Path(find_spec(module).origin)
    (edited := folder / "edited.py").write_text(edit(file.read_text()))
    assert edited.read_text() != file.read_text()
    monkeypatch.setattr(code, "_read", lambda path, by_value: read(edited if path == file else path, by_value))
    return differing(before, stamps(folder))


def test_writing_a_default_out_changes_nothing(tmp_path):
    assert stamps(tmp_path) == stamps(tmp_path, {"augment": {"factor": 10}})


def test_a_setting_touches_only_the_stages_that_read_it(tmp_path):
    before = stamps(tmp_path)
    assert differing(before, stamps(tmp_path, {"augment": {"factor": 2}})) == {"augment/d", "report"}
    merged = stamps(tmp_path, yolo={"evaluate": {"merge": {"coarse": {"x": ["a"]}}}})
    assert differing(before, merged) == {"evaluate/yolo", "report"}


@pytest.mark.parametrize(
    ("change", "stage"),
    [
        ({"source": {"head": "bottom"}}, "anonymize/d"),
        ({"source": {"mirrored": True}}, "anonymize/d"),
        ({"source": {"locate": {"detector": "yunet"}}}, "locate/s"),
        ({"dataset": {"split": {"match_faces": False}}}, "split/d"),
    ],
)
def test_how_a_source_is_read_reaches_its_stage_and_the_export(tmp_path, change, stage):
    touched = differing(stamps(tmp_path), stamps(tmp_path, **change))
    assert {stage, "export/yolo"} <= touched and "collect/s" not in touched


@pytest.mark.parametrize("change", [{"stock": {"seed": 1}}, {"other": {"augment": {"factor": 2}}}])
def test_a_change_to_a_parent_reaches_its_child_in_the_same_run_and_not_again(tmp_path, change):
    before = stamps(tmp_path, yolo=FROM_STOCK)
    assert differing(before, after := stamps(tmp_path, yolo=FROM_STOCK, **change)) >= OF_YOLO
    for name in ("record.json", "model/weights.safetensors"):
        write_text(tmp_path / "data/experiments/stock/train" / name, "trained since")
    assert stamps(tmp_path, yolo=FROM_STOCK, **change) == after


def test_a_child_waits_for_its_parent_and_cannot_be_its_own_ancestor(tmp_path):
    workspace, params = Workspace(tmp_path), study(yolo=FROM_STOCK)
    write_text(stamp := workspace.plan / "train/stock.json", "as trained")
    built = {"deps": [{"path": str(stamp), "md5": hashlib.md5(b"as trained").hexdigest()}], "outs": []}
    write_json(tmp_path / "dvc.lock", {"stages": {"train@stock": built}})
    require_fresh_parent(workspace, params, "yolo")
    write_text(stamp, "as planned now")
    with pytest.raises(BedsideError, match="Run `dvc repro train@stock` first"):
        require_fresh_parent(workspace, params, "yolo")
    with pytest.raises(BedsideError, match="cannot start from itself"):
        stamps(tmp_path, yolo=FROM_STOCK, stock={"options": {"pretrained": "yolo"}})


def test_the_weights_that_a_users_own_model_starts_from_count(tmp_path):
    own = {"model": "net.py:net", "options": {"pretrained": "start.safetensors"}}
    for name in ("net.py", "start.safetensors"):
        write_text(tmp_path / name, "1")
    before = stamps(tmp_path, yolo=own)
    write_text(tmp_path / "start.safetensors", "2")
    assert differing(before, stamps(tmp_path, yolo=own)) == OF_YOLO


@pytest.mark.parametrize(
    ("module", "stages"),
    [
        ("bedside.models.safe_yolo.blocks", OF_YOLO),
        ("bedside.models.eau_cnn.network", {"train/eau", "evaluate/eau", "export/eau"}),
        ("bedside.models.probe.encoder", {"train/probe", "evaluate/probe", "export/probe", "report"}),
        ("bedside.dataset.augmentation", {"augment/d", "augment/other"}),
        ("bedside.evaluation.inference", {"evaluate/yolo", "evaluate/stock", "evaluate/probe", "evaluate/eau"}),
        ("bedside.readers.layouts.fer2013", {"collect/s"}),
        ("bedside.report.documents", {"report"}),
        ("bedside.cli.runs", set()),
    ],
)
def test_a_module_touches_only_the_stages_that_run_it(tmp_path, monkeypatch, module, stages):
    assert touched_by(tmp_path, monkeypatch, module, lambda text: f"{text}\nEDITED = True\n") == stages


@pytest.mark.parametrize(
    ("module", "old", "new"),
    [
        ("bedside.readers.settings", "nothing to collect", "nothing to fetch"),
        ("bedside.readers.settings", "Keep one.", "Keep either."),
        ("bedside.readers.settings", "    public: bool = False", "    public: bool = False\n    added: int = 0"),
        ("bedside.readers.layouts.sheet", "the split is unclear", "which split is that"),
        ("bedside.readers.registry", "READERS = {", 'READERS = {"added": "bedside.readers.layouts.added",'),
    ],
)
def test_reading_and_checking_retrain_nothing(tmp_path, monkeypatch, module, old, new):
    touched = touched_by(tmp_path, monkeypatch, module, lambda text: text.replace(old, new))
    assert not {name for name in touched if name.startswith("train/")}


@pytest.mark.parametrize(
    ("module", "old", "new", "stage"),
    [
        ("bedside.readers.settings", 'FACE_KINDS = ("photos", ', "FACE_KINDS = (", "train/eau"),
        (
            "bedside.models.settings",
            "class Training(Section):",
            "class Training(Section):\n    def f(): 1",
            "train/eau",
        ),
        ("bedside.anonymize.settings", "(Section):", "(Section):\n    built_by_export: int = 0", "export/eau"),
        ("bedside.readers.layouts.video", "source.frames_per_second", "1", "train/probe"),
    ],
)
def test_what_no_stamp_holds_by_value_counts_as_code(tmp_path, monkeypatch, module, old, new, stage):
    assert stage in touched_by(tmp_path, monkeypatch, module, lambda text: text.replace(old, new))


def test_comments_docstrings_and_layout_touch_nothing(tmp_path, monkeypatch):
    def reword(text):
        return "# A remark.\n\n" + re.sub(r'"""(?=\w)', '"""Reworded. ', text).replace(", ", ",  ", 1)

    assert touched_by(tmp_path, monkeypatch, "bedside.core.files", reword) == set()


def test_parsed_code_is_recalled_until_a_file_changes(tmp_path, monkeypatch):
    (file := tmp_path / "module.py").write_text("import numpy")
    first = code._read.__wrapped__(file, False)
    code.save_parsed(tmp_path / "parsed.json")
    monkeypatch.setattr(code, "_recalled", {})
    code.recall_parsed(tmp_path / "parsed.json")
    with monkeypatch.context() as patch:
        patch.delattr(code, "_parse")
        assert code._read.__wrapped__(file, False) == first
    file.write_text("import scipy")
    assert code._read.__wrapped__(file, False).imports == ("scipy",)


def test_a_table_beside_the_settings_does_not_escape(tmp_path, monkeypatch):
    def edit(text):
        return text.replace('"contempt": "negative"', '"contempt": None')

    assert {"split/d", "train/eau"} <= touched_by(tmp_path, monkeypatch, "bedside.readers.vocabulary", edit)


@pytest.mark.parametrize(
    ("library", "stage"), [("numpy", "collect/s"), ("sklearn", "audit/d"), ("onnxruntime", "export/eau")]
)
def test_a_new_release_of_a_library_touches_the_stages_that_use_it(tmp_path, monkeypatch, library, stage):
    before, version = stamps(tmp_path), code._version
    assert version(library)
    monkeypatch.setattr(code, "_version", lambda name: "next" if name == library else version(name))
    assert stage in differing(before, stamps(tmp_path))


def test_the_library_imports_neither_stages_nor_flows():
    root = Path(bedside.__file__).parent
    for path in root.rglob("*.py"):
        if path.parent.name not in ("cli", "stages", "flows"):
            assert "from bedside.stages" not in path.read_text() and "from bedside.flows" not in path.read_text(), path


def test_help_and_check_load_no_heavy_library(tmp_path):
    create_workspace(tmp_path, "demo")
    script = (
        "import sys, bedside.cli.main; from bedside.stages import check; check.main(check.Workspace.find());"
        "print(sorted({'torch', 'pandas', 'cv2', 'numpy', 'mlflow', 'prefect'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True) == "[]\n"
