"""The templates' environments. In HTML and in Markdown alike, every value that is put in stays text."""

import re
from functools import cache
from pathlib import PurePath
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from bedside.core.intervals import REPLICATES
from bedside.core.small_cells import MIN_PEOPLE
from bedside.core.tables import as_text
from bedside.evaluation.metrics import METRICS
from bedside.evaluation.views import CONSTANT, TRAINED_ON
from bedside.report import answers, glossary
from bedside.report.ward import ward_sentence

_CODE = re.compile(r"`([\w .:@-]+)`")


def environment(*, autoescape: bool = True, **options: Any) -> Environment:
    made = Environment(loader=PackageLoader(__package__), autoescape=autoescape, undefined=StrictUndefined, **options)
    made.filters.update(
        prose=_prose,
        linked_lead=_linked_lead,
        number="{:,}".format,
        percent=answers.percent,
        counted=answers.counted,
        listed=answers.listed,
        quoted=answers.quoted,
        file_name=lambda path: PurePath(path).name,
    )
    made.globals.update(say=say, glossary=glossary, ward_sentence=ward_sentence)
    made.globals.update(constant_views=CONSTANT, trained_on=TRAINED_ON, metrics=METRICS)
    made.globals.update(replicates=REPLICATES, min_people=MIN_PEOPLE)
    made.tests["recall_of_class"] = lambda metric: metric.startswith("recall/")
    return made


def markdown(template: str, **values: Any) -> str:
    made = environment(autoescape=False, trim_blocks=True, finalize=lambda value: as_text(str(value)))
    return re.sub(r"\n{3,}", "\n\n", made.get_template(template).render(values)).strip() + "\n"


def say(paragraph: str, *subjects: Any) -> str:
    """One of the descriptions that the card, the report and methods.md share, as plain text."""
    return " ".join(getattr(_descriptions(), paragraph)(*subjects).split())


@cache
def _descriptions() -> Any:
    return environment(autoescape=False).get_template("descriptions.txt").module


def _prose(sentence: str) -> Markup:
    """With commands and params, which are in backticks, set as code."""
    return Markup(_CODE.sub(r"<code>\1</code>", str(escape(sentence))))


def _linked_lead(answer: answers.Answer) -> Markup:
    linked, rest = Markup(), answer.lead
    for name, experiment in answer.experiments.items():
        before, _, rest = rest.partition(name)
        linked += Markup('{}<a href="#experiment-{}">{}</a>').format(before, experiment, name)
    return linked + _prose(rest)
