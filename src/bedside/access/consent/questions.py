"""What a user must declare before a source can be read, and the options that declare it."""

import json
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase

from bedside.core.errors import BedsideError

_MOST_SHOWN = 5


@dataclass(frozen=True)
class Choice:
    meaning: str
    key: str
    """Of a source in params.yaml."""
    value: str
    """As the option takes it."""

    def __str__(self) -> str:
        column, _, yes = self.value.partition("=")
        written = json.dumps({column: [yes]} if self.key == "consent_columns" else [self.value], ensure_ascii=False)
        option = f"--{self.key.removesuffix('s').replace('_', '-')} {shlex.quote(self.value)}"
        return f"  If {self.meaning}: {option}    (in params.yaml or Python, {self.key}: {written})"


@dataclass(frozen=True)
class Question:
    place: str
    """A file, or WORKBOOK/SHEET."""
    problem: str
    """It names no file, column or person."""
    choices: Sequence[Choice] = ()
    harmless: Sequence[Choice] = ()
    """Declarations that guess nobody's answer, since the table or column sets nobody apart from the others."""

    def __str__(self) -> str:
        return "\n".join([f"{self.place}: {self.problem}", *map(str, self.choices)])


class UnclearConsent(BedsideError):
    """Its text names no file, so that a stage may log it."""

    def __init__(self, *questions: Question) -> None:
        keys = dict.fromkeys(f"`{choice.key}`" for choice in questions[0].choices)
        advice = f" Declare what it is under the source's {' or '.join(keys)} in params.yaml." if keys else ""
        super().__init__(
            f"{questions[0].problem}{advice} `bedside inspect PATH`, run in this workspace, names the file"
            + (" and prints the line to add." if keys else ".")
        )
        self.questions = questions


@contextmanager
def naming_files() -> Iterator[None]:
    """For a command's own terminal, where a message may name the table."""
    try:
        yield
    except UnclearConsent as error:
        lines, more = list(map(str, error.questions[:_MOST_SHOWN])), len(error.questions) - _MOST_SHOWN
        raise BedsideError("\n".join([*lines, *[f"{more:,} more are like these."] * (more > 0)])) from None


def is_matched(place: str, patterns: Iterable[str]) -> bool:
    """A pattern may stand for the file's name, its path, or a folder above it."""
    parts = place.lower().split("/")
    runs = ["/".join(parts[start:end]) for end in range(1, len(parts) + 1) for start in range(end)]
    patterns = [pattern.lower().replace("\\", "/").removeprefix("./").strip("/") for pattern in patterns]
    return any(run == pattern or fnmatchcase(run, pattern) for pattern in patterns for run in runs)


def as_pattern(place: str, people: Iterable[str]) -> str:
    """With each person's id masked, since declarations go to git."""
    for person in sorted((one for one in people if one and one in place.lower()), key=len, reverse=True):
        mask = re.sub(r"\d" if re.fullmatch(r"\D{0,3}\d+", person) else ".", "?", person)
        place = re.sub(rf"(?<![^\W_]){re.escape(person)}(?![^\W_])", mask, place, flags=re.IGNORECASE)
    return re.sub(r"^(\.\./)+", "", place)
