"""What a dataset must meet before pictures of people may leave."""

from bedside.evaluation.risk import MAX_ABOVE_CHANCE, OTHER_PHOTOS, Risk
from bedside.sources.consent.licences import is_open
from bedside.sources.vocabulary import consent_meaning

LEAST_PEOPLE = 50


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
        f"Chance is {chance:.1%}, and the gate allows {chance + MAX_ABOVE_CHANCE:.1%}."
        for name, found in audit.attacks.items()
        if round(found["rank1"].value - chance, 6) > MAX_ABOVE_CHANCE
    ]
