from dataclasses import replace

import numpy as np
import pytest

from bedside.anonymize.methods import anonymizer_for
from bedside.anonymize.settings import Anonymize
from bedside.anonymize.surrogate import anonymizer as surrogate_sets
from bedside.anonymize.surrogate.anonymizer import UNTRUSTED
from bedside.anonymize.surrogate.basis import SIDE, Aligned, Basis, Mesh, align, fit
from bedside.core import manifest
from bedside.core.errors import BedsideError
from bedside.faces.locator import locate_photo
from bedside.faces.scene import mirrored
from bedside.faces.settings import Locate
from bedside.sources.originals import originals_of
from support.privacy import LABELS, Ward, face

FITTED, UNSEEN = range(16), range(16, 20)


@pytest.fixture(scope="module")
def faces():
    photos = {(subject, label): face(subject, label) for subject in range(20) for label in LABELS}
    return {key: align(photo, locate_photo(photo, Locate()).landmarks_xy) for key, photo in photos.items()}


@pytest.fixture(scope="module")
def basis(faces):
    keys = [key for key in faces if key[0] in FITTED]
    return fit([faces[key] for key in keys], [str(subject) for subject, _ in keys], 3)


def surrogate(basis, aligned):
    return basis.paint(basis.encode(aligned), SIDE)


def mouth_corners(picture):
    """How far the subject's right and left corner lie from the midline."""
    return abs(picture.scene.landmarks_xy[[48, 54], 0] - SIDE / 2)


def test_unseen_people_keep_their_smile(basis, faces):
    widths = {label: [mouth_corners(surrogate(basis, faces[s, label])).sum() for s in UNSEEN] for label in LABELS}
    assert min(widths["positive"]) > max(widths["neutral"])


def test_hair_room_and_skin_tone_leave_no_mark(basis, faces):
    original = faces[16, "positive"]
    other = original.grey // 2
    other[:20], other[:, :12], other[:, -12:] = 255, 0, 200
    before, after = surrogate(basis, original).pixels, surrogate(basis, replace(original, grey=other)).pixels
    assert abs(before.astype(int) - after).max() <= 2
    assert (before[..., 0] == before[..., 2]).all()


def test_a_one_sided_smile_stays_on_its_side(basis, faces):
    neutral, smiling = faces[17, "neutral"], faces[17, "positive"]
    shape = np.where(neutral.landmarks_xy[:, :1] < SIDE / 2, neutral.landmarks_xy, smiling.landmarks_xy)
    right, left = (Mesh(shape, SIDE).morph(one.grey, one.landmarks_xy) for one in (neutral, smiling))
    one_sided = Aligned(np.hstack([right[:, : SIDE // 2], left[:, SIDE // 2 :]]), shape)
    other_side = Aligned(np.ascontiguousarray(one_sided.grey[:, ::-1]), mirrored(shape, SIDE))
    corners = mouth_corners(surrogate(basis, one_sided))
    whole_smile = (mouth_corners(surrogate(basis, smiling)) - mouth_corners(surrogate(basis, neutral))).mean()
    assert corners[1] - corners[0] > whole_smile / 2 > 0.5
    assert mouth_corners(surrogate(basis, other_side)) == pytest.approx(corners[::-1], abs=0.1)


def test_a_saved_basis_paints_the_same(basis, faces, tmp_path):
    basis.save(tmp_path / "basis.npz")
    again = Basis.load(tmp_path / "basis.npz")
    assert np.array_equal(surrogate(again, faces[18, "neutral"]).pixels, surrogate(basis, faces[18, "neutral"]).pixels)


def test_one_photo_a_person_is_refused(faces):
    with pytest.raises(BedsideError, match="several photos each"):
        fit([faces[subject, "neutral"] for subject in FITTED], list(map(str, FITTED)), 3)


@pytest.mark.parametrize(("content", "message"), [(None, "Give --basis"), (b"text", "not a surrogate basis")])
def test_a_missing_or_wrong_basis_is_explained(tmp_path, content, message):
    if content:
        (tmp_path / "basis.npz").write_bytes(content)
    anonymizer = anonymizer_for(Anonymize(method="surrogate"), "photos", tmp_path / "basis.npz")
    with pytest.raises(BedsideError, match=message):
        anonymizer.anonymize(face(), (320, 320), locate_photo(face(), Locate()))


def test_the_basis_sees_neither_test_people_nor_labels_and_doubtful_faces_are_rejected(tmp_path):
    ward = Ward(tmp_path, 10, anonymize={"method": "surrogate", "size": 64}).run("collect", "locate").split()
    folder = ward.workspace.dataset("ward", "split")
    table = manifest.read(folder)
    held_out = table["subject"] == table["subject"][0]

    def basis_from(rows):
        manifest.write(folder, rows)
        return (ward.run("anonymize").workspace.dataset("ward", "anonymize") / "basis.npz").read_bytes()

    without_them = basis_from(table[~held_out])
    table.loc[held_out, "split"], table.loc[0, "trusted"] = "test", False
    assert basis_from(table.assign(label="scrambled")) == without_them
    assert ward.stored()["reason"].dropna().to_dict() == {0: UNTRUSTED}


def test_cross_fitting_never_paints_someone_with_their_own_face(tmp_path, monkeypatch):
    ward = Ward(tmp_path, 5).run("collect", "locate").split()
    rows = manifest.to_rows(manifest.read(ward.workspace.dataset("ward", "split")))
    monkeypatch.setattr(surrogate_sets, "fit", lambda faces, people, directions: set(people))
    monkeypatch.setattr(surrogate_sets, "_painted", lambda jobs, settings: jobs)
    jobs = surrogate_sets.cross_fitted(originals_of(ward.workspace, ward.params.sources, rows), Anonymize())
    assert len(jobs) == 10
    assert all(photo.owner not in learned_from and len(learned_from) >= 2 for photo, learned_from in jobs)
