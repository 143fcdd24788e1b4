"""Whether new data is like a model's own, judged person by person and without labels."""

import math
from dataclasses import dataclass, replace
from enum import StrEnum

import pandas as pd
from scipy.special import stdtrit

from bedside.core.small_cells import MIN_PEOPLE
from bedside.evaluation.measures import CONFIDENCE, REJECTED, measure_named

FALSE_ALARMS = 0.02
"""Shared among the measures. It is under 1 in 20, since people's measures are not quite normal."""


@dataclass(frozen=True)
class Statistic:
    """One measure over some people."""

    mean: float
    """Each person counts once."""
    between: float
    """The standard deviation of people's means."""
    within: float
    """That of samples about their person's mean."""
    people: int
    files_each: float
    """The harmonic mean. The frames of a recording are one file."""


Profile = dict[str, Statistic]
"""By measure."""


class Verdict(StrEnum):
    DRIFT = "drift"
    NO_DRIFT = "no-drift"
    CANNOT_TELL = "cannot-tell"


@dataclass(frozen=True)
class Drift:
    verdict: Verdict
    why: str
    moved: tuple[str, ...] = ()
    """Measures, the clearest first."""


def profile_of(measures: pd.DataFrame, people: pd.Series, files: pd.Series) -> Profile:
    """`people` and `files` say whose each row is, and where it came from."""
    found = {}
    for name in measures:
        rows = pd.DataFrame({"value": measures[name], "person": people.to_numpy(), "file": files.to_numpy()}).dropna()
        if len(by_person := rows.groupby("person")):
            means, scatter = by_person["value"].mean(), rows["value"] - by_person["value"].transform("mean")
            between = means.std() if len(means) > 1 else 0
            within = math.sqrt((scatter**2).sum() / max(1, len(rows) - len(means)))
            mean, between, within = (round(float(value), 3) for value in (means.mean(), between, within))
            files_each = round(1 / float((1 / by_person["file"].nunique()).mean()), 1)
            found[str(name)] = Statistic(mean, between, within, len(means), files_each)
    return found


def shareable(profile: Profile) -> Profile:
    """Without the measures that rest on so few people that they could point at one."""
    return {name: one for name, one in profile.items() if one.people >= MIN_PEOPLE}


def judge(home: Profile, new: Profile, people_are_known: bool) -> Drift:
    """Files that name nobody may all be one person's, or each another's. A verdict must hold either way."""
    as_one = {
        name: replace(one, people=1, between=0, files_each=one.people * one.files_each) for name, one in new.items()
    }
    # A change beyond what one person shows is sure, however much the new people differ from each other.
    if sure := (_changes(home, new) if people_are_known else {}) | _changes(home, as_one):
        words = (f"{measure_named(name).phrase} has {'risen' if up else 'fallen'}" for name, up in sure.items())
        return Drift(Verdict.DRIFT, f"The data has drifted: {'; '.join(words)}.", tuple(sure))
    if not people_are_known:
        lack = "nothing says how many people it shows. Give --subject-pattern, or --one-photo-per-person if that is so"
    elif CONFIDENCE not in shareable(new):
        lack = f"fewer than {MIN_PEOPLE} people got an answer. Add data of more people"
    elif CONFIDENCE not in home:
        lack = "too little is known of earlier data. Evaluate data that you trust, and give its OUT as --baseline"
    else:
        return Drift(Verdict.NO_DRIFT, "No drift was found: no measure differs by more than people do.")
    return Drift(Verdict.CANNOT_TELL, f"It cannot be told whether the data has drifted, since {lack}.")


def _with_rejections(profile: Profile, other: Profile) -> Profile:
    """A reason that only the `other` gave has a share of none."""
    most = max(profile.values(), key=lambda one: one.people, default=None)
    reasons = [name for name in other if name.startswith(REJECTED)]
    return {name: replace(most, mean=0, between=0, within=0) for name in reasons if most} | profile


def _changes(home: Profile, new: Profile) -> dict[str, bool]:
    """The measures that have moved, and whether upwards."""
    home, new = _with_rejections(home, new), _with_rejections(new, home)
    names = [name for name in home if name in new]
    clearness = {name: _clearness(name, home[name], new[name], FALSE_ALARMS / len(names)) for name in names}
    ordered = sorted(names, key=clearness.__getitem__, reverse=True)
    return {name: new[name].mean > home[name].mean for name in ordered if clearness[name] > 1}


def _clearness(name: str, home: Statistic, new: Statistic, chance: float) -> float:
    """The change, over the least that a t-test by person would find, with the larger of the two sides' variances."""
    measure, within = measure_named(name), home.within**2
    if measure.is_share:  # What never happened at home may still happen once.
        share = (home.mean + new.mean) / 2
        within = max(within, share * (1 - share))
    from_fewer_files = within * max(0, 1 / new.files_each - 1 / home.files_each)
    variance = max(home.between**2, new.between**2 - from_fewer_files, (measure.least / 2) ** 2)
    error = math.sqrt(variance / home.people + (variance + from_fewer_files) / new.people)
    # Means of several people are nearly normal. One person is far from the others more often than that.
    limit = error * stdtrit(home.people + new.people - 2, 1 - chance / 2) * (1 + 0.5 / new.people**2)
    # One person's own samples differ by pose, so data with only some of the usual poses has not drifted for that.
    return abs(new.mean - home.mean) / max(math.hypot(limit, 0 if measure.is_share else home.within), measure.least)
