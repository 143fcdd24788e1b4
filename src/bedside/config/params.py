"""params.yaml as a whole: reading it, and checking how its entries refer to each other."""

import re
from pathlib import Path
from typing import Any, Self

from pydantic import ValidationError, field_validator, model_validator
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML, YAMLError

from bedside.config.ablation import Ablation
from bedside.config.base import NAME_PATTERN, Name, Section
from bedside.config.dataset import Dataset
from bedside.config.experiment import Experiment
from bedside.config.source import FACE_KINDS, Source
from bedside.config.workspace import Workspace
from bedside.errors import BedsideError, refuse_newer, suggest
from bedside.files import read_json
from bedside.models.registry import MODELS

FORMAT_VERSION = 1
MAX_BYTES = 5_000_000


class Params(Section):
    version: int = FORMAT_VERSION
    sources: dict[Name, Source]
    datasets: dict[Name, Dataset]
    experiments: dict[Name, Experiment]
    ablations: dict[Name, Ablation] = {}  # noqa: RUF012

    @field_validator("version")
    @classmethod
    def _readable(cls, version: int) -> int:
        refuse_newer(version, FORMAT_VERSION, "params.yaml")
        return version

    @model_validator(mode="after")
    def _references_hold(self) -> Self:
        for name, dataset in self.datasets.items():
            self._check_dataset(f"datasets.{name}", dataset)
        for name, experiment in self.experiments.items():
            self._check_experiment(f"experiments.{name}", experiment)
        return self

    def sources_of(self, dataset: str) -> list[Source]:
        return [self.sources[name] for name in self.datasets[dataset].sources]

    def is_public(self, dataset: str) -> bool:
        return all(source.public for source in self.sources_of(dataset))

    def is_simulated(self, dataset: str) -> bool:
        return any(source.phantom for source in self.sources_of(dataset))

    def _check_dataset(self, key: str, dataset: Dataset) -> None:
        for name in dataset.sources:
            if name not in self.sources:
                raise ValueError(f"{key}.sources: unknown source '{name}'. {suggest(name, self.sources)}")
        if len(set(dataset.sources)) < len(dataset.sources):
            raise ValueError(f"{key}.sources names a source twice. Remove the repeat.")
        sources = [self.sources[name] for name in dataset.sources]
        if len({"faces" if source.kind in FACE_KINDS else source.kind for source in sources}) > 1:
            raise ValueError(f"{key}.sources mixes faces, mat frames or posture photos. Make a dataset for each.")
        if dataset.anonymize.method == "none" and any(s.kind in FACE_KINDS and not s.public for s in sources):
            raise ValueError(f"{key}.anonymize.method: 'none' is only for sources with `public: true`. Use 'blur'.")

    def _check_experiment(self, key: str, experiment: Experiment) -> None:
        if experiment.dataset not in self.datasets:
            hint = suggest(experiment.dataset, self.datasets)
            raise ValueError(f"{key}.dataset: unknown dataset '{experiment.dataset}'. {hint}")
        model, kind = experiment.family, self.sources_of(experiment.dataset)[0].kind
        if kind not in model.kinds:
            able = ", ".join(name for name, other in MODELS.items() if kind in other.kinds)
            raise ValueError(f"{key}.model: {experiment.model} cannot learn from {kind}. Use one of: {able}.")
        if experiment.open_set and model.is_detector:
            raise ValueError(f"{key}.open_set: {experiment.model} is a detector. Remove it, or use a classifier.")


def read_yaml(path: Path, *, keep_comments: bool = False) -> Any:
    if path.stat().st_size > MAX_BYTES:
        raise BedsideError(f"{path.name} is larger than {MAX_BYTES // 10**6} MB. Check that it is the right file.")
    yaml = YAML(typ="rt" if keep_comments else "safe")
    yaml.preserve_quotes = True
    try:
        return yaml.load(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise BedsideError(f"{path.name} is not UTF-8 text. Save it as UTF-8.") from None
    except YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None) or "bad syntax"
        where = f", line {mark.line + 1}" if mark else ""
        raise BedsideError(f"{path.name}{where}: {problem}. Fix the YAML there; indent with spaces.") from None


def validate(given: Any) -> Params:
    try:
        return Params.model_validate(given)
    except ValidationError as error:
        problems = dict.fromkeys(_describe(detail) for detail in error.errors())
        raise BedsideError("params.yaml needs fixing:\n  " + "\n  ".join(problems)) from None


def load_params(workspace: Workspace) -> Params:
    return validate(read_yaml(workspace.params_file))


def planned_params(workspace: Workspace) -> Params:
    """The params as the `check` stage last accepted them."""
    path = workspace.plan / "params.json"
    if not path.is_file():
        raise BedsideError("The pipeline has not been planned. Run `dvc repro`.")
    return validate(read_json(path))


def _describe(detail: ErrorDetails) -> str:
    # Pydantic adds the name of each union member it tried, such as "constrained-int", to the location.
    key = ".".join(str(part) for part in detail["loc"] if not re.match(r"constrained-|.*\[", str(part)))
    context, given = detail.get("ctx", {}), detail["input"]
    match detail["type"]:
        case "value_error":
            problem = str(context["error"])
        case "missing":
            problem = "this key is required. Add it."
        case "literal_error":
            choices = [quoted or bare for quoted, bare in re.findall(r"'([^']*)'|(\d+)", context["expected"])]
            problem = f"unknown value {given!r}. {suggest(given, choices)}"
        case "string_pattern_mismatch" if context["pattern"] == NAME_PATTERN:
            problem = "a name has up to 80 letters, digits, '.', '_' and '-', and starts with a letter or digit."
        case "dict_type" if given is None:
            problem = "this section is empty. Add an entry, or write {}."
        case "model_type":
            problem = f"expected keys and values here, not {given!r}."
        case _:
            problem = f"{detail['msg'].replace('Input', 'the value')}, not {given!r}."
    return f"{key}: {problem}" if key else problem
