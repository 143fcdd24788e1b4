"""The report's verdict on sharing, beside what `bedside release` would decide."""

import pytest

from bedside.core.workspace import Workspace
from bedside.evaluation.risk import SAME_PHOTO, Risk
from bedside.privacy import gate
from bedside.privacy.gate import sharing_verdict
from bedside.privacy.settings import Audit
from report.made_up import Study, audit, ward

PASSING = audit(60, plain_gallery=0.02, parrot=0.1)


def verdict(folder, risk, people=60, consent="sharing", method="blur", **asked):
    rows = ward("ab", train=people - 2, val=1, test=1, takes=1, consent=consent)
    study = Study(Workspace(folder))
    study.given["sources"]["s"]["public"] = method == "none"
    dataset = study.dataset("ward", rows, anonymize={"method": method})
    answer = sharing_verdict(dataset, risk, Audit(**asked))
    return " ".join([answer.lead, *answer.details])


@pytest.mark.parametrize(
    ("risk", "given", "words"),
    [
        (None, {}, "the audit is missing or out of date"),
        (Risk(), {"max_people": 0}, "no attack was run"),
        (Risk(), {"max_people": 0, "method": "none"}, "these faces are not anonymized"),
        (audit(3, parrot=0), {"people": 3}, "3 people, too few to measure the risk. `bedside release` would refuse"),
        (audit(20, parrot=0), {"max_people": 20}, "too few to measure the risk. Only `bedside release`"),
        (audit(60, SAME_PHOTO, plain_gallery=0), {}, "takes subject ids and two photos a person"),
        (audit(60, SAME_PHOTO, plain_gallery=0.5), {}, "with the originals put the correct name to 50%"),
        (PASSING, {"photos_per_person": 2}, "params were lowered"),
        (PASSING, {"people": 70, "max_people": 60}, "params were lowered"),
        (PASSING, {"consent": "yes"}, "whose consent or licence allows sharing, and has 0"),
        (audit(60, parrot=0.9), {}, "90% of the pictures, where guessing gets 1.7%. `bedside release` would re"),
        (audit(60, parrot=0.9), {"method": "surrogate"}, "paints them anew"),
    ],
)
def test_an_audit_that_is_skipped_small_weak_or_failed_clears_nothing(tmp_path, risk, given, words):
    said = verdict(tmp_path, risk, **given)
    assert said.startswith("Do not share: ") and words in said


@pytest.mark.parametrize(("named", "passes"), [(0.12, True), (0.121, False)])
def test_the_verdict_turns_where_the_release_gate_does(tmp_path, named, passes):
    risk = audit(50, plain_gallery=0, adaptive=named)
    assert (gate.objections(risk) == []) == passes
    assert verdict(tmp_path, risk, people=50).startswith("Share only through `bedside release`.") == passes
