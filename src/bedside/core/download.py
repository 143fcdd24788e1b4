"""Downloads that the params or a command ask for: from an address, or from Hugging Face or a mirror."""

import hashlib
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from threading import Thread

from bedside.core.errors import BedsideError, DownloadError
from bedside.core.files import whole
from bedside.core.parallel import progress

CONNECT_SECONDS = 5
"""A closed network often drops a request without a word."""
ANSWER_SECONDS = 20
"""Or HF_HUB_ETAG_TIMEOUT, if that is longer."""
_REMEDIES = {401: "asks for a token. Check the name, and set HF_TOKEN", 429: "stays busy. Run again later"}
_MEGABYTE = 2**20


def fetch(url: str, target: Path, checksum: str | None) -> None:
    """Download whole or not at all. `checksum` is a SHA-256, or `sha256:HEX`, `md5:HEX` or `size:BYTES`."""
    import httpx

    patience = httpx.Timeout(60, connect=CONNECT_SECONDS)
    with whole(target) as draft:
        try:
            with httpx.stream("GET", url, follow_redirects=True, timeout=patience) as reply, draft.open("wb") as file:
                reply.raise_for_status()
                file.writelines(progress(reply.iter_bytes(_MEGABYTE), f"{target.name} (MB)"))
        except httpx.HTTPError as error:
            cause = error.response.status_code if isinstance(error, httpx.HTTPStatusError) else type(error).__name__
            raise DownloadError(f"Could not download {url} ({cause}). Check the network and run again.") from None
        if checksum and not _holds(draft, checksum):
            raise DownloadError(f"{url} is not the expected file: its checksum differs. Run again later.")


def _holds(path: Path, checksum: str) -> bool:
    method, _, expected = checksum.rpartition(":")
    if method == "size":
        return path.stat().st_size == int(expected)
    with path.open("rb") as file:
        return hashlib.file_digest(file, method or "sha256").hexdigest() == expected


def hub_file(repository: str, name: str, cache: Path | None = None) -> Path:
    """From the hub's cache, or else through its own client and its HF_ settings.

    A hub that wants a token or stays busy is no `DownloadError`.
    """
    import huggingface_hub as hub

    try:
        if isinstance(cached := hub.try_to_load_from_cache(repository, name, cache), str):
            return Path(cached)
        _await_answer(hub.hf_hub_url(repository, name))
        return Path(hub.hf_hub_download(repository, name, cache_dir=cache))
    except Exception as error:  # The hub passes on the errors of whichever HTTP library its version uses.
        if remedy := _REMEDIES.get(_status(error) or _status(error.__cause__)):
            raise BedsideError(
                f"Could not download {repository}: Hugging Face, or its mirror, {remedy}. "
                "To go on without it, set HF_HUB_OFFLINE=1."
            ) from None
        raise DownloadError(
            f"Could not download {repository} from Hugging Face. Check the name and the network, or put its "
            f"{name} in a folder called {Path(repository).name} under BEDSIDE_MODELS."
        ) from error


def _await_answer(url: str) -> None:
    """Any status will do. On a closed network a download retries for minutes, and no timeout covers a name lookup."""
    from huggingface_hub import constants, get_session
    from huggingface_hub.utils import build_hf_headers

    answer: Future[object] = Future()
    head = partial(get_session().head, follow_redirects=False)

    def ask() -> None:
        try:
            answer.set_result(head(url, headers=build_hf_headers(), timeout=(CONNECT_SECONDS, None, None, None)))
        except Exception as error:
            answer.set_exception(error)

    Thread(target=ask, daemon=True).start()
    answer.result(max(ANSWER_SECONDS, constants.HF_HUB_ETAG_TIMEOUT))


def _status(error: BaseException | None) -> int:
    return getattr(getattr(error, "response", None), "status_code", 0)
