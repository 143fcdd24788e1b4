"""A timm classifier with a new head for our classes."""

import difflib
from pathlib import Path
from typing import Any, cast

import timm
from safetensors import SafetensorError
from timm.optim import param_groups_layer_decay
from torch import Tensor, nn

from bedside.core.errors import BedsideError
from bedside.models.experiment import Experiment
from bedside.models.network import Optimization
from bedside.models.own_model.network import Wrapped
from bedside.models.pretrained import HUB_OWNER, timm_weights
from bedside.models.timm_model.published import create
from bedside.models.timm_model.settings import Options

_TRANSFORMER_LAYER_DECAY = 0.8


class Network(Wrapped):
    optimization = Optimization()
    takes_published_weights = True
    why_uncapturable = None

    def __init__(self, name: str, options: Options, classes: list[str]) -> None:
        if not timm.is_model(name):
            near = difflib.get_close_matches(name.partition(".")[0], timm.list_models(), n=3)
            raise BedsideError(f"timm has no model '{name}'. Near it: {', '.join(near) or 'nothing'}.")
        module = _create(name, options, len(classes))
        super().__init__(module, options, classes, module.pretrained_cfg["mean"], module.pretrained_cfg["std"])
        self._name, self._pretrained = name, "." in name if options.pretrained is None else options.pretrained
        self._hub_name = module.pretrained_cfg.get("hf_hub_id") or f"{HUB_OWNER}{name}"

    def start_fit(self, *sample: Tensor) -> None:
        if self._pretrained:
            file = timm_weights(self._pretrained if isinstance(self._pretrained, str) else self._hub_name)
            try:
                loaded = _create(self._name, cast(Options, self._options), self._classes, file)
            except (KeyError, RuntimeError, SafetensorError) as error:
                raise BedsideError(
                    f"options.pretrained does not hold the weights of {self._name}. Use {self._hub_name}."
                ) from error
            self.module.load_state_dict(loaded.state_dict())
        super().start_fit(*sample)

    def rate_shares(self) -> dict[nn.Parameter, float]:
        options = cast(Options, self._options)
        is_transformer = any(hasattr(layer, "qkv") for layer in self.module.modules())
        decay = options.layer_decay or (_TRANSFORMER_LAYER_DECAY if self._pretrained and is_transformer else 1)
        groups = param_groups_layer_decay(self.module, layer_decay=decay) if decay < 1 else []
        return {parameter: group["lr_scale"] for group in groups for parameter in group["params"]}


def build(experiment: Experiment, classes: list[str]) -> Network:
    return Network(experiment.model.removeprefix(HUB_OWNER), cast(Options, experiment.options), classes)


def _create(name: str, options: Options, classes: int, weights: Path | None = None) -> Any:
    try:
        timm.get_pretrained_cfg(name)
    except RuntimeError:
        tags = ", ".join(timm.list_pretrained(f"{name.partition('.')[0]}.*")) or "none"
        raise BedsideError(f"timm has no weights '{name}'. It has: {tags}.") from None
    try:
        return create(name, classes, options.size_hw, weights, **options.arguments)
    except (TypeError, AssertionError) as error:
        raise BedsideError(f"timm cannot make {name}: {error}. Check options.arguments and image_size.") from error
