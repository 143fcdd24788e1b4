"""The words that describe samples: labels, their origins, age bands and reasons."""

import re
import unicodedata

HUMAN_LABELLED = "human-labelled"
MODEL_LABELLED = "model-labelled"

UNLABELLED = "unlabelled"
LABEL_DROPPED = "label dropped"
NOT_AN_EXPRESSION = "not an expression"
NO_MAJORITY = "no majority among the votes"
UNLISTED = "not in the table"
LICENCE_REFUSED = "licence not allowed"
NO_CONSENT = frozenset(f"consent {state}" for state in ("refused", "withdrawn", "expired", "not recorded"))
# Rows left out by choice. Unlike other rejections, they say nothing about the quality of the data.
SET_ASIDE = frozenset(
    {UNLABELLED, MODEL_LABELLED, LABEL_DROPPED, NOT_AN_EXPRESSION, NO_MAJORITY, UNLISTED, LICENCE_REFUSED, *NO_CONSENT}
)

_AGE_BANDS = ((25, "under 25"), (35, "25 to 34"), (50, "35 to 49"), (65, "50 to 64"), (80, "65 to 79"))
_SYNONYMS = {
    "anger": ("angry", "愤怒", "生气"),
    "contempt": ("contemptuous", "轻蔑"),
    "disgust": ("disgusted", "厌恶"),
    "fear": ("afraid", "fearful", "scared", "恐惧", "害怕"),
    "happiness": ("happy", "joy", "smile", "smiling", "高兴", "开心", "快乐"),
    "neutral": ("中性",),
    "sadness": ("sad", "悲伤", "伤心"),
    "surprise": ("surprised", "惊讶"),
    "positive": ("积极",),
    "negative": ("消极",),
}
_MEANINGS = {word: name for name, words in _SYNONYMS.items() for word in (name, *words)}
EXPRESSIONS = frozenset({*_SYNONYMS, "pain"})
POSTURES = frozenset({"supine", "prone", "lateral", "fetal", "left", "right", "sitting"})


def tidy(text: str | None) -> str | None:
    """One spelling for what differs only in case, spacing, Unicode form or a full stop. Blank text gives None."""
    return " ".join(unicodedata.normalize("NFKC", text or "").lower().split()).rstrip(".。") or None


def meaning(label: str) -> str:
    """The name that a label shares with its synonyms."""
    word = tidy(label) or ""
    return _MEANINGS.get(word, word)


def words_of(label: str) -> set[str]:
    return {meaning(word) for word in re.split(r"[\W_]+", label)}


def names_a_class(label: str) -> bool:
    return not words_of(label).isdisjoint(EXPRESSIONS | POSTURES)


def age_band(written: str) -> str:
    """An exact age can single a person out, and is too fine to group by. Text, such as a band, stays as it is."""
    try:
        years = float(re.sub(r"\s*(years?( old)?|yrs?|yo?|岁)$", "", written).replace(",", "."))
    except ValueError:
        return written
    return next((band for end, band in _AGE_BANDS if years < end), "80 and over")
