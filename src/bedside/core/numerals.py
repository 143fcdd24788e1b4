"""Labels that are numbers."""

import re
from collections.abc import Iterable

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
# A larger one is an id or a date.
_LARGEST = 1e9


def number_in(label: str) -> float | None:
    """With a decimal point or comma. None for any other text."""
    text = label.strip().replace("\N{MINUS SIGN}", "-").replace(",", ".")
    return float(text) if _NUMBER.fullmatch(text) and abs(float(text)) < _LARGEST else None


def in_order(labels: Iterable[str]) -> list[str]:
    """Numbers by their value, and then words by the alphabet."""
    return sorted(labels, key=lambda label: (number_in(label) is None, number_in(label) or 0, label))
