"""Whether a table's row may be used. Anything short of a clear, current yes keeps it out."""

import re
from collections.abc import Collection, Mapping
from datetime import date, datetime
from itertools import product

from dateutil import parser

from bedside.core.errors import BedsideError
from bedside.sources.layouts.reader import Entry
from bedside.sources.vocabulary import consent_meaning, tidy

COLUMNS = {
    "consent": ("consent_status", "consent_given", "consented", "has_consent", "informed_consent", "同意", "知情同意"),
    "consent_expires": (
        "consent_expiry", "consent_expiry_date", "consent_expiration", "consent_until", "consent_valid_until",
        "expires", "expiry", "expiry_date", "valid_until",
    ),
    "consent_withdrawn": ("withdrawn", "withdrawn_on", "withdrawal_date"),
}  # fmt: skip
GIVEN = "given"
UNRECORDED = "consent not recorded"
WITHDRAWN = "consent withdrawn"

_REASONS = {
    "sharing": None,
    "yes": None,
    "no": "consent refused",
    "withdrawn": WITHDRAWN,
    "expired": "consent expired",
    "pending": UNRECORDED,
    "unknown": UNRECORDED,
}
_NO = ("no", "n", "false", "0", "否")
_NO_DATE = ("", "-", "na", "n/a", "none", "never")
_ABOUT_CONSENT = re.compile(r"consent|withdr|revok|expir|同意|撤回")
_HARMLESS = re.compile(r"(date_of_)?consent(_(date|form|version|by|notes?|id))?")


def refusal(cells: Mapping[str, str], line: int, today: date) -> str | None:
    """The reason to keep a row out. `cells` has those of `COLUMNS` that its table has."""
    if not is_no(cells.get("consent_withdrawn", "")):
        return WITHDRAWN
    word = consent_meaning(cells.get("consent", GIVEN))
    if word is None:
        raise BedsideError(f"Line {line} of the table: the consent is unclear. Write yes, no, withdrawn or expired.")
    return _REASONS[word] or ("consent expired" if _has_passed(cells.get("consent_expires", ""), line, today) else None)


def is_no(cell: str) -> bool:
    """In a column such as `withdrawn`, where a blank means the same."""
    return (tidy(cell) or "") in (*_NO, *_NO_DATE)


def is_consented(cell: str) -> bool:
    """A column with this word in it is about consent whatever its name, so its blanks could be refusals."""
    return tidy(cell) in ("consented", "consent", "consent given", "同意")


def refused_entry(file: str, subject: str | None, reason: str, part: int | None = None) -> Entry:
    """Without consent, a row keeps neither its label nor its attributes."""
    return Entry(file, subject=subject, part=part, consent=reason.removeprefix("consent "), reason=reason)


def scope(word: str) -> str:
    """What a yes allows. `bedside release` needs `sharing`."""
    return "sharing" if consent_meaning(word) == "sharing" else GIVEN


def narrower(first: str | None, second: str | None) -> str | None:
    """Of two rows' scopes, the one that allows less. None is a row that states none."""
    return GIVEN if GIVEN in (first, second) else first or second


def stated_refusal(word: str) -> str | None:
    """The reason to keep out a whole source, from the `consent` in its params."""
    stated = consent_meaning(word) or "pending"
    return None if stated == "unknown" else _REASONS[stated]


def is_about_consent(name: str) -> bool:
    return bool(_ABOUT_CONSENT.search(name.lower()))


def refuse_unread_columns(present: Collection[str], read: Collection[str]) -> None:
    """A `consent form` column is a detail beside a `consent` column, but may be the answer itself without one."""
    is_answered = any(name in read for name in ("consent", *COLUMNS["consent"]))
    for name in present:
        if name not in read and is_about_consent(name) and not (is_answered and _HARMLESS.fullmatch(name)):
            raise BedsideError(
                f"The table's column '{name}' seems to be about consent, and ignoring it could let a refused row in. "
                f"Rename it to one of {', '.join(COLUMNS)}, or to something unrelated."
            )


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
