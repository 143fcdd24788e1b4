import re
from typing import Annotated

import typer

from bedside.cli import source_options as options
from bedside.cli.inspect import show
from bedside.core.errors import BedsideError, suggest
from bedside.core.files import write_text
from bedside.core.workspace import Workspace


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
    same_people: Annotated[
        bool, typer.Option("--same-people", help="An id that another source has too is the same person.")
    ] = False,
    different_people: Annotated[
        bool, typer.Option("--different-people", help="An id that another source has too is someone else.")
    ] = False,
    same_people_as: Annotated[
        str | None, typer.Option(metavar="SOURCE", help="Its ids mean the same people as that source's.")
    ] = None,
) -> None:
    """Add data to params.yaml with a starter experiment, or say where an existing source's files are.

    The files are never changed or copied, and their path is kept in private/.
    """
    from bedside.core.git_exclude import hide_from_git
    from bedside.core.settings import NAME_PATTERN
    from bedside.pipeline.adding import params_text, starter_entries
    from bedside.pipeline.params import load_params
    from bedside.sources.identity.people import Answer, people_to_set, sharing_ids, tidy_names, update_exclusions
    from bedside.sources.origin import record_path
    from bedside.sources.settings import Source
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
    if different_people and (same_people or same_people_as):
        raise BedsideError("They cannot be both the same and different people. Give one of the two options.")
    if same_people_as and same_people_as not in params.sources:
        raise BedsideError(f"Unknown source '{same_people_as}'. {suggest(same_people_as, params.sources)}")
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
    sources = {**params.sources, name: known or Source.model_validate({"kind": found.kind, **settings})}
    answer = Answer(same_people, different_people, same_people_as)
    names = tidy_names(entry.subject for entry in (*found.kept, *found.left_out))
    overlap = sharing_ids(workspace, sources, name, found.path, names)
    people = people_to_set(workspace, sources, name, overlap, answer, is_new=not known)
    entries = {} if known else starter_entries(name, found, settings)
    text = params_text(workspace, name, entries, people) if entries or people else None
    record_path(workspace, name, found.path)
    if text:
        write_text(workspace.params_file, text)
    update_exclusions(workspace, load_params(workspace).sources)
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
