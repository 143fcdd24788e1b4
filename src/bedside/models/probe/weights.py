"""An encoder's weights: on this machine, or from Hugging Face."""

from pathlib import Path

from bedside.core.errors import BedsideError
from bedside.core.hub import hub_file
from bedside.models.pretrained import HUB_OWNER, WEIGHTS_FILE, local_weights
from bedside.models.probe.settings import DINOV2, Options


def encoder_weights(encoder: str = DINOV2) -> Path:
    """From BEDSIDE_MODELS or an earlier download, else fetched.

    It loads no torch, unless a timm name lacks its weights tag: only timm knows the default.
    """
    name = Options(encoder=encoder).published_name
    if name is None:
        raise BedsideError(f"`encoder: {encoder}` has no published weights. Name DINOv2 or a timm model.")
    if found := local_weights(name):
        return found
    return hub_file(name if name == DINOV2 or "." in name else _default_weights(name), WEIGHTS_FILE)


def _default_weights(name: str) -> str:
    import timm

    published = timm.get_pretrained_cfg(name.removeprefix(HUB_OWNER))
    if not (published and published.hf_hub_id):
        raise BedsideError(
            f"options.encoder: timm has no weights for {name}. Use {DINOV2}, or a name from timm's list."
        )
    return str(published.hf_hub_id)
