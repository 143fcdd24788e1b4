"""Comparison tables for the terminal, papers and spreadsheets, in which names stay text."""

import re
from textwrap import fill

from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Column
from rich.table import Table as Grid
from rich.text import Text

from bedside.core.intervals import Estimate
from bedside.core.tables import as_text, csv_text, pipe_table
from bedside.evaluation.comparison import Standing, Table

TERMINAL_COLUMNS, _FIGURE_COLUMNS = 100, 14
_STACKED = re.compile(r" \((.+)\)")
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}


def terminal(tables: list[Table]) -> str:
    """To fit the width, what follows the verdict is a second grid, and an interval stands under its figure."""
    console = Console(width=TERMINAL_COLUMNS, color_system=None)
    with console.capture() as captured:
        for table in tables:
            cells = table.cells()
            variant, *others = cells[0]
            cut = others.index("verdict") + 1
            console.print(Text(f"\n{table.title} ({table.note})"))
            for headings in (others[:cut], others[cut:]):
                console.print("", _grid(variant, headings, cells))
            for warning in table.warnings():
                console.print(Padding(Text(f"Warning: {warning}"), (0, 1)))
    return "\n".join(line.rstrip() for line in captured.get().splitlines()) + "\n"


def _grid(name: str, headings: list[str], cells: list[dict[str, str]]) -> Grid:
    grid = Grid(Column(name, overflow="fold"), box=box.SIMPLE_HEAD, show_edge=False, collapse_padding=True)
    for heading in headings:
        grid.add_column(fill(heading, _FIGURE_COLUMNS), no_wrap=True)
    for row in cells:
        stacked = (_STACKED.sub(r"\n\1", row[heading]) for heading in headings)
        grid.add_row(
            Text(row[name]), *(Text(text if "\n" in text else fill(text, _FIGURE_COLUMNS)) for text in stacked)
        )
    return grid


def markdown(tables: list[Table]) -> str:
    blocks = []
    for table in tables:
        cells = table.cells()
        body = pipe_table([*map(as_text, cells[0])], ([*map(as_text, row.values())] for row in cells))
        blocks.append(f"**{as_text(table.title)}** ({table.note})\n\n{body}\n")
        blocks += [f"Warning: {as_text(warning)}\n" for warning in table.warnings()]
    return "\n".join(blocks)


def latex(tables: list[Table]) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"[\\~^&%$#_{}]", lambda found: _LATEX.get(found[0], "\\" + found[0]), text)

    blocks = []
    for table in tables:
        cells = table.cells()
        header, *rows = (" & ".join(map(escaped, row)) + r" \\" for row in [[*cells[0]], *(r.values() for r in cells)])
        caption = escaped(". ".join([f"{table.title} ({table.note})", " ".join(table.warnings())]).rstrip())
        opening = [r"\begin{table}", rf"\caption{{{caption}}}", rf"\begin{{tabular}}{{{'l' * len(cells[0])}}}"]
        blocks.append("\n".join([*opening, header, r"\hline", *rows, r"\end{tabular}", r"\end{table}", ""]))
    return "\n".join(blocks)


def csv(tables: list[Table]) -> str:
    """A figure with no prefix is the test's."""

    def columns(prefix: str, figure: Estimate | None) -> dict[str, float | None]:
        return {prefix + key: getattr(figure, key, None) for key in ("value", "low", "high")}

    def figures(prefix: str, standing: Standing) -> dict[str, float | None]:
        return columns(prefix, standing.score) | columns(f"{prefix}difference_", standing.difference)

    records = [
        {"table": table.title, "variant": row.variant, "seeds": row.seeds, "parameters": row.parameters}
        | {"metric": table.metric, **figures("", row.test)}
        | {"verdict": row.verdict, "paper": row.paper, "protocol": table.note}
        | figures("validation_", row.validation or Standing())
        | {"test_verdict": row.test.verdict, "warnings": "; ".join(row.warnings)}
        | {key: part for name, figure in row.beside.items() for key, part in columns(f"{name}_", figure).items()}
        for table in tables
        for row in table.rows
    ]
    return csv_text([*dict.fromkeys(key for record in records for key in record)], records)


FORMATS = {"terminal": terminal, "markdown": markdown, "csv": csv, "latex": latex}
