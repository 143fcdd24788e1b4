import re
from typing import Annotated

import typer

from bedside.cli import source_options as options
from bedside.cli.inspect import show
from bedside.config.workspace import Workspace
from bedside.errors import BedsideError
from bedside.files import write_text


def command(
    name: Annotated[str, typer.Argument(help="For the new source, dataset and experiment.")],
    path: options.DataPath,
    subject_pattern: options.SubjectPattern = None,
    one_photo_per_person: Annotated[
        bool, typer.Option("--one-photo-per-person", help="Declare that nobody is in two photos.")
    ] = False,
    public: Annotated[bool, typer.Option("--public", help="The data is published, so reports may show it.")] = False,
    layout: options.Format = None,
    kind: options.Kind = None,
    grid: options.Grid = None,
    encoding: options.Encoding = None,
    unrelated_tables: options.Unrelated = None,
) -> None:
    """Add data to params.yaml with a starter experiment, or say where an existing source's files are.

    The files are never changed or copied, and their path is kept in private/.
    """
    from bedside.config.base import NAME_PATTERN
    from bedside.config.params import load_params
    from bedside.privacy.git_exclude import hide_from_git
    from bedside.sources.origin import record_path
    from bedside.sources.starter import starter_entries, with_entries
    from bedside.sources.survey import survey

    workspace = Workspace.find()
    params = load_params(workspace)
    settings = options.settings_from(
        grid,
        format=layout,
        kind=kind,
        public=public,
        subject_pattern=subject_pattern,
        one_photo_per_person=one_photo_per_person,
        encoding=encoding,
        unrelated_tables=unrelated_tables,
    )
    if not re.fullmatch(NAME_PATTERN, name):
        raise BedsideError(
            f"'{name}' cannot be a name. Use letters, digits, '.', '_' and '-', and put NAME before PATH."
        )
    if known := params.sources.get(name):
        if known.path or known.web or known.phantom:
            raise BedsideError(f"params.yaml already has a source '{name}'. Choose another name.")
        if differing := [key for key, value in settings.items() if known.model_dump(mode="json")[key] != value]:
            raise BedsideError(f"Source '{name}' exists already. Set its `{differing[0]}` in params.yaml.")
        settings = known.model_dump(mode="json", exclude_unset=True)
    elif name in params.datasets or name in params.experiments:
        raise BedsideError(f"params.yaml already has a dataset or experiment '{name}'. Choose another name.")

    found = survey(path, settings)
    show(found)
    if not found.kept:
        raise BedsideError(f"Nothing usable is at {path}. `bedside inspect PATH --rejected` names the files.")
    record_path(workspace, name, found.path)
    if not known:
        text = workspace.params_file.read_text(encoding="utf-8-sig")
        write_text(workspace.params_file, with_entries(text, starter_entries(name, found, settings)))
    if not settings.get("public"):
        hide_from_git(workspace, found.paths())

    print(f"Source '{name}' now reads these files." if known else f"Added '{name}' to params.yaml.")
    declared = settings.get("public") or settings.get("one_photo_per_person") or found.is_anonymous_benchmark
    if not declared and not all(entry.subject for entry in found.kept):
        print(
            f"To keep each person on one side of the split, first give sources.{name} a `subject_pattern`, "
            "or `one_photo_per_person: true`."
        )
    if not found.labels:
        print(f"To label the pictures: bedside labels export {name} private/{name}.csv")
    print("Next: dvc repro")
