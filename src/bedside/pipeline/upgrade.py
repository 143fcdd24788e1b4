"""Bringing a workspace of an earlier release up to date.

Each step looks at the files themselves and replaces them whole, so an upgrade can be interrupted and repeated. Other
commands refuse a workspace in between. Stored outputs need no step: every release reads the earlier formats.
"""

from collections import OrderedDict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from configobj import ConfigObj
from ruamel.yaml import YAML, CommentedMap

from bedside.access.consent.declarations import list_entries
from bedside.access.consent.questions import Question, UnclearConsent
from bedside.access.identity import secret
from bedside.access.identity.exclusions import Exclusions
from bedside.access.identity.secret import ids_for
from bedside.access.paths import given_path
from bedside.core.errors import BedsideError, refuse_newer
from bedside.core.files import read_versioned, remove, write_json, write_text
from bedside.core.settings import read_yaml
from bedside.core.workspace import Workspace, refuse_half_upgraded
from bedside.media.tree import Tree
from bedside.pipeline.params import FORMAT_VERSION, validate
from bedside.pipeline.params_file import set_key, yaml_text
from bedside.pipeline.studies.catalog import IGNORES, pipeline_text
from bedside.readers.settings import Source
from bedside.readers.vocabulary import consent_meaning

_NOTE_VERSION = 1
_RELATIVE_INDEX = ".bedside/dvc-site"


def require_current(workspace: Workspace) -> None:
    refuse_half_upgraded(workspace)
    if outdated := _outdated_stages(workspace):
        raise BedsideError(f"The stage '{outdated[0]}' in dvc.yaml is not this release's. Run `bedside upgrade`.")
    if sources := _with_patient_ratio(params := read_yaml(workspace.params_file)):
        raise BedsideError(f"sources.{sources[0]}.locate.patient_ratio is no longer used. Run `bedside upgrade`.")
    if sources := _with_free_text_consent(params):
        raise BedsideError(
            f"sources.{sources[0]}.consent is not a known word, such as yes, sharing, no or withdrawn. Write one, or "
            "if this workspace is from an earlier release, run `bedside upgrade`."
        )


def upgrade(workspace: Workspace) -> Iterator[str]:
    """A line for each thing that is changed."""
    note, exclusions = workspace.upgrade_note, Exclusions.of(workspace)
    # Counted before anything changes, and kept until secret-check.json has it. The ids of format 1 count as one.
    forgotten = len(exclusions.people) + bool(exclusions.unscoped)
    if was_begun := note.exists():
        forgotten = max(forgotten, read_versioned(note, _NOTE_VERSION, note.name)["forgotten"])
    write_json(note, {"version": _NOTE_VERSION, "forgotten": forgotten})
    try:
        yield from _upgrade_params(workspace)
        yield from _upgrade_pipeline(workspace)
        yield from _upgrade_ignore_files(workspace)
        yield from _upgrade_dvc_config(workspace)
        yield from _upgrade_links(workspace)
        yield from _upgrade_private_files(workspace, forgotten)
    except secret.LostSecretError:
        note.unlink()  # `bedside reset` is a way on from here, and must not be refused.
        raise
    note.unlink()
    if was_begun:
        yield "Finished an upgrade that had been interrupted."
    yield from _upgrade_descriptions(workspace)  # Last, so that an MLflow server that is away holds nothing up.


def _upgrade_params(workspace: Workspace) -> Iterator[str]:
    """Format 1 took any text for a source's consent. Nobody can tell what it allows, so those photos now stay out."""
    document = read_yaml(workspace.params_file, keep_comments=True)
    if not isinstance(document, CommentedMap) or not isinstance(version := document.get("version", 1), int):
        return  # Loading it says what is wrong.
    refuse_newer(version, FORMAT_VERSION, "params.yaml")
    if version == FORMAT_VERSION:
        return
    lines = [f"params.yaml is now at version {FORMAT_VERSION}."]
    for name in _with_free_text_consent(document):
        source = document["sources"][name]
        lines.append(
            f"sources.{name}.consent was '{source['consent']}', and is now pending. If it was given, write yes."
        )
        source["consent"] = "pending"
    for name in _with_patient_ratio(document):
        with suppress(KeyError):  # Sources may share it through an anchor.
            # ruamel's own deletion fails on a mapping that another merges with `<<`.
            OrderedDict.__delitem__(document["sources"][name]["locate"], "patient_ratio")
        lines.append(f"sources.{name}.locate.patient_ratio is gone: the patient is now known by their face.")
    document["version"] = FORMAT_VERSION
    lines += _declare_tables(workspace, document)
    _replace(workspace, "params.yaml", yaml_text(document))
    yield from lines


def _declare_tables(workspace: Workspace, document: CommentedMap) -> Iterator[str]:
    """Format 2 passed over tables that it did not take for consent. Those that cannot hold an answer are declared."""
    for name, source in validate(YAML(typ="safe").load(yaml_text(document))).sources.items():
        harmless = [choice for question in _open_questions(workspace, name, source) for choice in question.harmless]
        for key in dict.fromkeys(choice.key for choice in harmless):
            added = list(dict.fromkeys(choice.value for choice in harmless if choice.key == key))
            source = source.model_copy(update={key: [*getattr(source, key), *added]})
            set_key(document["sources"], name, key, getattr(source, key))
            yield f"sources.{name}.{key} now has {', '.join(added)}: none has a yes or a no for anyone."
        if asked := list(map(str, _open_questions(workspace, name, source))):
            yield "\n".join([f"Source '{name}' will not run until you add to its params what these are:", *asked])


def _open_questions(workspace: Workspace, name: str, source: Source) -> Sequence[Question]:
    try:
        if path := given_path(workspace, name, source):
            list_entries(Tree(path, source.encoding), source)
    except BedsideError as error:  # The run explains any other, such as a drive that is away.
        return error.questions if isinstance(error, UnclearConsent) else ()
    return ()


def _with_free_text_consent(params: Any) -> list[str]:
    stated = _in_format_1(params, "consent")
    return [name for name, word in stated.items() if isinstance(word, str) and consent_meaning(word) is None]


def _with_patient_ratio(params: Any) -> list[str]:
    stated = _in_format_1(params, "locate")
    return [name for name, locate in stated.items() if isinstance(locate, dict) and "patient_ratio" in locate]


def _in_format_1(params: Any, key: str) -> dict[str, Any]:
    """What each source gives for `key`. Nothing for params of a later format."""
    if not isinstance(params, dict) or params.get("version", 1) != 1 or not isinstance(params.get("sources"), dict):
        return {}
    return {name: source.get(key) for name, source in params["sources"].items() if isinstance(source, dict)}


def _upgrade_pipeline(workspace: Workspace) -> Iterator[str]:
    """Stages and sections that the user has added are kept."""
    if outdated := _outdated_stages(workspace):
        ours, theirs = YAML().load(pipeline_text()), read_yaml(workspace.root / "dvc.yaml", keep_comments=True) or {}
        ours["stages"].update(
            {name: stage for name, stage in theirs.get("stages", {}).items() if name not in ours["stages"]}
        )
        ours.update({key: section for key, section in theirs.items() if key not in ours})
        _replace(workspace, "dvc.yaml", yaml_text(ours))
        yield f"dvc.yaml now has this release's {', '.join(outdated)}."


def _outdated_stages(workspace: Workspace) -> list[str]:
    theirs = (read_yaml(workspace.root / "dvc.yaml") or {}).get("stages") or {}
    return [
        name for name, stage in YAML(typ="safe").load(pipeline_text())["stages"].items() if theirs.get(name) != stage
    ]


def _upgrade_ignore_files(workspace: Workspace) -> Iterator[str]:
    """Only where one is missing: a workspace may well ignore the same folders in other words."""
    for name, text in IGNORES.items():
        if not (workspace.root / name).exists():
            write_text(workspace.root / name, text)
            yield f"Wrote {name}."


def _upgrade_dvc_config(workspace: Workspace) -> Iterator[str]:
    """The first release named DVC's index by a relative path, so `dvc` left one in whichever folder it was run in."""
    config = ConfigObj(str(workspace.root / ".dvc/config"), encoding="utf-8")
    if config.get("core", {}).get("site_cache_dir") != _RELATIVE_INDEX:
        return
    for index in sorted(workspace.root.glob(f"*/**/{_RELATIVE_INDEX}")):
        if not (index.parents[1] / "dvc.yaml").exists():  # That would be another workspace's own.
            remove(index)
            with suppress(OSError):
                index.parent.rmdir()
            yield f"Removed DVC's stray index from {index.parents[1].relative_to(workspace.root)}."
    del config["core"]["site_cache_dir"]
    config.filename = None  # It then returns its lines.
    write_text(workspace.root / ".dvc/config", b"\n".join([*config.write(), b""]).decode())
    yield ".dvc/config no longer sets core.site_cache_dir. Commit it."


def _upgrade_links(workspace: Workspace) -> Iterator[str]:
    """Formats 1 and 2 gave a container as a module's full name, which ended in its kind. Format 1 had no `checksum`."""
    import pyarrow.parquet as pq  # Not at the top, since `check` does without it.

    from bedside.access.identity import links

    for path in sorted(workspace.private.glob("links/*.parquet")):
        if links.version_of(path) < links.FORMAT_VERSION:
            rows = pq.read_table(path).to_pylist()
            for row in rows:
                row.setdefault("checksum", row["sha256"])
                row["container"] = row["container"] and row["container"].rpartition(".")[2]
            links.write(workspace, path.stem, rows)
            yield f"private/links/{path.name} is now at version {links.FORMAT_VERSION}."


def _upgrade_private_files(workspace: Workspace, forgotten: int) -> Iterator[str]:
    from bedside.access.identity.people import update_exclusions

    sources, was_noted = validate(read_yaml(workspace.params_file)).sources, secret.is_noted(workspace)
    for source in sources.values():
        ids_for(workspace, source)
    secret.note_forgotten(workspace, forgotten)
    if secret.is_noted(workspace) and not was_noted:
        yield f"Wrote {secret.CHECK_FILE}, which tells a lost or wrong secret. Commit it."
    if update_exclusions(workspace, sources):
        yield "private/exclusions.json now says which sources the forgotten people came from."


def _upgrade_descriptions(workspace: Workspace) -> Iterator[str]:
    """Release 0.2 described a registered model by the card of whichever version was champion then."""
    from bedside.tracking.registry import OF_A_MODEL, own_versions
    from bedside.tracking.store import has_store, open_store

    if not has_store(workspace):
        return
    with open_store(workspace) as client:
        for version in own_versions(workspace, client):
            opening = f"From the model card of version {version.version}. Open that version for its figures."
            quoted = "\n\n".join([opening, *(version.description or "").split("\n\n")[:2]])
            if quoted in (present := client.get_registered_model(version.name).description or ""):
                client.update_registered_model(version.name, present.replace(quoted, OF_A_MODEL))
                yield f"In MLflow, the description of '{version.name}' now holds for any champion."


def _replace(workspace: Workspace, name: str, text: str) -> None:
    """The file as it was goes to private/before-upgrade."""
    write_text(workspace.private / "before-upgrade" / name, (workspace.root / name).read_text(encoding="utf-8-sig"))
    write_text(workspace.root / name, text)
