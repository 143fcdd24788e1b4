"""Which model of a comparison is best on validation, and how sure that is."""

from collections.abc import Iterator, Sequence

from bedside.core.intervals import Estimate
from bedside.evaluation.comparison import NO_DIFFERENCE, UNPAIRED, ComparisonRow, Table
from bedside.evaluation.metrics import PLENTY_OF_PEOPLE, metric_named
from bedside.evaluation.results import Result
from bedside.evaluation.shortcomings import Flaw
from bedside.report.answers import MAX_LISTED, Answer, Tone, listed, percent_with_interval

Rows = list[ComparisonRow]
_TIE = 1e-6


def leaders(table: Table) -> Rows:
    """The best on validation, with any that tie. None in a table that validation cannot rank."""
    models = [row for row in table.rows if row.results and row.validation]
    best = max((_merit(table, row) for row in models), default=0)
    return [row for row in models if _merit(table, row) >= best - _TIE]


def best_model(table: Table, caveats: Sequence[str]) -> Answer:
    if not (tied := leaders(table)):
        why = f"A result has no validation {table.metric}. The test figures are below, but must not guide tuning."
        return Answer(table.title, "These cannot be ranked.", [why, *caveats], Tone.CAUTION)
    best = tied[0]
    if len(tied) > 1:
        lead = f"{listed([row.variant for row in tied])} tie for best."
    elif sum(bool(row.results) for row in table.rows) > 1:
        lead = f"{best.variant} is best."
    else:
        lead = f"{best.variant} is the only model compared."
    beaten, doubted, unpaired = _rivals(table, tied)
    details = [_scores(table, tied), *caveats, *_sureness(table, beaten, doubted, unpaired, best.results[0])]
    if best is not table.rows[0] and any(row.results and row not in tied for row in table.rows[1:]):
        details.append("Its lead over the other variants was not measured, and could be chance.")
    if any(row.results for row in beaten) and all(row.seeds < 2 for row in table.rows):
        details.append("Each was trained once, and another seed could change that.")
    # The table has every warning. Up front, it is enough to doubt once that it beats the constant answer.
    details += best.plain_warnings(but=None if all(row.results for row in doubted) else Flaw.UNSURE)
    flaws = {one.flaw for one in best.shortcomings()}
    tone = (
        Tone.BAD if Flaw.NO_BETTER in flaws else Tone.CAUTION if flaws or doubted or unpaired or caveats else Tone.GOOD
    )
    return Answer(table.title, lead, details, tone, {row.variant: row.results[0].name for row in tied[:MAX_LISTED]})


def _scores(table: Table, tied: Rows) -> str:
    best, worded = tied[0], percent_with_interval if table.metric == "accuracy" else Estimate.text
    assert best.ranked.score and best.score
    averaged = f", averaged over {best.seeds} seeds" if best.seeds > 1 else ""
    scores = (
        f"{best.variant if len(tied) > 1 else 'It'} has {table.metric} {worded(best.ranked.score)} on "
        f"validation, and {worded(best.score)} on test{averaged}."
    )
    scores += f" Its test kappa is {kappa.text()}." if (kappa := best.beside.get("kappa")) else ""
    answered, when_answered, *_ = best.beside.values()
    if answered and when_answered and answered.value < 1:
        gave, did = "a class", f"correct on {percent_with_interval(when_answered)} of"
        if best.results[0].summary.scale:
            gave, did = "a score", f"off by {when_answered.text()} on"
        scores += f" It gave {gave} to {percent_with_interval(answered)} of the test samples, and was {did} those."
    return scores


def _rivals(table: Table, tied: Rows) -> tuple[Rows, Rows, Rows]:
    """Those that the best clearly beats, those that it may not, and those that it cannot be compared with.

    A table's differences are from its first row, so a variant that leads an ablation is compared with that alone.
    """
    first, best = table.rows[0], tied[0]
    if best is first:
        behind = [row for row in table.rows if row.ranked.score and _merit(table, row) < _merit(table, best) - _TIE]
        verdicts = [(row, row.verdict) for row in behind]
    else:
        verdicts = [(first, best.verdict)]
    beaten = [row for row, verdict in verdicts if verdict not in (NO_DIFFERENCE, UNPAIRED)]
    doubted, unpaired = ([row for row, verdict in verdicts if verdict == kind] for kind in (NO_DIFFERENCE, UNPAIRED))
    return beaten, doubted, unpaired


def _sureness(table: Table, beaten: Rows, doubted: Rows, unpaired: Rows, best: Result) -> Iterator[str]:
    def names(rivals: Rows, last: str) -> str:
        """The constant answer is never hidden among "4 others"."""
        # The baseline is missing from the table if it failed, or was tested on other samples.
        if rivals[0] is table.rows[0] and not rivals[0].results[0].experiment.is_variant:
            return f"the baseline ({rivals[0].variant})"
        constant = [f"always answering '{best.summary.commonest_class}'" for row in rivals if not row.results]
        return f", {last} ".join(
            filter(None, [listed([row.variant for row in rivals if row.results], last, 2), *constant])
        )

    assert best.details.validation
    people = best.people(groups := best.details.validation.size.groups)
    if doubted and groups < PLENTY_OF_PEOPLE:
        yield f"Validation has {people}: too few to be sure that it beats {names(doubted, 'or')}."
    elif doubted:
        yield f"Validation has {people}, and its lead over {names(doubted, 'and')} could be chance."
    if beaten:
        yield f"{'It' if doubted else f'On the {people} in validation, it'} clearly beats {names(beaten, 'and')}."
    if unpaired:
        yield f"It was validated on other samples than {names(unpaired, 'and')}, so the order may mislead."


def _merit(table: Table, row: ComparisonRow) -> float:
    assert row.ranked.score
    return metric_named(table.metric).merit(row.ranked.score.value)
