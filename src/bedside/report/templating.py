"""The templates' environment, for the report and for the pages that share its look."""

import re

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from bedside.report import answers

_CODE = re.compile(r"`([\w .:@-]+)`")


def environment() -> Environment:
    made = Environment(loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined)
    made.filters.update(
        prose=_prose,
        linked_lead=_linked_lead,
        number="{:,}".format,
        percent=answers.percent,
        counted=answers.counted,
        listed=answers.listed,
        quoted=answers.quoted,
    )
    made.tests["recall_of_class"] = lambda metric: metric.startswith("recall/")
    return made


def _prose(sentence: str) -> Markup:
    """With commands and params, which are in backticks, set as code."""
    return Markup(_CODE.sub(r"<code>\1</code>", str(escape(sentence))))


def _linked_lead(answer: answers.Answer) -> Markup:
    linked, rest = Markup(), answer.lead
    for name, experiment in answer.experiments.items():
        before, _, rest = rest.partition(name)
        linked += Markup('{}<a href="#experiment-{}">{}</a>').format(before, experiment, name)
    return linked + _prose(rest)
