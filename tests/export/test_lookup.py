import pickle
import shutil
from pathlib import Path

import pytest

from bedside.export.lookup import find_export
from bedside.export.predictor import Predictor
from bedside.faces import weights
from bedside.models.pretrained import BUILTIN_FOLDER


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("place", ["builtin", "data/experiments/builtin/export"])
def test_the_word_builtin_is_the_shipped_model_and_points_to_a_namesake(here, capsys, place):
    (here / "params.yaml").touch(), (here / "dvc.yaml").touch()
    assert (find_export("builtin"), capsys.readouterr().err) == (BUILTIN_FOLDER, "")
    shutil.copytree(BUILTIN_FOLDER, own := here / place)
    assert find_export("builtin") == BUILTIN_FOLDER
    assert str(own) in capsys.readouterr().err


@pytest.mark.parametrize("name", ["./builtin", Path("builtin")])
def test_a_worker_opens_its_parents_folder_with_its_parents_detector(here, monkeypatch, capsys, name):
    shutil.copytree(BUILTIN_FOLDER, here / "builtin")
    monkeypatch.setattr(weights, "best_detector", iter([("dlib", "why it is slow")]).__next__)
    copy = pickle.loads(pickle.dumps(Predictor(name)))
    assert (type(copy), copy.folder, copy.bundle.locate.detector) == (Predictor, here / "builtin", "dlib")
    assert capsys.readouterr().err == "why it is slow\n"
