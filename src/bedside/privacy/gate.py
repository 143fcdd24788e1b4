"""What a dataset must meet before pictures of people may leave, and the report's verdict on that."""

from bedside.access.consent.licences import is_open
from bedside.core import manifest
from bedside.dataset.stored import StoredDataset
from bedside.evaluation.risk import OTHER_PHOTOS, Risk
from bedside.privacy.settings import Audit
from bedside.privacy.signal import Signal
from bedside.readers.vocabulary import consent_meaning
from bedside.report.answers import Answer, Tone, counted, percent
from bedside.report.glossary import METHODS

LEAST_PEOPLE = 50
LEAST_SIGNAL_KEPT = 0.5
_COLUMNS = ("reason", "subject", "content_hash", "licence", "consent")
_MEASURES_AGAIN = "`bedside release` attacks them in full and checks their labels, and may still refuse."


def may_share(licence: str | None, consent: str | None) -> bool:
    return consent_meaning(consent) == "sharing" or is_open(licence)


def too_few(people: int) -> list[str]:
    if people >= LEAST_PEOPLE:
        return []
    return [
        f"It is too small to judge: that takes {LEAST_PEOPLE} people with a subject id and two photos each, and it "
        f"has {people}. Add people, or subject ids."
    ]


def objections(audit: Risk) -> list[str]:
    """Empty when the audit passes the gate."""
    if small := too_few(audit.people if audit.gallery == OTHER_PHOTOS else 0):
        return small
    chance = audit.chance["rank1"]
    return [
        f"The {name.replace('_', ' ')} attack re-identifies {found['rank1'].value:.1%} of people at rank 1. "
        f"Chance is {chance:.1%}, and the gate allows {audit.limit:.1%}."
        for name, found in audit.attacks.items()
        if audit.is_over_limit(name)
    ]


def lost_labels(signal: Signal) -> list[str]:
    """Empty when the pictures still show their labels. A loss that could be chance is reported, and is no objection."""
    recalls = {f"the class '{name}'": recall for name, recall in signal.by_class.items()}
    return [
        f"The pictures no longer show {what}: a probe finds {recall.released.value:.0%} in them, against "
        f"{recall.original.value:.0%} in the originals. Chance is {signal.chance:.0%}."
        for what, recall in (recalls | ({"their labels": signal.mean} if signal.mean else {})).items()
        if (kept := signal.kept(recall)) is not None and kept < LEAST_SIGNAL_KEPT and (recall.lost.low or 0) > 0
    ]


def sharing_verdict(dataset: StoredDataset, audit: Risk | None, asked: Audit) -> Answer:
    """It clears nothing: only `release` can. `audit` is None when out of date, and `asked` holds its params."""

    def refusal(why: str, outlook: str) -> Answer:
        return Answer(dataset.name, f"Do not share: {why}.", [outlook], Tone.BAD)

    if not dataset.shows_faces:
        what = "pressure maps" if dataset.kind == "frames" else "posture photos"
        return refusal(f"{what} can identify the sleeper", "Nothing anonymizes them, so `bedside release` refuses.")
    if audit is None:
        return refusal("the audit is missing or out of date, so the risk is unknown", "Run `bedside run`.")
    people, sharable = count_people(dataset)
    method = dataset.settings.anonymize.method
    objection = _objection(audit, asked, people, method)
    if too_few(sharable):
        outlook = (
            f"`bedside release` would refuse: it needs {LEAST_PEOPLE} people with two photos each"
            f"{' whose consent or licence allows sharing' if sharable < people else ''}, and has {sharable}."
        )
        return refusal(objection or "too few people's consent or licence allows it", outlook)
    if objection:
        return refusal(objection, _outlook(audit, method))
    found = f"The limit is {percent(audit.limit)}, and {_test(audit, method)}."
    return Answer(dataset.name, "Share only through `bedside release`.", [found, _MEASURES_AGAIN], Tone.CAUTION)


def count_people(dataset: StoredDataset) -> tuple[int, int]:
    """How many have two different photos, and how many have two that may be shared."""
    rows = manifest.kept(dataset.manifest("anonymize", _COLUMNS))
    terms = rows[["licence", "consent"]].fillna("").itertuples(index=False)
    allowed = rows[[may_share(licence, consent) for licence, consent in terms]] if len(rows) else rows
    everyone, sharable = (part.groupby("subject")["content_hash"].nunique().gt(1).sum() for part in (rows, allowed))
    return int(everyone), int(sharable)


def _objection(audit: Risk, asked: Audit, people: int, method: str) -> str | None:
    """An audit that was skipped, small or weak can show a danger, but never the lack of one."""
    if not audit.attacks:
        return "these faces are not anonymized" if method == "none" else "no attack was run, so the risk is unknown"
    if audit.is_over_limit(audit.strongest_first()[0]):
        return _test(audit, method)
    if audit.gallery != OTHER_PHOTOS:
        return "measuring the risk takes subject ids and two photos a person"
    if too_few(audit.people):
        return f"the audit attacked {counted(audit.people, 'person', 'people')}, too few to measure the risk"
    usual = Audit()
    if audit.people < min(people, usual.max_people) or asked.photos_per_person < usual.photos_per_person:
        return "the audit's params were lowered, so it may understate the risk"
    return None


def _outlook(audit: Risk, method: str) -> str:
    if too_few(audit.people) or not objections(audit):
        return "Only `bedside release`, which attacks them in full, can clear them."
    if method == "surrogate":
        return "`bedside release` paints them anew and attacks those. If it refuses, lower `anonymize.directions`."
    return "`bedside release` would refuse. Try `anonymize.method: surrogate`."


def _test(audit: Risk, method: str) -> str:
    rate = audit.attacks[audit.strongest_first()[0]]["rank1"].value
    attacker = "a simulated attacker" + " with the originals" * (audit.gallery != OTHER_PHOTOS)
    return (
        f"in a test on {METHODS[method]} pictures of {audit.people} people, {attacker} put the correct name to "
        f"{percent(rate)} of the pictures, where guessing gets {percent(audit.chance['rank1'])}"
    )
