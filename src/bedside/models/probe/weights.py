"""An encoder's weights: on this machine, or from Hugging Face."""

from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from threading import Thread

from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url, try_to_load_from_cache

from bedside.core.errors import BedsideError
from bedside.models.pretrained import HUB_OWNER, WEIGHTS_FILE, local_weights
from bedside.models.probe.settings import DINOV2, published_name

PATIENCE_SECONDS = 5


def encoder_weights(encoder: str = DINOV2) -> Path:
    """From BEDSIDE_MODELS or an earlier download, else fetched. On a closed network it fails within seconds.

    It loads no torch, unless a timm name lacks its weights tag: only timm knows the default.
    """
    name = published_name(encoder)
    if name is None:
        raise BedsideError("`encoder: none` has no weights. Name an encoder.")
    if found := local_weights(name):
        return found
    repository = name if name == DINOV2 or "." in name else _default_weights(name)
    if isinstance(cached := try_to_load_from_cache(repository, WEIGHTS_FILE), str):
        return Path(cached)
    if _is_on_offer(repository):
        with suppress(Exception):  # The hub passes on the errors of whichever HTTP library its version uses.
            return Path(hf_hub_download(repository, WEIGHTS_FILE))
    raise BedsideError(
        f"Could not download {repository} from Hugging Face. Check the name and the network, or put its "
        f"{WEIGHTS_FILE} in a folder called {Path(name).name} under BEDSIDE_MODELS. `encoder: none` needs no download."
    )


def _default_weights(name: str) -> str:
    import timm

    published = timm.get_pretrained_cfg(name.removeprefix(HUB_OWNER))
    if not (published and published.hf_hub_id):
        raise BedsideError(
            f"options.encoder: timm has no weights for {name}. Use {DINOV2}, or a name from timm's list."
        )
    return str(published.hf_hub_id)


def _is_on_offer(repository: str) -> bool:
    """A download retries for minutes, and no timeout covers a name lookup, so one request is raced against a clock."""
    answer: Future[bool] = Future()

    def ask() -> None:
        try:
            answer.set_result(bool(get_hf_file_metadata(hf_hub_url(repository, WEIGHTS_FILE))))
        except Exception:
            answer.set_result(False)

    Thread(target=ask, daemon=True).start()
    try:
        return answer.result(PATIENCE_SECONDS)
    except TimeoutError:
        return False
