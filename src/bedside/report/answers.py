"""An answer to one of the report's questions, and the way that its sentences give numbers and names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

from bedside.core.intervals import Estimate

MAX_LISTED = 3


class Tone(IntEnum):
    """The words always say it too, for paper and for the terminal."""

    BAD = 0
    CAUTION = 1
    PLAIN = 2
    GOOD = 3


@dataclass(frozen=True)
class Answer:
    subject: str
    """The dataset or comparison that it is about. Empty for the run as a whole."""
    lead: str
    """One sentence, which is enough for a reader in a hurry."""
    details: Sequence[str] = ()
    tone: Tone = Tone.PLAIN
    experiments: Mapping[str, str] = field(default_factory=dict)
    """Those that the lead opens with, in order, by the name that it gives them. The page links to their sections."""


def percent(share: float) -> str:
    """As exact as the tables' three decimals, and never rounded to none or all."""
    if 0 < share < 0.0005:
        return "under 0.1%"
    return "over 99.9%" if 0.9995 <= share < 1 else f"{share:.1%}".replace(".0%", "%")


def percent_with_interval(share: Estimate) -> str:
    if share.low is None or share.high is None:
        return percent(share.value)
    return f"{percent(share.value)} ({percent(share.low)} to {percent(share.high)})"


def counted(count: int, one: str, several: str = "") -> str:
    return f"{count:,} {one if count == 1 else several or one + 's'}"


def listed(names: Sequence[str], last: str = "and", most: int = MAX_LISTED) -> str:
    """Such as "a, b and 4 others"."""
    if len(names) > most + 1:
        names = [*names[:most], f"{len(names) - most} others"]
    return f" {last} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def quoted(classes: Sequence[str]) -> list[str]:
    """A class may be called "right" or "unknown"."""
    return [f"'{name}'" for name in classes]
