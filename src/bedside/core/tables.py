"""CSV and Markdown tables, in which users' words stay text."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from bedside.core.files import write_text

_FORMULA = re.compile(r"[=+@\t\r]|-(?!\d+(\.\d+)?\Z)")


def csv_text(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe. Numbers stay numbers."""
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow(map(_without_formula, columns))
    writer.writerows([_without_formula(row.get(column)) for column in columns] for row in rows)
    return buffer.getvalue()


def write_csv(
    target: Path, columns: Sequence[str], rows: Iterable[Mapping[str, Any]], *, owner_only: bool = False
) -> None:
    write_text(target, csv_text(columns, rows), owner_only=owner_only)


def as_text(words: str) -> str:
    """On one line, with no meaning as Markdown or HTML."""
    return re.sub(r"[\\`*_\[\]<>|&!#~$]", r"\\\g<0>", " ".join(words.split()))


def pipe_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """The cells are Markdown already: pass users' words through `as_text`."""
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [headings, ["---"] * len(headings), *rows])


def _without_formula(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
