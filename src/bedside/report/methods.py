"""reports/methods.md: methods, participants, flow and results, to start a paper from."""

from pathlib import Path

import pandas as pd

from bedside.core import small_cells
from bedside.core.files import whole_folder, write_text
from bedside.dataset.filters import offered
from bedside.readers.catalog import CATALOG
from bedside.report.answers import percent
from bedside.report.contents import Report
from bedside.report.datasets import DatasetFacts
from bedside.report.templating import markdown

_COLUMNS = (*small_cells.COLUMNS, "parent", "source", "split", "label_origin", "votes")


def write_methods(report: Report, folder: Path) -> None:
    with whole_folder(folder / "figures") as figures:
        for name, facts in report.experiments.items():
            for kind, curve in facts.curves.items():
                (figures / f"{name}.{kind}.svg").write_bytes(curve.svg)
    whole = {name: data.dataset for name, data in report.datasets.items() if data.filtered}
    rows = {name: offered(dataset.manifest("filter", _COLUMNS)) for name, dataset in whole.items()}
    text = markdown("methods.md", report=report, offered=rows, catalog=CATALOG, participants=_participants)
    write_text(folder / "methods.md", text)


def _participants(rows: pd.DataFrame, data: DatasetFacts) -> dict[str, dict[str, str]]:
    """By column and line. The groups are those of the filter's summary and the test's views, and give away no more."""
    own = rows[~(rows["public"].fillna(False) & rows["source"].isin(data.dataset.settings.split.train_only))]
    parts, everyone = {"All": own}, small_cells.groups_by_attribute(own, rows)
    if own["split"].isin(["train", "val"]).any():
        parts["Of whom tested"] = own[own["split"].isin(["test", "cv"])]
    columns = {}
    for heading, part in parts.items():
        people = small_cells.people_of(part)
        total = people[part["subject"].notna() | (not data.names_people)].nunique()
        columns[heading] = column = {"People" if data.names_people else "Pictures or clips": f"{total:,}"}
        for attribute, cells in small_cells.groups_by_attribute(part, rows).items():
            for value, inside in cells.items():
                # The test may pool more values as its others than the whole dataset does.
                if value != small_cells.OTHERS or cells.keys() == everyone.get(attribute, {}).keys():
                    count = people[inside].nunique()
                    column[f"{attribute}: {value}"] = f"{count:,} ({percent(count / total)})"
    return columns
