"""One stamp for each DVC stage: everything besides other stages' outputs that its result depends on."""

from collections.abc import Iterable
from graphlib import CycleError, TopologicalSorter
from importlib.resources import files
from typing import Any

from bedside.access.identity.secret import ids_for
from bedside.access.identity.withdrawn import Withdrawn
from bedside.core.errors import BedsideError
from bedside.core.files import digest, file_digest, read_json
from bedside.core.fingerprints import code_fingerprint
from bedside.core.workspace import Workspace
from bedside.models.experiment import Experiment
from bedside.models.own_model.code import own_fingerprint
from bedside.models.pretrained import BUILTIN_FOLDER, NETWORK_FILE, local_weights, parent_experiment
from bedside.models.probe import settings as probe
from bedside.models.registry import OWN_NAME, TIMM_NAME
from bedside.pipeline.params import Params
from bedside.readers.layouts.web import Frozen
from bedside.readers.registry import CONTAINERS, MAT_CONTAINERS
from bedside.readers.settings import Source
from bedside.sources.fingerprint import fingerprint, reader_modules
from bedside.sources.labels.store import GivenLabels
from bedside.sources.origin import web_folder

Stamps = dict[str, dict[str, Any]]
# A stage gets this from the params, and so need not import it.
_STORED = ["bedside.dataset.stored"]
_MAT = ("head", "mirrored")


def all_stamps(workspace: Workspace, params: Params) -> Stamps:
    """By `stage/key`."""
    for source in params.sources.values():  # A lost private/ is named as that, before the paths that went with it.
        ids_for(workspace, source)
    values = params.model_dump(mode="json")
    given = {name: GivenLabels(workspace, name, source) for name, source in params.sources.items()}
    folder = files("bedside.report") / "templates"
    templates = {file.name: digest(file.read_text(encoding="utf-8")) for file in folder.iterdir() if file.is_file()}
    stamps: Stamps = {}

    def add(stage: str, key: str, depends_on: Any, modules: Iterable[str] = ()) -> None:
        code = code_fingerprint([f"bedside.stages.{stage}", *modules])
        stamps[f"{stage}/{key}" if key else stage] = {"params": depends_on, "code": code}

    def openers_of(dataset: str) -> list[str]:
        return _openers(params.sources_of(dataset)[0])

    for name, source in values["sources"].items():
        found = fingerprint(workspace, name, params.sources[name])
        found["withdrawn"] = digest(sorted(Withdrawn.of(workspace).subjects_in(name)))
        readers = reader_modules(params.sources[name])
        add("collect", name, [_without(source, "locate", "one_photo_per_person", *_MAT), found, readers], readers)
        if source["web"]:
            stamps[f"collect/{name}"]["retry"] = Frozen.load(web_folder(workspace, name)).unfinished_runs
        finding = [_only(source, "kind", "locate"), _weights(workspace, source["locate"]["landmark_model"])]
        add("locate", name, [*finding, given[name].fingerprint("locate")], _openers(params.sources[name]))

    add("join", "", {name: dataset["sources"] for name, dataset in values["datasets"].items()})
    for name, dataset in values["datasets"].items():
        declared = [source.one_photo_per_person for source in params.sources_of(name)]
        add("split", name, [_only(dataset, "labels", "split"), declared])
        lying = [_only(values["sources"][source], *_MAT) for source in dataset["sources"]]
        add("anonymize", name, [_only(dataset, "anonymize"), lying], [*openers_of(name), *_STORED])
        add("audit", name, _only(dataset, "anonymize", "audit"), [*openers_of(name), *_STORED])
        add("augment", name, _only(dataset, "augment", "split"))
        add("filter", name, _only(dataset, "filter", "split"))

    builtin = file_digest(BUILTIN_FOLDER / NETWORK_FILE)  # It reads expressions, and says which mouths are covered.
    for name, parent in parents_of(workspace, params).items():
        experiment, settings = values["experiments"][name], params.experiments[name]
        dataset, entry = values["datasets"][experiment["dataset"]], settings.family
        model = entry.modules + openers_of(experiment["dataset"]) * entry.reads_originals
        # A parent may be trained later in this very run, so its weights cannot stand for it.
        start = _plan_of(parent, params, stamps) if parent else _weights(workspace, _first_weights(settings))
        learning = [_without(experiment, "ablation", "evaluate"), _model_code(workspace, settings), start]
        sources = [values["sources"][source] for source in dataset["sources"]]
        preparation = [
            _only(dataset, "anonymize", "labels", "split"),
            [_only(s, "kind", "locate", *_MAT) for s in sources],
        ]
        add("train", name, [learning, _only(dataset, "split"), builtin * entry.reads_originals], model)
        scoring, reading = [learning, preparation, builtin], model + openers_of(experiment["dataset"])
        add("evaluate", name, [*scoring, experiment["evaluate"]], reading)
        add("export", name, [*scoring, templates["card.md"], templates["descriptions.txt"]], reading)

    prompted = [labels.fingerprint("report") for labels in given.values()]
    add("report", "", digest([values, prompted, templates]))
    return stamps


def stale_stamps(workspace: Workspace, params: Params) -> set[str]:
    """The stages, by DVC's names, whose params, code or files have changed since `check` last ran.

    Downloads that wait for another try do not count: what has been collected is still right.
    """
    paths = {workspace.plan / f"{name}.json": (name, stamp) for name, stamp in all_stamps(workspace, params).items()}
    return {
        name.replace("/", "@")
        for path, (name, stamp) in paths.items()
        if not path.is_file() or _without(read_json(path), "retry") != _without(stamp, "retry")
    }


def parents_of(workspace: Workspace, params: Params) -> dict[str, str | None]:
    """For each experiment, the one that it starts from, which comes before it."""
    parents = {
        name: parent_experiment(experiment.options, params.experiments, workspace.root)
        for name, experiment in params.experiments.items()
    }
    order = TopologicalSorter({name: [parent] if parent else [] for name, parent in parents.items()})
    try:
        return {name: parents[name] for name in order.static_order()}
    except CycleError as error:
        raise BedsideError(
            f"experiments.{error.args[1][0]}.options.pretrained leads back to that experiment, which cannot start from "
            "itself. Name another."
        ) from None


def _openers(source: Source) -> list[str]:
    """What shapes a source's untouched pictures. All else that readers do is in the rows and hashes of `collect`."""
    return [CONTAINERS[kind] for kind in (MAT_CONTAINERS if source.kind == "frames" else ("video",))]


def _plan_of(experiment: str, params: Params, stamps: Stamps) -> str:
    """A digest of every stamp that leads to its weights."""
    dataset = params.experiments[experiment].dataset
    names = [f"{stage}/{source}" for source in params.datasets[dataset].sources for stage in ("collect", "locate")]
    names += [f"{stage}/{dataset}" for stage in ("split", "anonymize", "augment", "filter")]
    return digest([_without(stamps[name], "retry") for name in (*names, f"train/{experiment}")])


def _model_code(workspace: Workspace, experiment: Experiment) -> list[str]:
    return own_fingerprint(workspace, experiment) if OWN_NAME.fullmatch(experiment.model) else [repr(experiment.family)]


def _first_weights(experiment: Experiment) -> str | None:
    """The name of those that a model starts from."""
    if isinstance(experiment.options, probe.Options):
        return experiment.options.published_name or experiment.options.pretrained
    if isinstance(pretrained := getattr(experiment.options, "pretrained", None), str):
        return pretrained
    return experiment.model if pretrained is not False and TIMM_NAME.fullmatch(experiment.model) else None


def _weights(workspace: Workspace, name: str | None) -> str | None:
    return file_digest(file) if name and (file := local_weights(name, workspace.root)) else None


def _only(section: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: section[key] for key in keys}


def _without(section: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in section.items() if key not in keys}
