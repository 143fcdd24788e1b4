"""Label Studio's formats: tasks and a labelling interface out, its JSON and JSON-MIN exports back."""

import json
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import quote
from xml.sax.saxutils import quoteattr

from bedside.core.errors import BedsideError
from bedside.media.table import column_name
from bedside.readers.vocabulary import HUMAN_LABELLED, MODEL_LABELLED
from bedside.sources.labels.store import Verdict


def task(path: str, served_as: str, proposed: str | None) -> dict[str, Any]:
    """`served_as` is the picture's path from Label Studio's document root."""
    result = [{"from_name": "label", "to_name": "image", "type": "choices", "value": {"choices": [proposed]}}]
    return {
        "data": {"image": f"/data/local-files/?d={quote(served_as)}", "path": path},
        "predictions": [{"model_version": MODEL_LABELLED, "result": result}] if proposed else [],
    }


def interface(classes: Sequence[str]) -> str:
    choices = "".join(f"    <Choice value={quoteattr(name)}/>\n" for name in classes)
    return (
        '<View>\n  <Image name="image" value="$image"/>\n'
        f'  <Choices name="label" toName="image" choice="single">\n{choices}  </Choices>\n</View>\n'
    )


def read_export(data: bytes) -> list[Verdict]:
    """A verdict for each choice made. A task that nobody answered gives its predictions, marked as a model's."""
    try:
        return [verdict for exported in json.loads(data) for verdict in _verdicts(exported)]
    except (ValueError, KeyError, TypeError, AttributeError):
        raise BedsideError(
            "This is not a Label Studio export of tasks from `bedside labels export`. Export it as JSON or JSON-MIN."
        ) from None


def _verdicts(exported: dict[str, Any]) -> Iterator[Verdict]:
    data = exported.get("data", exported)
    columns = {column_name(name): str(value) for name, value in data.items() if isinstance(value, str | int | float)}
    path, columns = data["path"], {name: columns[name] for name in columns.keys() - {"path", "image", "label"}}
    if "data" not in exported:
        chosen = exported.get("label") or {"choices": []}
        labels = [chosen] if isinstance(chosen, str) else chosen["choices"]
        yield from (Verdict(path, label, HUMAN_LABELLED, columns) for label in labels)
        return
    answers = [answer for answer in exported.get("annotations", ()) if not answer.get("was_cancelled")]
    # An export may list predictions by id alone.
    proposals = [proposal for proposal in exported.get("predictions", ()) if isinstance(proposal, dict)]
    proposed = next((label for each in proposals if answers for label in _choices(each)[0]), None)
    for answer in answers or proposals:
        labels, further = _choices(answer)
        for label in labels:
            yield Verdict(path, label, HUMAN_LABELLED if answers else MODEL_LABELLED, columns | further, proposed)


def _choices(answer: dict[str, Any]) -> tuple[Sequence[str], dict[str, str]]:
    """The labels, and the answers to any further questions. The one question may have been given another name."""
    asked = {each.get("from_name", "label"): each["value"].get("choices", ()) for each in answer["result"]}
    labels = asked.pop("label") if "label" in asked else asked.popitem()[1] if len(asked) == 1 else ()
    return labels, {column_name(name): choices[0] for name, choices in asked.items() if choices}
