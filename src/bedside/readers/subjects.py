"""People's ids in file paths."""

import re

# The start of P07_03.jpg or patient-12 (2).png. Cameras' own prefixes number pictures, not people.
_NUMBERED = re.compile(r"(?!img|dsc|pxl|dji|image|photo|frame)([^\W\d_]+[-_]?)\d+([-_ ])", re.IGNORECASE)
# The folder, the folder above it, and the name up to its first underscore.
_USUAL_PATTERNS = (r"([^/]+)/[^/]+$", r"([^/]+)/[^/]+/[^/]+$", r"([^/_]+)_[^/]*$")


def subject_in(file: str, pattern: str) -> str | None:
    match = re.search(pattern, file)
    return (match.group(min(1, match.re.groups)) or None) if match else None


def names_subject(name: str, subject: str) -> bool:
    """Whether a file's or folder's name holds the id as a word."""
    return bool(re.search(rf"(?<![^\W_]){re.escape(subject)}(?![^\W_])", name, re.IGNORECASE))


def id_form(subject: str) -> str:
    """What the ids of one scheme share: P07 and P112 have one form, and a record number such as 48210 another."""
    return re.sub(r"\d+", lambda digits: "0" if len(digits[0]) <= 3 else "0" * len(digits[0]), subject)


def bare_id(subject: str) -> str:
    """The same for P-07, p7 and 7, which could be one person typed in three ways."""
    numbers = [digits.lstrip("0") or "0" for digits in re.findall(r"\d+", subject)]
    return " ".join(numbers or sorted(re.split(r"[\W_]+", subject)))


def likely_pattern(files: list[str], labels: set[str]) -> tuple[str, int] | None:
    """A pattern that may find the people, and how many it finds. It is only ever suggested: a wrong one would leak."""
    numbered = _NUMBERED.match(files[0].rpartition("/")[2])
    for pattern in ([rf"({numbered[1]}\d+){numbered[2]}"] if numbered else []) + list(_USUAL_PATTERNS):
        people = {(subject_in(file, pattern) or "").lower() for file in files}
        if 2 <= len(people) < len(files) and people.isdisjoint({"", "train", "test", *labels}):
            return pattern, len(people)
    return None
