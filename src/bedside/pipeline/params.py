"""params.yaml as a whole, put together from each package's own settings: reading it,
and checking how its entries refer to each other."""

from typing import TYPE_CHECKING, Any, Self

from pydantic import ValidationError, ValidationInfo, field_validator, model_validator

from bedside.core.errors import BedsideError, named, refuse_newer, suggest
from bedside.core.files import read_json
from bedside.core.settings import Name, Section, problems_in, read_yaml
from bedside.core.workspace import Workspace, refuse_half_upgraded
from bedside.dataset.settings import Dataset
from bedside.evaluation.settings import Ablation, ExperimentEntry
from bedside.models.experiment import Experiment
from bedside.models.pretrained import BUILTIN
from bedside.models.probe.settings import EXPERIMENTS, NO_ENCODER
from bedside.models.probe.settings import Options as ProbeOptions
from bedside.models.registry import MODELS
from bedside.privacy.settings import Audit
from bedside.readers.settings import FACE_KINDS, Source

if TYPE_CHECKING:  # These load pandas, which `check` does without.
    from bedside.dataset.stored import StoredDataset
    from bedside.evaluation.results import EvaluatedExperiment

FORMAT_VERSION = 3


class DatasetEntry(Dataset):
    """A dataset as params.yaml has it."""

    audit: Audit = Audit()
    ablation: Name | None = None
    """Marks a dataset that `bedside ablate` wrote."""


class Params(Section):
    version: int = FORMAT_VERSION
    sources: dict[Name, Source]
    datasets: dict[Name, DatasetEntry]
    experiments: dict[Name, ExperimentEntry]
    ablations: dict[Name, Ablation] = {}  # noqa: RUF012

    @field_validator("version")
    @classmethod
    def _readable(cls, version: int) -> int:
        refuse_newer(version, FORMAT_VERSION, "params.yaml")
        return version

    @field_validator("experiments")
    @classmethod
    def _encoders_by_name(cls, given: dict[str, ExperimentEntry]) -> dict[str, ExperimentEntry]:
        """An experiment's name becomes its folder, since it could otherwise be a timm model's."""
        encoders = {name for name, one in given.items() if "features" in one.family.outputs} - {BUILTIN, NO_ENCODER}
        for name, one in given.items():
            if isinstance(one.options, ProbeOptions) and one.options.encoder in encoders:
                options = one.options.model_copy(update={"encoder": EXPERIMENTS + one.options.encoder})
                given[name] = one.model_copy(update={"options": options})
        return given

    @field_validator("experiments")
    @classmethod
    def _ordered_as_their_datasets(
        cls, given: dict[str, ExperimentEntry], info: ValidationInfo
    ) -> dict[str, ExperimentEntry]:
        for name, one in given.items():
            if dataset := info.data.get("datasets", {}).get(one.dataset):
                if one.ordered not in (False, dataset.labels.ordered):
                    raise ValueError(f"'{name}' has `ordered`. Move that to datasets.{one.dataset}.labels.")
                given[name] = one.model_copy(update={"ordered": dataset.labels.ordered})
        return given

    @model_validator(mode="after")
    def _references_hold(self) -> Self:
        for name, dataset in self.datasets.items():
            self._check_dataset(f"datasets.{name}", dataset)
        for name, experiment in self.experiments.items():
            self._check_experiment(f"experiments.{name}", experiment)
        return self

    def sources_of(self, dataset: str) -> list[Source]:
        return [self.sources[name] for name in self.datasets[dataset].sources]

    def dataset(self, workspace: Workspace, name: str) -> "StoredDataset":
        from bedside.dataset.stored import StoredDataset

        settings = named(self.datasets, name, "dataset")
        return StoredDataset(workspace, name, settings, {source: self.sources[source] for source in settings.sources})

    def experiment(self, workspace: Workspace, name: str) -> "EvaluatedExperiment":
        from bedside.evaluation.results import EvaluatedExperiment

        settings = named(self.experiments, name, "experiment")
        ablation = self.ablations.get(settings.ablation.name) if settings.ablation else None
        return EvaluatedExperiment(name, settings, self.dataset(workspace, settings.dataset), ablation)

    def all_experiments(self, workspace: Workspace) -> "list[EvaluatedExperiment]":
        return [self.experiment(workspace, name) for name in self.experiments]

    def probe_of(self, dataset: str) -> ProbeOptions:
        """That of the dataset's first probe experiment. Without one, no download has been asked for."""
        options = (one.options for one in self.experiments.values() if one.dataset == dataset)
        return next((each for each in options if isinstance(each, ProbeOptions)), ProbeOptions(encoder=NO_ENCODER))

    def _check_dataset(self, key: str, dataset: Dataset) -> None:
        for name in dataset.sources:
            if name not in self.sources:
                raise ValueError(f"{key}.sources: unknown source '{name}'. {suggest(name, self.sources)}")
        if len(set(dataset.sources)) < len(dataset.sources):
            raise ValueError(f"{key}.sources names a source twice. Remove the repeat.")
        sources = [self.sources[name] for name in dataset.sources]
        if column := dataset.labels.column:
            for name, source in zip(dataset.sources, sources, strict=True):
                if column not in source.label_columns:
                    raise ValueError(f"{key}.labels.column: add '{column}' to sources.{name}.other_label_columns.")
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
        if experiment.open_set and experiment.ordered:
            raise ValueError(f"{key}.open_set: a scale has no unknown classes. Remove it.")
        if experiment.open_set and model.is_detector:
            raise ValueError(f"{key}.open_set: {experiment.model} is a detector. Remove it, or use a classifier.")
        if experiment.open_set and model.reads_originals:
            raise ValueError(
                f"{key}.open_set: {experiment.model} has no open-set scorer, whose statistics would describe its "
                "training people's faces. Remove it: the probe answers `unknown` by itself."
            )
        if experiment.train.damage and (kind not in FACE_KINDS or experiment.model in ("probe", "eau-cnn")):
            raise ValueError(f"{key}.train.damage is for networks that learn from pictures of whole faces. Remove it.")
        lacking = any(s.kind == "face-crops" and not s.locate.landmarks for s in self.sources_of(experiment.dataset))
        if lacking and getattr(experiment.options, "encoder", None) == NO_ENCODER:
            raise ValueError(f"{key}.options.encoder: 'none' reads landmarks alone. Turn `locate.landmarks` on.")
        if lacking and experiment.model == "eau-cnn":
            raise ValueError(f"{key}.model: eau-cnn cuts its regions by landmarks. Turn `locate.landmarks` on.")


def validate(given: Any) -> Params:
    try:
        return Params.model_validate(given)
    except ValidationError as error:
        problems = problems_in(error)
        raise BedsideError("params.yaml needs fixing:\n  " + "\n  ".join(problems)) from None


def load_params(workspace: Workspace) -> Params:
    refuse_half_upgraded(workspace)
    return validate(read_yaml(workspace.params_file))


def planned_params(workspace: Workspace) -> Params:
    """The params as the `check` stage last accepted them."""
    path = workspace.plan / "params.json"
    if not path.is_file():
        raise BedsideError("The pipeline has not been planned. Run `dvc repro`.")
    planned = read_json(path)
    if planned["version"] == 1:  # Format 1 wrote out this default too.
        for source in planned["sources"].values():
            source["locate"].pop("patient_ratio", None)
    return validate(planned)
