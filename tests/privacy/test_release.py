import csv
import re

import numpy as np
import pytest
from PIL import Image

from bedside.core import manifest
from bedside.core.errors import BedsideError
from bedside.core.files import read_json
from bedside.core.intervals import Estimate
from bedside.evaluation.risk import Risk
from bedside.faces.picture import Picture
from bedside.privacy import gate
from bedside.privacy import release as releasing
from bedside.privacy.release import NOT_SHARABLE, check_request, release
from bedside.privacy.release_log import releases_with
from bedside.privacy.signal import Recall, Signal, measure_signal
from bedside.sources.originals import originals_of
from support.privacy import Ward, read_key


def released(ward, folder):
    audit, probe = ward.params.datasets["ward"].audit, ward.params.probe_of("ward")
    return release(ward.stored_dataset, audit, probe, folder / "out", folder / "key.csv")


def audit_of(people, rank1):
    attacks = {"plain_gallery": {"rank1": {"value": 0.0}}, "parrot": {"rank1": {"value": rank1}}}
    return {"people": people, "gallery": "other photos", "chance": {"rank1": 1 / people}, "attacks": attacks}


@pytest.fixture(scope="module")
def ward(tmp_path_factory):
    made = Ward(tmp_path_factory.mktemp("ward"), 54, {"licence": "CC BY 4.0"}, audit={"max_people": 0})
    return made.run("collect", "locate").split()


@pytest.mark.parametrize(
    ("audit", "objection"),
    [
        (audit_of(50, 0.12), None),
        (audit_of(50, 0.13), "parrot attack re-identifies 13.0%"),
        (audit_of(49, 0.0), "too small to judge"),
        (audit_of(500, 0.0) | {"gallery": "the same photo"}, "too small to judge"),
        ({"notes": []}, "too small to judge"),
    ],
)
def test_the_gate(audit, objection):
    objections = gate.objections(Risk.model_validate(audit))
    assert objection in objections[0] if objection else objections == []


@pytest.mark.parametrize(
    ("licence", "consent", "allowed"),
    [
        ("CC BY 4.0", "research", True),
        ("cc-by-nc-sa-3.0", "unknown", True),
        ("CC0 1.0", None, True),
        ("unknown", " Sharing ", True),
        ("CC BY-ND 4.0", "unknown", False),
        ("not CC BY", "no sharing", False),
        ("unknown", "given", False),
        ("unknown", "research", False),
        (None, None, False),
    ],
)
def test_what_allows_sharing(licence, consent, allowed):
    assert gate.may_share(licence, consent) is allowed


def test_surrogates_are_released_with_nothing_that_leads_back(ward, tmp_path):
    ward.dataset["anonymize"] = {"method": "surrogate", "size": 160}
    table = ward.run("anonymize").stored()
    withheld = table["subject"] == table["subject"][0]
    manifest.write(ward.workspace.dataset("ward", "anonymize"), table.assign(licence=table["licence"].mask(withheld)))
    going = manifest.kept(table[~withheld])
    outcomes = released(ward, tmp_path)
    assert (outcomes[None], outcomes[NOT_SHARABLE]) == (len(going), len(manifest.kept(table[withheld])))

    out, key = tmp_path / "out", read_key(tmp_path / "key.csv")
    with (out / "labels.csv").open() as file:
        labels = {row["file"]: row["label"] for row in csv.DictReader(file)}
    assert labels == {row["output"]: source.split("/")[0] for source, row in key.items() if row["output"]}
    assert {path.name for path in out.iterdir()} == {*labels, "labels.csv", "audit.json", "DATASHEET.md"}
    assert list(labels) == sorted(labels) == sorted(labels, key=lambda name: ((out / name).stat().st_mtime_ns, name))
    assert not any(Image.open(out / name).getexif() for name in labels)
    everything = b"".join(path.read_bytes() for path in out.iterdir())
    assert not any(word.encode() in everything for word in ["person1", *table["subject"], *table["sample"]])
    audit = read_json(out / "audit.json")
    assert audit["people"] == (going["subject"].value_counts() == 2).sum(), "params cannot weaken this audit"
    assert f"{audit['attacks']['parrot']['rank1']['high']:.1%}]" in (out / "DATASHEET.md").read_text()
    for label in ("neutral", "positive"):
        row = re.search(rf"\| {label} \| (\d+) \|.*\| (\d+)% \|", (out / "DATASHEET.md").read_text())
        assert int(row[1]) == (going["label"] == label).sum() and int(row[2]) >= 50
    assert len(releases_with(ward.workspace, {going["subject"].iloc[0]})) == 1
    assert not releases_with(ward.workspace, {table["subject"][0]})


def test_pictures_that_show_nothing_are_refused_though_their_stored_landmarks_still_smile(ward, tmp_path, monkeypatch):
    def blank(dataset, photos, rows):
        grey = np.full((96, 96, 3), 114, np.uint8)
        return {photo.row["sample"]: Picture(grey, photo.untouched(96).scene).encode() for photo in photos}

    monkeypatch.setattr(releasing, "_files", blank)
    monkeypatch.setattr(releasing, "audit", lambda *_: Risk.model_validate(audit_of(54, 0.0)))
    ward.dataset["anonymize"] = {"size": 96}
    with pytest.raises(BedsideError, match=r"(?s)refused.*no longer show their labels: a probe finds 50%"):
        released(ward.run("anonymize"), tmp_path)
    assert not list(tmp_path.iterdir())


def recall(original, released, margin=0.05):
    around = (Estimate(value, value - margin, value + margin) for value in (original, released, original - released))
    return Recall(100, *around)


@pytest.mark.parametrize(
    ("pain", "is_refused"),
    [
        (recall(0.85, 0.56), False),
        (recall(0.85, 0.54), True),
        (recall(0.85, 0.54, margin=0.35), False),
        (recall(0.28, 0.05), False),
    ],
    ids=["over half kept", "under half kept", "too few people to tell", "never visible"],
)
def test_one_lost_class_is_enough_to_refuse(pain, is_refused):
    classes = dict.fromkeys(["calm", "happy", "sad"], recall(0.9, 0.9)) | {"pain": pain}
    objections = gate.lost_labels(Signal("none", classes, recall(0.89, 0.8), []))
    assert ["'pain'" in objection for objection in objections] == [True] * is_refused


def test_classes_that_few_people_show_are_named_and_not_measured(tmp_path):
    ward = Ward(tmp_path, 2).run("collect", "locate").split()
    photos = originals_of(ward.workspace, ward.params.sources, manifest.to_rows(ward.stored_dataset.manifest("split")))
    signal = measure_signal(photos, {}, ward.params.probe_of("ward"))
    assert (signal.by_class, signal.too_rare, gate.lost_labels(signal)) == ({}, ["neutral", "positive"], [])


def test_a_light_blur_is_refused_and_nothing_is_written(ward, tmp_path):
    ward.dataset["anonymize"] = {"strength": 0.01, "size": 160}
    with pytest.raises(BedsideError, match=r"(?s)refused.*attack re-identifies.*surrogate"):
        released(ward.run("anonymize", "audit"), tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("source", "why"), [({}, NOT_SHARABLE), ({"consent": "sharing"}, "too small to judge")])
def test_refusals_that_need_no_attack(tmp_path, source, why):
    with pytest.raises(BedsideError, match=why):
        released(Ward(tmp_path, 1, source).build(), tmp_path)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("kind", "dataset", "key", "why"),
    [
        ("posture-photos", "ward", "key.csv", "identify the sleeper"),
        ("photos", "wart", "key.csv", "Did you mean 'ward'"),
        ("photos", "ward", "out/key.csv", "cannot go inside OUT"),
    ],
)
def test_refusals_before_any_work(tmp_path, kind, dataset, key, why):
    ward = Ward(tmp_path, 0, {"kind": kind})
    with pytest.raises(BedsideError, match=why):
        check_request(ward.params.dataset(ward.workspace, dataset), tmp_path / "out", tmp_path / key)
