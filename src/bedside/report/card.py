"""The model card: what an export is, how well it did, and what it must not be trusted with. Aggregate facts only."""

from bedside.evaluation.results import VALIDATION_IS_TEST, Summary
from bedside.evaluation.shortcomings import plainly
from bedside.readers.settings import FACE_KINDS
from bedside.report.templating import markdown
from bedside.training.export import ExportFacts


def model_card(exported: ExportFacts, summary: Summary) -> str:
    warnings = [f"The model {words}." for words in plainly(summary.shortcomings)]
    return markdown(
        "card.md",
        exported=exported,
        bundle=exported.bundle,
        summary=summary,
        shows_faces=exported.bundle.kind in FACE_KINDS,
        warnings=warnings + [VALIDATION_IS_TEST] * summary.validation_is_test,
    )
