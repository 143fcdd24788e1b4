"""Users' words in the Markdown that we write."""

import re
from collections.abc import Iterable, Sequence


def as_text(words: str) -> str:
    """On one line, with no meaning as Markdown or HTML."""
    return re.sub(r"[\\`*_\[\]<>|&!#]", r"\\\g<0>", " ".join(words.split()))


def pipe_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """The cells are Markdown already: pass users' words through `as_text`."""
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [headings, ["---"] * len(headings), *rows])
