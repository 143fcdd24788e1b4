"""Aggregate figures of one experiment. None shows a person."""

import math
import warnings
from pathlib import Path
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.text import Text

from bedside.core.scale import Scale
from bedside.core.tables import write_csv
from bedside.dataset.split.partitions import REFIT
from bedside.evaluation.outcomes import given_scores
from bedside.training.record import Fit

# As wide as a phone, so that the report never shrinks a figure's lettering.
WIDTH_INCHES = 3.6
DOTS_PER_INCH = 160
_MOST_TICKS = 11


def save(figure: Figure, target: Any, kind: str = "png") -> None:
    for text in figure.findobj(Text):
        text.set_parse_math(False)  # A label may hold dollar signs.
    undated = {"Date": None, "Creator": None} if kind == "svg" else {"Software": None}
    with warnings.catch_warnings(), rc_context({"svg.fonttype": "none", "svg.hashsalt": "bedside"}):
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(target, format=kind, dpi=DOTS_PER_INCH, bbox_inches="tight", metadata=undated)


def confusion_counts(table: pd.DataFrame, classes: list[str]) -> pd.DataFrame:
    """True classes by predicted ones. Refusals and samples without an answer get columns where there are any."""
    names = [*classes, "(unknown)", "(miss)"]
    truth, said = (table[column].to_numpy() for column in ("truth", "predicted"))
    counts = np.zeros((len(names), len(names)), int)
    np.add.at(counts, (np.where(truth < 0, -2, truth), np.where(table["refused"], -2, said)), 1)
    is_class = np.arange(len(names)) < len(classes)
    return pd.DataFrame(counts, names, names).loc[is_class | counts.any(axis=1), is_class | counts.any(axis=0)]


def draw_confusion(folder: Path, matrix: pd.DataFrame, title: str) -> None:
    side = 2.4 + 0.32 * len(matrix)
    figure = Figure(figsize=(side, side))
    axes = figure.subplots()
    shares = matrix.to_numpy() / matrix.to_numpy().sum(axis=1, keepdims=True).clip(1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in np.ndenumerate(matrix.to_numpy()):
        colour = "white" if shares[row, column] > 0.6 else "black"
        axes.text(column, row, str(count or ""), ha="center", va="center", fontsize=8, color=colour)
    axes.set_xticks(range(matrix.shape[1]), matrix.columns, rotation=45, ha="right")
    axes.set_yticks(range(matrix.shape[0]), matrix.index)
    axes.set(xlabel="predicted", ylabel="true", title=title)
    save(figure, folder / "confusion.png")


def draw_scores(folder: Path, table: pd.DataFrame, scale: Scale, title: str) -> None:
    """Predicted against true, a box for each true level."""
    said = pd.Series(given_scores(table), table.index)[table["truth"] >= 0].dropna().groupby(table["truth"])
    figure = Figure(figsize=(WIDTH_INCHES, WIDTH_INCHES), layout="constrained")
    axes, width = figure.subplots(), np.diff(scale.values).min() / 2
    axes.plot(scale.values, scale.values, ":", color="grey")
    for level, scores in said:
        axes.boxplot(scores, positions=[scale.values[level]], widths=width, whis=(10, 90), showfliers=False)
    every = math.ceil(len(scale.levels) / _MOST_TICKS)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(scale.values[::every], scale.levels[::every], fontsize=8)
    axes.set(xlim=scale.values[[0, -1]] + [-width, width], xlabel="true score")
    axes.set_ylabel("predicted: median, 50% and 80% of answers", fontsize=9)
    axes.set_title(fill(title, 40), fontsize=10)
    save(figure, folder / "scores.png")


def draw_history(folder: Path, fits: dict[str, Fit], title: str) -> None:
    """A single epoch, such as a probe's, makes no curve."""
    rows = [
        {"epoch": epoch, "fit": name, **entry}
        for name, fit in fits.items()
        for epoch, entry in enumerate(fit.history, 1)
    ]
    validated = "mae" if any("val_mae" in row for row in rows) else "accuracy"
    panels = {"train_loss": "training loss", f"val_{validated}": f"validation {validated}"}
    history = pd.DataFrame(rows, columns=(columns := ["fit", "epoch", *panels]))
    write_csv(folder / "history.csv", columns, rows)
    if len(rows) == len(fits):
        return
    figure = Figure(figsize=(WIDTH_INCHES, 4), layout="constrained")
    kept = history[history["epoch"] == history["fit"].map({name: fit.best_epoch for name, fit in fits.items()})]
    for axes, (metric, words) in zip(figure.subplots(2, sharex=True), panels.items(), strict=True):
        for name, curve in history.groupby("fit"):
            style = {"color": "black", "label": "refit, which is exported"} if name == REFIT else {}
            axes.plot(curve["epoch"], curve[metric], marker=".", **style)
        axes.plot(kept["epoch"], kept[metric], "ko", markersize=9, fillstyle="none", label="kept epoch")
        axes.set_ylabel(words)
    axes.set_xlabel("epoch")
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    figure.axes[0].legend(fontsize=9)
    figure.suptitle(fill(title, 40), fontsize=10)
    save(figure, folder / "curves.png")
