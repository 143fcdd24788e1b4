"""An evaluation on new data as one page that needs no other file, and as lines for the terminal."""

from importlib.resources import files
from typing import TYPE_CHECKING

from bedside.core.intervals import Estimate
from bedside.evaluation.conditions import CONDITIONS
from bedside.evaluation.drift import with_rejections
from bedside.evaluation.measures import measure_named
from bedside.evaluation.metrics import chief_metric
from bedside.report import glossary
from bedside.report.answers import Answer, Tone, counted, percent_with_interval
from bedside.report.templating import environment

if TYPE_CHECKING:
    from bedside.new_data.evaluation import Evaluation

_TONES = {"drift": Tone.BAD, "cannot-tell": Tone.CAUTION, "no-drift": Tone.GOOD}
_VIEWS = {
    "unseen": "without the people and pictures that the model learned from",
    "filtered": "without the samples that were rejected",
    "lacking-classes": "samples of classes that the model lacks, for which any answer is wrong",
    "simulated-mean": "all the simulated conditions together",
    **{name: f"a face {condition.phrase}" for name, condition in CONDITIONS.items()},
}


def page(found: "Evaluation") -> str:
    template = environment().from_string((files(__package__) / "page.html").read_text(encoding="utf-8"))
    figures, baseline = found.figures(), found.baseline.profile if found.baseline else {}
    return template.render(
        found=found,
        answers=answers(found),
        figures=figures,
        metric=chief_metric(figures.get("main", {})),
        groups={name: figures[name] for name in found.views if name not in ("main", *_VIEWS)},
        here=with_rejections(found.profile, baseline),
        baseline=with_rejections(baseline, found.profile),
        measure_named=measure_named,
        glossary=glossary,
        meanings=_VIEWS,
    )


def answers(found: "Evaluation") -> list[Answer]:
    against = [f"It is compared with {found.baseline.about}."] if found.baseline and found.baseline.profile else []
    if found.baseline is found.home and (found.verdict == "drift" or not against):
        against.append("To compare with other data that you trust, evaluate that, and give its OUT as --baseline.")
    return [
        _accuracy(found),
        Answer("", found.drift.why, against, _TONES[found.verdict]),
        *(Answer("", warning, tone=Tone.CAUTION) for warning in found.warnings),
    ]


def _accuracy(found: "Evaluation") -> Answer:
    if not (view := found.views.get("main")):
        return Answer(
            "", f"None of the {counted(found.samples, 'sample')} has one of the model's classes as its label."
        )
    figures, home = view.estimates(), found.home.figures if found.home else {}
    people = counted(view.groups, "person", "people") if found.people_are_known else counted(view.groups, "file")
    details = [f"It answers {percent_with_interval(figures['answered'])}, and a missing answer counts as wrong."]
    if found.home and home:
        details.append(f"On {found.home.about}, it had {_score(home)}.")
    else:
        details.append("Its own test figures are in its MODEL_CARD.md.")
    if unseen := found.views.get("unseen"):
        details.append(f"Without the people and pictures that it learned from, it has {_score(unseen.estimates())}.")
    if not found.people_are_known:
        details.append("Without --subject-pattern each file counts as a person, so the intervals may be too narrow.")
    return Answer("", f"The model has {_score(figures)} on {counted(view.samples, 'sample')} of {people}.", details)


def _score(figures: dict[str, Estimate]) -> str:
    if "mae" in figures:
        return f"a mean error of {figures['mae'].text()}"
    return f"an accuracy of {percent_with_interval(figures['accuracy'])}"
