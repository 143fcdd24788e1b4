"""Which columns are ordinary, and which others could hold a yes or a no in any language."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from bedside.readers.columns import ATTRIBUTES, value_of
from bedside.readers.vocabulary import consent_meaning, tidy

_BODY = frozenset({*ATTRIBUTES, "height", "weight", "bmi", "date_of_birth", "dob", "年龄", "性别"})
REMARKS = frozenset({"reason", "note", "notes", "comment", "comments", "原因", "备注"})
# What a list of withdrawals may add. None of it can say that someone is still in.
DETAILS = REMARKS | {"date", "since", "name", "日期", "姓名"}
_CIRCUMSTANCES = frozenset({"id", "time", "timestamp", "visit", "session", "site", "ward", "room", "bed", "camera"})
# Written by detectors, `bedside labels export`, Label Studio and REDCap.
_FROM_TOOLS = re.compile(
    r"[xy]_?m(in|ax)|width|score|confidence|proposed|annotat(or|ion_id)|(cre|upd)ated_at|lead_time|redcap_\w+"
)
_SEXES = ({"m", "f"}, {"m", "w"}, {"male", "female"}, {"男", "女"})
_DATE = re.compile(r"\d{1,4}([-./])\d\d?\1\d{1,4}\b")
_NUMBER = re.compile(r"-?\d+([.,]\d+)?")
# Yes, no and withdrawn; in a longer table, also pending, expired and other spellings.
_USUAL_ANSWERS, _MOST_ANSWERS = 3, 8
_CODE = re.compile(r"-1|\d|88|99")
_SHORT_WORD, _MOST_WORDS = 4, 3


def is_of_body(name: str, cells: Sequence[str]) -> bool:
    """Such as `age`, `weight_kg`, or a column of m and f under any heading."""
    return name in _BODY or set(_filled(cells)) in _SEXES or (name.partition("_")[0] in _BODY and is_measure(cells))


def is_ordinary(name: str, cells: Sequence[str]) -> bool:
    return name in DETAILS | _CIRCUMSTANCES or bool(_FROM_TOOLS.fullmatch(name)) or is_of_body(name, cells)


def is_measure(cells: Sequence[str]) -> bool:
    return all(map(_NUMBER.fullmatch, _filled(cells))) and not is_answer(cells)


def is_answer(cells: Sequence[str], *, of_one: bool = False) -> bool:
    """Whether a column sorts its rows into a few kinds: by words, codes, ticks or the presence of a date.

    The same text on every row tells nobody apart. It counts only if it is very short, or the table is `of_one` person.
    """
    filled = _filled(cells)
    has_blanks, values = len(filled) < len(cells), set(filled)
    if all(map(_NUMBER.fullmatch, values)):
        if len(values) < 2:
            return values == {"0"} or (values == {"1"} and (has_blanks or of_one))
        # Three rows of 1, 2 and 3 are only numbered.
        is_few = len(values - {"-1", "9", "88", "99"}) <= min(_USUAL_ANSWERS, max(2, len(cells) - 1))
        return is_few and all(map(_CODE.fullmatch, values))
    if any(map(says_no, values)):
        return True
    if all(map(_DATE.match, values)):
        return has_blanks
    counts = Counter(_DATE.sub("", value).strip() for value in filled)
    if all(re.search(r"\d$", value) for value in counts):  # Bed 4 and B12 are names.
        return False
    if len(counts) == 1:
        is_note = len(filled[0].split()) > _MOST_WORDS and 2 * len(filled) <= len(cells)
        return not is_note and (has_blanks or of_one or len(filled[0]) <= _SHORT_WORD)
    is_few = len(counts) <= max(_USUAL_ANSWERS, min(_MOST_ANSWERS, len(filled) // 3))
    return is_few or sum(count for _, count in counts.most_common(2)) >= 0.6 * len(filled)


def says_no(cell: str) -> bool:
    return not cell.isdecimal() and consent_meaning(cell) in ("no", "withdrawn", "expired")


def remarks_answer(cells: Sequence[str], people: Sequence[str]) -> bool:
    """Whether a column of remarks is used as a form's is. `people` says whose each row is.

    It is if every row has one of a few, or if a word or two set all of a person's rows apart. A sentence, or a word
    about one photo, is only a remark.
    """
    values, theirs = set(filled := _filled(cells)), defaultdict(set)
    if len(filled) == len(cells) and 1 < len(values) <= min(_USUAL_ANSWERS, len(cells) // 2):
        return True
    for person, cell in zip(people, cells, strict=True):
        theirs[person].add(tidy(value_of(cell)) or "")
    constant = {one for person, own in theirs.items() if person and len(own) == 1 for one in own if one}
    return is_answer(cells) and len(set(cells)) > 1 and any(len(one.split()) <= _MOST_WORDS for one in constant)


def answers_in(cells: Sequence[str]) -> list[str]:
    """The commonest first."""
    return [value for value, _ in Counter(_filled(cells)).most_common()]


def _filled(cells: Sequence[str]) -> list[str]:
    values = {cell: tidy(value_of(cell)) for cell in set(cells)}  # A mat's log has a million cells, and few values.
    return [value for cell in cells if (value := values[cell])]
