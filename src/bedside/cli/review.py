"""Giving and correcting labels: on a private page, or in a file for someone else's tool."""

from contextlib import nullcontext, suppress
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bedside.cli.options import SourceName
from bedside.core.errors import BedsideError, named
from bedside.core.processes import treat_termination_as_interrupt
from bedside.core.workspace import Workspace
from bedside.readers.vocabulary import tidy

if TYPE_CHECKING:
    from bedside.review.session import Contents


def review(
    name: Annotated[str | None, typer.Argument(help="The source, dataset or experiment to open at.")] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any that is free.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page in your browser.")] = True,
    classes: Annotated[str, typer.Option(help="Labels to offer on the first number keys, separated by commas.")] = "",
) -> None:
    """Look at pictures, mistakes and suspect labels, and correct them, on a private page on loopback."""
    from bedside.review.server import ReviewServer, opened_in_browser
    from bedside.review.session import Session

    workspace = Workspace.find()
    labels = [label for word in classes.split(",") if (label := tidy(word))]
    session = Session(workspace, partial(read_contents, workspace), labels)
    start = session.start(name)
    treat_termination_as_interrupt()
    with ReviewServer(session, start, port) as server:
        count = len(session.listing(start.model_copy(update={"view": "browse"})).queue.samples)
        print(f"Review {count:,} samples of {start.scope.replace('/', ' ')} at {server.address}")
        print("The address opens the untouched pictures, so keep it to yourself. Ctrl-C stops.", flush=True)
        with opened_in_browser(workspace, server.address) if browser else nullcontext(), suppress(KeyboardInterrupt):
            server.serve_forever()
    print("\nEvery change is saved. `dvc repro` picks them up.")


def read_contents(workspace: Workspace) -> "Contents":
    from bedside.pipeline.params import load_params
    from bedside.review.session import Contents

    params = load_params(workspace)
    return Contents(
        params.sources,
        {name: params.dataset(workspace, name) for name in params.datasets},
        {name: params.experiment(workspace, name) for name in params.experiments},
        {name: params.probe_of(name) for name in params.datasets},
    )


class Action(StrEnum):
    EXPORT = "export"
    IMPORT = "import"


def labels(
    action: Action,
    source: SourceName,
    file: Annotated[Path, typer.Argument(help="A .csv file, or a .json file for Label Studio.")],
    classes: Annotated[str, typer.Option(help="On export: the labels to choose from, separated by commas.")] = "",
    model: Annotated[bool, typer.Option("--model", help="On import: a model proposed these labels.")] = False,
) -> None:
    """Export a source's unlabelled pictures for labelling, or import their labels."""
    from bedside.pipeline.params import load_params
    from bedside.review.proposals import Proposer, classes_of, labels_on_offer
    from bedside.sources.labels.round_trip import export_tasks, import_labels, labels_of

    workspace = Workspace.find()
    params = load_params(workspace)
    settings = named(params.sources, source, "source")
    if action is Action.IMPORT:
        if not file.is_file():
            raise BedsideError(f"There is no file {file}. Check the path.")
        imported = import_labels(workspace, source, settings, file, model)
        for (origin, label), count in sorted(imported.labels.items()):
            print(f"{count:7,}  {label} ({origin})")
        for attribute, count in sorted(imported.attributes.items()):
            print(f"{count:7,}  with {attribute}")
        for cause, count in sorted(imported.skipped.items()):
            print(f"{count:7,}  skipped: {cause}")
        if imported.unread:
            print(
                f"Not imported: {', '.join(sorted(imported.unread))}. If one is an attribute to report results by, and "
                f"names nobody, list it under sources.{source}.attributes in params.yaml and import again."
            )
        if settings.other_label_columns:
            print(f"Only the column '{settings.label_column or 'label'}' changes. Correct the others in their table.")
        print("Next: dvc repro")
        return
    _check_target(workspace, file, settings.public)
    # A new batch keeps to the classes of its dataset.
    home = next((one for one in params.datasets.values() if source in one.sources and not one.labels.column), None)
    together = {name: params.sources[name] for name in (home.sources if home else [source])}
    asked = [name for word in classes.split(",") if (name := tidy(word))]
    choices = asked or (home and home.labels.levels) or labels_on_offer(*labels_of(workspace, together), settings.kind)
    proposer = Proposer(classes_of(choices, home.labels.map if home else {}))
    exported = export_tasks(workspace, source, settings, file, choices, partial(proposer.labels_for, settings))
    print(
        f"Listed {exported.pictures:,} pictures of {exported.folder} in {file}, {exported.proposals:,} with a proposal."
    )
    if file.suffix.lower() == ".csv":
        print(f"Fill in its label column, then: bedside labels import {source} {file}")
    else:
        print(
            "Start Label Studio with LABEL_STUDIO_LOCAL_FILES_SERVING_ENABLED=true and\n"
            f"LABEL_STUDIO_LOCAL_FILES_DOCUMENT_ROOT={exported.folder.parent}\n"
            f"Make a project with {file.with_suffix('.xml')} as its interface, add {exported.folder} as local storage\n"
            f"without syncing it, and import {file}. Export as JSON, then: bedside labels import {source} EXPORT.json"
        )


def _check_target(workspace: Workspace, file: Path, public: bool) -> None:
    if file.suffix.lower() not in (".csv", ".json"):
        raise BedsideError("Give a file name that ends in .csv, or in .json for Label Studio.")
    if file.resolve().exists():
        raise BedsideError(f"{file} exists and may hold someone's work. Import it, or choose another name.")
    if file.suffix.lower() == ".json" and (interface := file.with_suffix(".xml")).resolve().exists():
        raise BedsideError(f"The labelling interface would replace {interface}. Move it, or choose another name.")
    place = file.resolve()
    if not public and place.is_relative_to(workspace.root) and not place.is_relative_to(workspace.private):
        raise BedsideError(f"The list names private files, and git would see it there. Use private/{file.name}.")
