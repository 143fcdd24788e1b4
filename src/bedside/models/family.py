"""What the pipeline knows of a kind of model without importing torch: its settings, its input and its scores."""

from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any, ClassVar

if TYPE_CHECKING:
    import numpy as np

    from bedside.faces.picture import Picture
    from bedside.models.experiment import Experiment
    from bedside.models.network import Network


@dataclass(frozen=True)
class Family:
    """Classifiers that share a folder of `bedside.models`, which holds a module for each of `parts`."""

    package: str
    kinds: tuple[str, ...]
    """The kinds of source that they learn from."""
    inputs_of: str | None = None
    """Another folder, whose `inputs` they use in place of their own."""

    parts: ClassVar[tuple[str, ...]] = ("settings", "inputs", "network")
    is_detector: ClassVar[bool] = False
    reads_originals: ClassVar[bool] = False
    """It is shown the untouched picture, in memory, and not the stored one."""
    frames_faces: ClassVar[bool] = False
    """It cuts a face out of a photo as its training crops were cut, so it needs no crop from anyone else."""
    outputs: ClassVar[tuple[str, ...]] = ("logits", "features")
    """Of the exported network."""

    @property
    def modules(self) -> list[str]:
        folders = {"inputs": self.inputs_of}
        return [f"bedside.models.{folders.get(part) or self.package}.{part}" for part in self.parts]

    def module(self, part: str) -> ModuleType:
        return import_module(self.modules[self.parts.index(part)])

    def build(self, experiment: "Experiment", classes: list[str]) -> "Network":
        """Untrained."""
        return self.module("network").build(experiment, classes)

    def input_of(self, picture: "Picture", experiment: "Experiment") -> "np.ndarray":
        """What the network is shown, in training and in prediction alike."""
        return self.module("inputs").prepare(picture, experiment.options)

    def training_arrays(self, picture: "Picture", experiment: "Experiment") -> "tuple[np.ndarray, ...]":
        """The input, and whatever the loss needs besides the class."""
        return (self.input_of(picture, experiment),)

    def scores(self, output: "np.ndarray") -> "np.ndarray":
        """Samples × classes, from the network's first output."""
        from bedside.models.scores import softmax

        return softmax(output)


class MouthFamily(Family):
    """Models that also give the probability that the mouth is covered."""

    frames_faces = True
    outputs = ("logits", "features", "covered")


class ProbeFamily(Family):
    """Models that measure the original and fit a head to that in one step. They have no network to build."""

    parts = ("settings", "inputs", "encoder_files", "measuring", "head", "fit")
    reads_originals = True
    outputs = ("logits", "probabilities")


class DetectorFamily(Family):
    """Models that also say where the face is."""

    is_detector = True
    outputs = ("candidates",)

    def window(self, picture: "Picture", experiment: "Experiment") -> Any:
        return self.module("inputs").prepare(picture, experiment.options, experiment.train.image_size)  # type: ignore[attr-defined]

    def input_of(self, picture: "Picture", experiment: "Experiment") -> "np.ndarray":
        return self.window(picture, experiment).pixels

    def training_arrays(self, picture: "Picture", experiment: "Experiment") -> "tuple[np.ndarray, ...]":
        window = self.window(picture, experiment)
        return window.pixels, window.as_shares(picture.box_xyxy)

    def scores(self, output: "np.ndarray") -> "np.ndarray":
        from bedside.models.scores import best_confidences

        return best_confidences(output)
