"""Privacy against accuracy: each audited dataset as two points, for the weakest and the strongest attacker."""

from typing import Any

from matplotlib.figure import Figure

from bedside.evaluation.plots import error_bars
from bedside.privacy.gate import MAX_ABOVE_CHANCE


def privacy_chart(audits: dict[str, dict[str, Any]]) -> Figure | None:
    """None when fewer than two datasets have both kinds of figure."""
    measured = {name: audit for name, audit in audits.items() if "expression" in audit and "attacks" in audit}
    if len(measured) < 2:
        return None
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    plain, strongest = figure.subplots(1, 2, sharey=True)
    for name, audit in measured.items():
        accuracy, rates = audit["expression"]["anonymized"], {a: r["rank1"] for a, r in audit["attacks"].items()}
        marker = {"surrogate": "D", "none": "s"}.get(audit["method"], "o")
        for axes, rate in ((plain, rates["plain_gallery"]), (strongest, max(rates.values(), key=lambda r: r["value"]))):
            axes.errorbar(
                rate["value"], accuracy["value"], error_bars(accuracy), error_bars(rate), marker, lw=0.8, label=name
            )
    gate = min(audit["chance"]["rank1"] for audit in measured.values()) + MAX_ABOVE_CHANCE
    strongest.axvspan(0, gate, color="0.9", label="release gate", zorder=0)
    plain.set(title="Recognizer with ordinary photos", ylabel="expression accuracy (linear model)")
    strongest.set(title="Strongest attack")
    for axes in (plain, strongest):
        axes.set(xlabel="people re-identified at rank 1", xlim=(-0.03, 1.03))
    figure.legend(*strongest.get_legend_handles_labels(), loc="outside right upper", fontsize=8, frameon=False)
    return figure
