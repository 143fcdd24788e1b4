"""What a cell, a heading or a file's name says of consent. Anything short of a clear, current yes is a no."""

import posixpath
import re
from collections.abc import Collection
from datetime import date, datetime
from itertools import product

from dateutil import parser

from bedside.core.errors import BedsideError
from bedside.readers.entry import Entry
from bedside.readers.settings import BLANK
from bedside.readers.vocabulary import consent_meaning, tidy

LIMITS = frozenset({"consent_expires", "consent_withdrawn"})
GIVEN = "given"
UNRECORDED = "consent not recorded"
WITHDRAWN = "consent withdrawn"
REFUSED = "consent refused"

_REASONS = {
    "sharing": None,
    "yes": None,
    "no": REFUSED,
    "withdrawn": WITHDRAWN,
    "expired": "consent expired",
    "pending": UNRECORDED,
    "unknown": UNRECORDED,
}
_STRICTEST_FIRST = (WITHDRAWN, REFUSED, "consent expired", UNRECORDED, GIVEN, "sharing")
_MOST_WORDS = 4
_NO = ("no", "n", "false", "0", "否")
_NO_DATE = ("", "-", "na", "n/a", "none", "never")
_NOT_ASKED = ("", "-", "na", "n/a", "#n/a", "nan", "null")
_ABOUT_CONSENT = re.compile(r"(^|_)(consent|withdr|revok)|同意|撤回")
_DETAIL = re.compile(r"(date_of_)?consent(_(date|form|version|by|notes?|id))?")

# The names under which a register, a list of withdrawals or a scanned form needs no declaration.
_GAP = r"[ _-]?"
_WITHDRAWAL = (
    rf"withdr(?:awn|ew|awals?)|revo(?:ked|cations?)|opt(?:ed)?{_GAP}outs?|do{_GAP}n[o'’]?t{_GAP}(?:use|include)"
    rf"|(?:no|not|non|without){_GAP}consent(?:ed)?|unconsented|撤回|撤销|不同意|退出"
)
_REFUSAL = rf"{_WITHDRAWAL}|refus(?:ed|als?)|declined|exclu(?:ded?|sions?)|drop(?:ped)?{_GAP}outs?|拒绝|排除"
_FILLER = (
    r"(?:[\W\d_]|patients?|subjects?|participants?|people|persons?|ids?|list|log|register|of|consents?|名单|患者|已)*"
)
_FORMS_FOLDER = r"(signed|scanned|informed|patient|[\W\d_])*consents?(forms?|scans?|[\W\d_])*|(知情)?同意书"


def answer(role: str, cell: str, yes: Collection[str] | None, line: int, today: date) -> str | None:
    """A reason to keep the row out, or else the scope that it allows. A date that has not passed states none.

    `yes` are the values that a declaration lets in. None is a blank, which gives no answer.
    """
    written = _value(cell)
    if yes is not None and (written or BLANK) in map(_value, yes):
        return scope(cell)
    if yes is None and role == "consent_withdrawn":
        return "" if written in (*_NO, *_NO_DATE) else WITHDRAWN
    if yes is None and role == "consent_expires":
        return "consent expired" if _has_passed(cell, line, today) else ""
    if written in _NOT_ASKED:
        return None
    word = consent_meaning(cell)
    if yes is not None:
        return _REASONS.get(word or "no") or _REASONS["no"]
    if word is None:
        raise UnknownAnswer(f"Line {line} of the table: the consent is unclear. Write yes, no, withdrawn or expired.")
    return _REASONS[word] or scope(cell)


class UnknownAnswer(BedsideError):
    pass


def refused_entry(file: str, subject: str | None, reason: str, part: int | None = None) -> Entry:
    """Without consent, a row keeps neither its label nor its attributes."""
    return Entry(file, subject=subject, part=part, consent=reason.removeprefix("consent "), reason=reason)


def scope(word: str) -> str:
    """What a yes allows. `bedside release` needs `sharing`."""
    return "sharing" if consent_meaning(word) == "sharing" else GIVEN


def strictest(*answers: str | None) -> str:
    """The answer that allows least. None and an empty text are rows that state none."""
    return next((answer for answer in _STRICTEST_FIRST if answer in answers), "")


def stated_refusal(word: str) -> str | None:
    """The reason to keep out a whole source, from the `consent` in its params."""
    stated = consent_meaning(word) or "pending"
    return None if stated == "unknown" else _REASONS[stated]


def is_consent_heading(name: str) -> bool:
    """Such as `photo_consent`. It is read only if it is one of `CONSENT_COLUMNS`, or is declared."""
    return bool(_ABOUT_CONSENT.search(name)) and name.count("_") < _MOST_WORDS


def is_detail(name: str) -> bool:
    """A `consent form` column is a detail beside a `consent` column, but may be the answer itself without one."""
    return bool(_DETAIL.fullmatch(name))


def _value(cell: str) -> str:
    return (tidy(cell) or "").removesuffix(".0")


def _has_passed(written: str, line: int, today: date) -> bool:
    """Consent holds through its last day. 01/02/2030 needs no guess while both of its readings give one answer."""
    if written.lower() in _NO_DATE:
        return False
    answers = {day < today for day in _readings(written)}
    if len(answers) != 1:
        raise BedsideError(f"Line {line} of the table: the consent's expiry date is unclear. Write it as YYYY-MM-DD.")
    return answers.pop()


def _readings(written: str) -> set[date]:
    text = re.sub("[年月]", "-", written).replace("日", "")
    day_first = (False,) if re.match(r"\d{4}", text) else (False, True)
    # Whatever the text leaves out is filled in both ways, so a bare year or month is judged by its two ends.
    fillers = (datetime(1900, 1, 1), datetime(2999, 12, 31))
    try:
        return {
            parser.parse(text, dayfirst=first, default=filler, ignoretz=True).date()
            for first, filler in product(day_first, fillers)
        }
    except (ValueError, OverflowError):
        return set()


def titles_of(file: str) -> list[str]:
    """A file's own name, and its folder's if that is one of these."""
    return [stem_of(file), *filter(names_consent, [_folder(file)])]


def names_consent(title: str) -> bool:
    """Whether it claims to be a register or a list of withdrawals, so that it must be readable as one."""
    return bool(re.fullmatch(rf"{_FILLER}(?:{_REFUSAL}|consents?|(知情)?同意){_FILLER}", title.lower()))


def names_withdrawals(title: str) -> bool:
    """`Withdrawn patients 2030` does, and `not withdrawn` does not."""
    return bool(re.fullmatch(rf"{_FILLER}(?:{_WITHDRAWAL}){_FILLER}", title.lower()))


def names_refusals(title: str) -> bool:
    """As `names_withdrawals`, and words such as `excluded` that may have other causes."""
    return bool(re.fullmatch(rf"{_FILLER}(?:{_REFUSAL}){_FILLER}", title.lower()))


def is_marked_withdrawn(file: str, *, by_own_name: bool = True) -> bool:
    """By a folder above it or by its own name."""
    in_name = by_own_name and re.search(_WITHDRAWAL, stem_of(file))
    return bool(in_name) or any(map(names_refusals, file.split("/")[:-1]))


def is_form(file: str) -> bool:
    return bool(re.fullmatch(_FORMS_FOLDER, _folder(file)) or re.search(rf"consent{_GAP}form|同意书", stem_of(file)))


def stem_of(file: str) -> str:
    return posixpath.splitext(posixpath.basename(file))[0].lower()


def _folder(file: str) -> str:
    return posixpath.basename(posixpath.dirname(file)).lower()
