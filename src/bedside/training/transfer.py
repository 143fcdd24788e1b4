"""A fit's first weights: new ones, published ones, or those of an earlier Bedside training."""

from itertools import cycle, islice
from pathlib import Path

import safetensors.torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from bedside.core.errors import BedsideError
from bedside.core.workspace import Workspace
from bedside.models.experiment import Experiment
from bedside.models.network import Network
from bedside.models.pretrained import EARLIER_TRAINING, local_weights
from bedside.models.registry import OWN_NAME
from bedside.training.batches import Batch
from bedside.training.job import Job
from bedside.training.lineage import Parent, descend_from

_ADVICE = "Give a training of the same model, with the same options for its layers."


def start(network: Network, job: Job, sample: Batch) -> None:
    """`sample` is a batch of the training data."""
    if (parent := _parent(network, job.experiment, Workspace.around(job.train.folder))) is None:
        network.start_fit(*sample)
        return
    _refuse_other_task(parent, job.experiment)
    descend_from(parent, job, "options.pretrained")
    network.load_state_dict(_inherited(parent, job, sample))


def _parent(network: Network, experiment: Experiment, workspace: Workspace | None) -> Parent | None:
    """None where there is nothing to load, or the network loads it by itself."""
    name = getattr(experiment.options, "pretrained", None)
    if not (name and isinstance(name, str)):
        return None
    if file := local_weights(name, workspace.root if workspace else Path()):
        parent = Parent.at(file, workspace)
        if parent.record or _is_laid_out_like(file, network) or not network.takes_published_weights:
            return parent
    elif not network.takes_published_weights:
        raise BedsideError(f"options.pretrained was not found. Give {EARLIER_TRAINING}.")
    return None


def _is_laid_out_like(file: Path, network: Network) -> bool:
    """Published weights are of the bare module, without the name that our network holds it by."""
    parts = dict(network.named_children())
    try:
        with safe_open(file, "pt") as stored:
            ours = [name.partition(".")[0] in parts for name in stored.keys()]  # noqa: SIM118 (it is no dict)
    except SafetensorError:
        return False
    return 2 * sum(ours) > len(ours)


def _refuse_other_task(parent: Parent, experiment: Experiment) -> None:
    if parent.record is None:
        return
    model = str(parent.record.experiment["model"])
    if _architecture(model) != _architecture(experiment.model):
        raise BedsideError(f"options.pretrained is a training of {model}, another architecture. {_ADVICE}")
    held_back = [*experiment.open_set.unknown, *experiment.open_set.validation_unknown] if experiment.open_set else []
    if known := sorted(set(held_back).intersection(parent.record.classes)):
        raise BedsideError(
            f"options.pretrained has learned '{known[0]}', which open_set holds back as unknown. "
            "Start from a training without that class."
        )


def _architecture(model: str) -> str | None:
    """Without timm's tag for the weights. A user's file may have been renamed, so only its layers can tell."""
    return None if OWN_NAME.fullmatch(model) else model.partition(".")[0]


def _inherited(parent: Parent, job: Job, sample: Batch) -> dict[str, Tensor]:
    """The parent's weights, with a new head unless the classes are known to be the same."""
    try:
        theirs = safetensors.torch.load_file(parent.weights)
    except SafetensorError:
        raise BedsideError(f"options.pretrained is damaged, or is not {EARLIER_TRAINING}. Give another.") from None
    new = _untrained(job, len(job.classes), sample)
    ours, count = new.state_dict(), len(parent.record.classes if parent.record else job.classes)
    # In any network, the head is whatever changes shape with the number of classes.
    head = _differing(ours, _untrained(job, count + (count == len(job.classes)), sample).state_dict())
    if _differing(ours, theirs) - head:
        raise BedsideError(f"options.pretrained is of another architecture{_other_options(parent, job)}. {_ADVICE}")
    same_classes = parent.record is not None and parent.record.classes == job.classes
    # Its buffers, such as each class's mirror image, follow from this experiment's options.
    renewed = head.difference(dict(new.named_parameters(remove_duplicate=False))) if same_classes else head
    print(f"Starting from an earlier training, with {'its' if same_classes else 'a new'} head.", flush=True)
    return {name: value if name in renewed else theirs[name] for name, value in ours.items()}


def _untrained(job: Job, classes: int, sample: Batch) -> Network:
    options = job.experiment.options.model_copy(update={"pretrained": False})
    experiment = job.experiment.model_copy(update={"options": options})
    network = experiment.family.build(experiment, list(islice(cycle(job.classes), classes)))
    network.start_fit(*sample)
    return network


def _differing(one: dict[str, Tensor], other: dict[str, Tensor]) -> set[str]:
    shapes = [{(name, value.shape) for name, value in weights.items()} for weights in (one, other)]
    return {name for name, _ in shapes[0] ^ shapes[1]}


def _other_options(parent: Parent, job: Job) -> str:
    theirs = parent.record.experiment["options"] if parent.record else None
    if not isinstance(theirs, dict):
        return ""
    ours = job.experiment.options.model_dump(mode="json", exclude={"pretrained"})
    names = [name for name, value in ours.items() if theirs.get(name, value) != value]
    return f" (these options differ: {', '.join(names)})" if names else ""
