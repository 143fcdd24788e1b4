"""Labels that are probably a slip of the hand, and would otherwise become a class of their own."""

import re
from collections.abc import Collection, Mapping, Sequence

from bedside.core.numerals import number_in
from bedside.readers.vocabulary import is_known_class, meaning

# Where neither of two spellings is a known word, the usual one must be this many times as frequent.
_OUTNUMBERED = 4
# A score is stray once it lies this many times the others' range beyond them.
_STRAY_RANGES = 5
# From here on, one character is a whole word.
_FIRST_IDEOGRAPH = "\u2e80"


def likely_typos(counts: Mapping[str, int]) -> dict[str, str]:
    """For each such label, the one that was probably meant. `counts` gives the samples of each label."""
    by_frequency = sorted(counts, key=lambda label: (counts[label], label))
    return {
        rare: usual
        for rare in by_frequency
        for usual in by_frequency
        if counts[usual] >= counts[rare] * (1 if is_known_class(usual) > is_known_class(rare) else _OUTNUMBERED)
        and meaning(rare) != meaning(usual)
        and _is_slip(rare, usual)
    }


def several_in_one(labels: Collection[str]) -> dict[str, str]:
    """What to say of lists like `eyes_closed;grimace`. A mark that a name could hold counts only between labels."""

    def is_list(label: str) -> bool:
        parts = [part.strip() for part in re.split(r"[;|,+&/]", label)]
        are_labels = all(part in labels for part in parts) and number_in(label) is None
        return sum(map(bool, parts)) > 1 and (are_labels or ";" in label or "|" in label)

    advice = "Give each a column of the table, with one label in a cell, and name each with --label-column."
    return {label: f"The label '{label}' holds several. {advice}" for label in labels if is_list(label)}


def stray_scores(labels: Collection[str], levels: Sequence[str]) -> set[str]:
    """Those beyond the declared `levels` or, like 99 among 0 to 10, far beyond the other scores."""
    scores = {label: number for label in labels if (number := number_in(label)) is not None}
    values = sorted({number for label in levels or labels if (number := number_in(label)) is not None})
    if not levels and len(values) > 3:
        low, second, *_, next_to_last, high = values
        values = values[second - low > _STRAY_RANGES * (high - second) :]
        values = values[: len(values) - (high - next_to_last > _STRAY_RANGES * (next_to_last - low))]
    return {label for label, score in scores.items() if values and not values[0] <= score <= values[-1]}


def _is_slip(written: str, meant: str) -> bool:
    words, meant_words = re.findall(r"[^\W\d_]+", written), re.findall(r"[^\W\d_]+", meant)
    if re.findall(r"[+-]?\d+|\+", written) != re.findall(r"[+-]?\d+|\+", meant):
        return False
    if "".join(words) == "".join(meant_words):
        return bool(words)
    differing = [(one, other) for one, other in zip(words, meant_words, strict=False) if one != other]
    return len(words) == len(meant_words) and len(differing) == 1 and _is_misspelling(*differing[0])


def _is_misspelling(written: str, meant: str) -> bool:
    """One letter added, dropped, changed or moved. But `mad` is not `sad`, nor `atypical` `typical`."""
    is_opposite = written == f"a{meant}" or (meant == f"a{written}" and not is_known_class(meant))
    if is_known_class(written) or is_opposite:
        return False
    is_telling = len(meant) > 3 or (len(meant) == 3 and set(written) == set(meant))
    return is_telling and meant[0] < _FIRST_IDEOGRAPH and not _shortenings(written).isdisjoint(_shortenings(meant))


def _shortenings(word: str) -> set[str]:
    return {word[:place] + word[place + 1 :] for place in range(len(word) + 1)}
