"""Which model of a comparison is best on validation, and how sure that is."""

from collections.abc import Iterator, Sequence

from bedside.core.intervals import Estimate
from bedside.evaluation.comparison import NO_DIFFERENCE, UNPAIRED, ComparisonRow, Table
from bedside.evaluation.metrics import PLENTY_OF_PEOPLE, metric_named
from bedside.report.answers import MAX_LISTED, Answer, Tone, listed, percent_with_interval

_ALWAYS = "always answering "
_TIE = 1e-6


def leaders(table: Table) -> list[ComparisonRow]:
    """The best on validation, with any that tie. None in a table that validation cannot rank."""
    models = [row for row in table.rows if row.results and row.validation]
    best = max((_merit(table, row) for row in models), default=0)
    return [row for row in models if _merit(table, row) >= best - _TIE]


def best_model(table: Table, caveats: Sequence[str]) -> Answer:
    if not (tied := leaders(table)):
        why = f"A result has no validation {table.metric}. The test figures are below, but must not guide tuning."
        return Answer(table.title, "These cannot be ranked.", [why, *caveats], Tone.CAUTION)
    best, result = tied[0], tied[0].results[0]
    assert result.details.validation
    groups = result.details.validation.size.groups
    if len(tied) > 1:
        lead = f"{listed([row.variant for row in tied])} tie for best."
    elif sum(bool(row.results) for row in table.rows) > 1:
        lead = f"{best.variant} is best."
    else:
        lead = f"{best.variant} is the only model compared."
    averaged = f", averaged over {best.seeds} seeds" if best.seeds > 1 else ""
    scores = (
        f"{best.variant if len(tied) > 1 else 'It'} has {table.metric} {_score(table, best.ranked.score)} on "
        f"validation, and {_score(table, best.score)} on test{averaged}."
    )
    scores += f" Its test kappa is {kappa.text()}." if (kappa := best.beside.get("kappa")) else ""
    answered, when_answered, *_ = best.beside.values()
    if answered and when_answered and answered.value < 1:
        gave, did = "a class", f"correct on {percent_with_interval(when_answered)} of"
        if result.summary.scale:
            gave, did = "a score", f"off by {when_answered.text()} on"
        scores += f" It gave {gave} to {percent_with_interval(answered)} of the test samples, and was {did} those."
    beaten, doubted, unpaired = _rivals(table, tied)
    details = [scores, *caveats, *_sureness(beaten, doubted, unpaired, result.people(groups), groups)]
    if best is not table.rows[0] and any(row.results and row not in tied for row in table.rows[1:]):
        details.append("Its lead over the other variants was not measured, and could be chance.")
    if any(not name.startswith(_ALWAYS) for name in beaten) and all(row.seeds < 2 for row in table.rows):
        details.append("Each was trained once, and another seed could change that.")
    # The table has every warning. Up front, it is enough to doubt once that it beats the constant answer.
    has_doubted = any(name.startswith(_ALWAYS) for name in doubted)
    pairs = zip(best.warnings, best.plain_warnings(), strict=True)
    details += [plain for stored, plain in pairs if not (has_doubted and stored.startswith("is not clearly"))]
    named = {row.variant: row.results[0].name for row in tied[:MAX_LISTED]}
    return Answer(table.title, lead, details, _tone(best, bool(doubted or unpaired or caveats)), named)


def _rivals(table: Table, tied: list[ComparisonRow]) -> tuple[list[str], list[str], list[str]]:
    """Those that the best clearly beats, those that it may not, and those that it cannot be compared with.

    A table's differences are from its first row, so a variant that leads an ablation is compared with that alone.
    """
    first, best = table.rows[0], tied[0]
    if best is first:
        behind = [row for row in table.rows if row.ranked.score and row not in tied]
        verdicts = {_name(row): row.verdict for row in behind if _merit(table, row) < _merit(table, best) - _TIE}
    else:
        # The baseline is missing from the table if it failed, or was tested on other samples.
        is_baseline = not first.results[0].experiment.is_variant
        verdicts = {f"the baseline ({first.variant})" if is_baseline else first.variant: best.verdict}
    beaten = [name for name, verdict in verdicts.items() if verdict not in (NO_DIFFERENCE, UNPAIRED)]
    doubted, unpaired = ([name for name in verdicts if verdicts[name] == kind] for kind in (NO_DIFFERENCE, UNPAIRED))
    return beaten, doubted, unpaired


def _sureness(beaten: list[str], doubted: list[str], unpaired: list[str], people: str, groups: int) -> Iterator[str]:
    def names(rivals: list[str], last: str) -> str:
        """The constant answer is never hidden among "4 others"."""
        constant = [name for name in rivals if name.startswith(_ALWAYS)]
        models = [name for name in rivals if name not in constant]
        return f", {last} ".join(filter(None, [listed(models, last, 2), *constant]))

    if doubted and groups < PLENTY_OF_PEOPLE:
        yield f"Validation has {people}: too few to be sure that it beats {names(doubted, 'or')}."
    elif doubted:
        yield f"Validation has {people}, and its lead over {names(doubted, 'and')} could be chance."
    if beaten:
        yield f"{'It' if doubted else f'On the {people} in validation, it'} clearly beats {names(beaten, 'and')}."
    if unpaired:
        yield f"It was validated on other samples than {names(unpaired, 'and')}, so the order may mislead."


def _tone(best: ComparisonRow, has_doubts: bool) -> Tone:
    if any(warning.startswith("is no better") for warning in best.warnings):
        return Tone.BAD
    return Tone.CAUTION if has_doubts or best.warnings else Tone.GOOD


def _name(row: ComparisonRow) -> str:
    return row.variant if row.results else row.variant.replace("always ", _ALWAYS, 1).rpartition(" (")[0]


def _merit(table: Table, row: ComparisonRow) -> float:
    assert row.ranked.score
    return row.ranked.score.value * (1 if metric_named(table.metric).higher_is_better else -1)


def _score(table: Table, score: Estimate | None) -> str:
    assert score
    return percent_with_interval(score) if table.metric == "accuracy" else score.text()
