"""`bedside add` on a new mat. Drawn figures, filed as HLPPDat is, stand in for the public mats."""

import io
import zipfile
from itertools import product

import cv2
import numpy as np
import pytest
from PIL import Image

import bedside
from bedside.core.errors import BedsideError
from bedside.media.mats.standard import levelled
from bedside.pipeline.params import load_params
from bedside.readers import catalog
from bedside.sources.mat_likeness import find_orientation
from bedside.sources.phantoms import mats
from support.study import Study
from support.web import reply, serve

SIDES = ("supine", "left", "right")
TYPED = ("On back", "LeftSide", "right lateral")


def coarse(person, side):
    """Head at the top, and mirrored."""
    frame = cv2.resize(mats.record(person, side, frames=1)[0], (11, 30), interpolation=cv2.INTER_AREA)[:, ::-1]
    return (13 + 240 * frame / frame.max()).astype(np.uint8)


@pytest.fixture(scope="module")
def hlppdat(tmp_path_factory):
    """As GitHub packs the repository."""
    path, targets = tmp_path_factory.mktemp("data") / "hlppdat.zip", ["FileName,Class,SubClass,SubjectId"]
    with zipfile.ZipFile(path, "w") as archive:
        for number, (person, side) in enumerate(product((50, 51), SIDES), 1):
            Image.fromarray(coarse(person, side)).save(png := io.BytesIO(), "PNG")
            archive.writestr(f"HLPPDat-0a08/Data/pressure_maps/{number:04}.png", png.getvalue())
            targets.append(f"{number:04},{SIDES.index(side) + 1},1,{person}")
        archive.writestr("HLPPDat-0a08/Data/Targets.csv", "\r\n".join(targets))
        archive.writestr("HLPPDat-0a08/Data/Measuremetns.csv", "SubjectId,Sex,Age\n50,M,30\n51,F,31\n")
    return path


@pytest.fixture
def study(tmp_path, monkeypatch, hlppdat):
    monkeypatch.setenv("BEDSIDE_DATA", str(hlppdat.parent))
    return Study(tmp_path, monkeypatch)


def add(study, people, folders=TYPED, name="mat", options=()):
    for person, (side, folder) in product(people, zip(SIDES, folders, strict=True)):
        (study.folder / name / folder).mkdir(parents=True, exist_ok=True)
        np.save(study.folder / name / folder / f"P{person}_1.npy", np.rot90(coarse(person, side)) * 0.01)
    printed = study.bedside("add", name, study.folder / name, "--subject-pattern", r"(P\d+)_", *options)
    return load_params(study.workspace), printed


def test_hlppdat_is_known_and_needs_no_options(study, hlppdat):
    found = bedside.inspect(hlppdat)
    assert (found.format, found.subjects, found.labels) == ("hlppdat", 2, dict.fromkeys(sorted(SIDES), 2))
    assert {(entry.licence, entry.height, entry.width) for entry in found.kept} == {("CC BY-NC-SA 4.0", 30, 11)}
    study.bedside("add", "copy", hlppdat)
    params = load_params(study.workspace)
    assert (params.sources["copy"].mirrored, params.datasets["copy"].sources) == (True, ["copy"])


def test_two_volunteers_get_their_orientation_folds_and_the_public_mats_that_can_be_had(study):
    params, printed = add(study, (20, 21))
    source, split = params.sources["mat"], params.datasets["mat"].split
    assert (source.head, source.mirrored, split.folds) == ("left", True, "per-subject")
    assert [params.sources[name].data for name in split.train_only] == ["hlppdat"]
    assert "non-commercial" in printed
    with pytest.raises(BedsideError, match="Remove 'public-hlppdat'"):
        add(study, (50,), name="more", options=("--to", "mat"))


@pytest.mark.parametrize(
    ("people", "folders"), [((20, 51), TYPED), ((20, 21), ("sitting", "left 30", "left 60")), ((20, 21), "123")]
)
def test_no_public_mat_is_used_that_has_a_volunteer_or_lacks_the_classes(study, people, folders):
    params, _ = add(study, people, folders)
    assert list(params.sources) == params.datasets["mat"].sources == ["mat"]


def test_public_mats_are_downloaded_where_there_is_a_network(study, hlppdat, monkeypatch):
    with serve() as server:
        server.routes["/hlppdat"] = reply(hlppdat.read_bytes())
        for name in ("pmd", "hlppdat"):
            downloads = (catalog.Download(f"{name}.zip", f"{server.url}/{name}", None),)
            monkeypatch.setitem(catalog.CATALOG, name, catalog.Published("here", downloads))
        monkeypatch.delenv("BEDSIDE_DATA")
        monkeypatch.delenv("HF_HUB_OFFLINE")
        assert add(study, (20, 21))[0].datasets["mat"].sources == ["mat", "public-hlppdat"]


@pytest.mark.parametrize(
    ("rows", "grid_wh"), [(slice(None), (32, 64)), (slice(9, 52), (26, 40)), (slice(56), (16, 16))]
)
def test_the_labels_tell_every_way_that_a_mat_can_lie(rows, grid_wh):
    labels = [*SIDES] * 4
    frames = [levelled(cv2.resize(mats.record(30 + n % 2, side, n)[0][rows], grid_wh)) for n, side in enumerate(labels)]
    for (turns, head), mirrored in product(enumerate(["top", "left", "bottom", "right"]), (False, True)):
        stored = [np.rot90(frame[:, ::-1] if mirrored else frame, turns) for frame in frames]
        assert find_orientation(stored, labels, None, None) == (head, mirrored)
    assert find_orientation(frames[::3], labels[::3], None, None) == ("top", None)
    assert find_orientation(frames, labels, "top", True) == ("top", True)
