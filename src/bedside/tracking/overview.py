"""One page in MLflow that says what sets each training apart, and how well it did.

It is a logged file, because MLflow's table of runs forgets the columns of a shared view on Back or a reload.
"""

import re
from collections.abc import Mapping, Sequence
from datetime import date
from uuid import uuid4

from mlflow import MlflowClient
from mlflow.entities import Experiment, Run, ViewType

from bedside.core.files import write_text
from bedside.core.intervals import Estimate
from bedside.core.tables import as_text, pipe_table
from bedside.core.workspace import Workspace
from bedside.tracking.runs import EXPERIMENT_TAG, is_own_training
from bedside.tracking.store import experiment_id, server_uri

# Without this the UI shows its menus for language models.
FOR_TRAINING = "?workflowType=machine_learning"
_HOME, _FILE, _PAGE_TAG, _NOTE_TAG = "results", "results.md", "bedside.overview", "mlflow.note.content"
_MAX_LETTERS = 1000  # It keeps a tag within MLflow's limit.
_FIGURES = {"accuracy": "", "known_accuracy": "known classes before refusals: ", "mae": "mean error: "}
_ACCURACIES = (
    "`accuracy` (on test) and `validation/accuracy` count a refusal as a mistake, unless the class is unknown to the "
    "model. The curve `val_accuracy` is from training, on known classes and before refusals, so it can differ."
)


def publish_overview(workspace: Workspace, client: MlflowClient) -> str | None:
    """Returns the page's path on the server, or None while nothing has been trained."""
    found = [(home, runs) for home in client.search_experiments() if (runs := _trainings(workspace, client, home))]
    if not found:
        return None
    found.sort(key=lambda pair: -pair[1][0].info.start_time)  # MLflow lists the latest run first.
    holder = _holder(workspace, client)
    page = f"{_path(holder)}/artifacts/{_FILE}{FOR_TRAINING}"
    for experiment, runs in found:
        if re.fullmatch(r"(\[Show the results\]\(\S+\))?", experiment.tags.get(_NOTE_TAG, "")):  # A user's words stay.
            client.set_experiment_tag(experiment.experiment_id, _NOTE_TAG, f"[Show the results]({page})")
        for run in runs:
            tags = {"test_accuracy": _figure(run, "accuracy"), "differs": _differences(run.data.params, runs)}
            tags[_NOTE_TAG] = run.data.tags.get(_NOTE_TAG, _ACCURACIES)
            for key, value in tags.items() - run.data.tags.items():
                client.set_tag(run.info.run_id, key, value)
    sections = [_section(experiment, runs) for experiment, runs in found]
    client.log_text(holder.info.run_id, "\n\n".join([*sections, f"Intervals are 95%. {_ACCURACIES}"]), _FILE)
    return page


def _trainings(workspace: Workspace, client: MlflowClient, home: Experiment) -> list[Run]:
    runs = client.search_runs([home.experiment_id], f"tags.`{EXPERIMENT_TAG}` != ''")
    return [run for run in runs if is_own_training(workspace, run.data.tags)]


def _holder(workspace: Workspace, client: MlflowClient) -> Run:
    """The run whose file the page is. Each workspace keeps the same one, so that links to the page last."""
    home, id_file = experiment_id(workspace, client, _HOME), workspace.mlflow / "page-id.txt"
    if server_uri() and not id_file.is_file():
        write_text(id_file, uuid4().hex)
    page_id = id_file.read_text(encoding="utf-8") if server_uri() else "true"
    if runs := client.search_runs([home], f"tags.`{_PAGE_TAG}` = '{page_id}'", ViewType.ALL):
        if runs[0].info.lifecycle_stage == "deleted":
            client.restore_run(runs[0].info.run_id)
        return runs[0]
    run = client.create_run(home, tags={_PAGE_TAG: page_id}, run_name="Results")
    client.set_terminated(run.info.run_id)
    return run


def _section(experiment: Experiment, runs: Sequence[Run]) -> str:
    """Of the trainings that repeat an experiment unchanged, as a schedule's do, only the latest has a row."""
    latest: dict[tuple[object, ...], Run] = {}
    for run in runs:
        latest.setdefault((run.info.run_name, run.info.status, *sorted(run.data.params.items())), run)
    rows = (_row(run, runs) for run in latest.values())
    every_run = f"/#/experiments/{experiment.experiment_id}/runs{FOR_TRAINING}"
    return (
        f"### {as_text(experiment.name)}\n\n"
        f"{pipe_table(['Run', 'What differs', 'Test accuracy', 'Validation accuracy'], rows)}\n\n"
        f"[Every run]({every_run}) · [Training curves]({every_run}&compareRunsMode=CHART)"
    )


def _row(run: Run, rivals: Sequence[Run]) -> list[str]:
    name = f"[{as_text(run.info.run_name)}]({_path(run)}{FOR_TRAINING})"
    day, simulated = date.fromtimestamp(run.info.start_time / 1000), run.data.tags.get("simulated") == "true"
    unscored = "not evaluated" if run.info.status == "FINISHED" else run.info.status.lower()
    differences = as_text(_differences(run.data.params, rivals))
    return [f"{name} {day}{', simulated' * simulated}", differences, _cell(run) or unscored, _cell(run, "validation/")]


def _cell(run: Run, view: str = "") -> str:
    return "; ".join(words + figure for name, words in _FIGURES.items() if (figure := _figure(run, view + name)))


def _path(run: Run) -> str:
    return f"/#/experiments/{run.info.experiment_id}/runs/{run.info.run_id}"


def _figure(run: Run, metric: str) -> str:
    value, low, high = (run.data.metrics.get(metric + ending) for ending in ("", "_low", "_high"))
    return "" if value is None else Estimate(value, low, high).text()


def _differences(own: Mapping[str, str], runs: Sequence[Run]) -> str:
    """First what differs among runs of its model, then its switches that other models lack, then the rest."""

    def differing(others: list[dict[str, str]], *, absence_counts: bool) -> list[str]:
        return [k for k in sorted(own) if any(o.get(k) != own[k] for o in others if absence_counts or k in o)]

    every = [run.data.params for run in runs]
    within = differing([other for other in every if other.get("model") == own.get("model")], absence_counts=True)
    switches = [key for key in differing(every, absence_counts=True) if own[key] == "True"]
    between = differing(every, absence_counts=False)
    keys = dict.fromkeys(["model"] * ("model" in between) + within + switches + between)
    keys.pop("variant", None)  # A run's name holds it.
    words = {key: key.rpartition(".")[2] for key in keys}
    words |= {key: key for key, word in words.items() if [*words.values()].count(word) > 1}
    forms = {"True": "{}", "False": "no {}"}
    parts = (own[key] if key == "model" else forms.get(own[key], "{}={}").format(words[key], own[key]) for key in keys)
    return ", ".join(parts)[:_MAX_LETTERS]
