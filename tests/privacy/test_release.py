import csv

import pytest
from PIL import Image

from bedside.core import manifest
from bedside.core.errors import BedsideError
from bedside.core.files import read_json
from bedside.evaluation.risk import Risk
from bedside.privacy.release import gate
from bedside.privacy.release.release_log import releases_with
from bedside.privacy.release.releasing import NOT_SHARABLE, check_request, release
from support.privacy import Ward, read_key


def released(ward, folder):
    return release(ward.stored_dataset, ward.params.datasets["ward"].audit, folder / "out", folder / "key.csv")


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
    assert len(releases_with(ward.workspace, {going["subject"].iloc[0]})) == 1
    assert not releases_with(ward.workspace, {table["subject"][0]})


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
