"""Bring a web source's folder up to date with its params, asking the network only for what it lacks."""

import hashlib
import mimetypes
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing, suppress
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

from bedside.access.consent.licences import licence_code
from bedside.core.errors import BedsideError, Rejected
from bedside.core.files import whole
from bedside.core.parallel import progress
from bedside.core.tables import write_csv
from bedside.core.workspace import Workspace
from bedside.media.images import decode
from bedside.readers.layouts.web import LISTED, Copy, Frozen, SearchHit, WebSearch
from bedside.readers.settings import Source, Web
from bedside.readers.vocabulary import LICENCE_REFUSED
from bedside.sources.origin import web_folder
from bedside.sources.web.client import Busy, Client, Disallowed, NotFound, Refused, Reply, Unavailable, web_address
from bedside.sources.web.services import SERVICES, read_urls, thumbnail_of

_THREADS = 8
# Searches return many dead links, which must not keep `collect` stale for ever.
_MAX_FAILED_RUNS = 3
_SAVE_EVERY_SECONDS = 5
_CREDITS = ("file", "title", "author", "licence", "licence_url", "page", "url", "retrieved", "found_by", "sha256")


def harvest(workspace: Workspace, name: str, source: Source) -> None:
    web, folder = source.web, web_folder(workspace, name)
    assert web
    frozen = Frozen.load(folder)
    damaged = set(frozen.damaged(folder))
    results = read_urls(workspace.root / web.urls, source) if web.urls else []
    with closing(Client(web)) as client:
        for service in SERVICES:
            for keyword in getattr(web, service):
                results += _search(client, web, frozen, service, keyword)
                frozen.save(folder)
        _choose(frozen, results, web)
        waiting = _download_all(client, web, frozen, folder, damaged)
    credits = [hit.model_dump() | frozen.copies[hit.url].model_dump() for hit in frozen.wanted]
    kept = [row | {"url": row["thumbnail"] or row["url"]} for row in credits if not row["reason"]]
    write_csv(folder / "attribution.csv", _CREDITS, kept)
    lost = Counter([*(row["reason"] for row in credits if row["reason"]), *frozen.refused.values()])
    for reason, count in sorted(lost.items()):
        print(f"{name}: {count} left out: {reason}", file=sys.stderr)
    if waiting:
        frozen.unfinished_runs += 1
        frozen.save(folder)
        print(f"{name}: the next run tries {waiting} download(s) again.", file=sys.stderr)


def _search(client: Client, web: Web, frozen: Frozen, service: str, keyword: str) -> list[SearchHit]:
    """A repeated search adds to the earlier results, which may have been labelled since."""
    key = f"{service}: {keyword}"
    asked = f"{web.per_keyword} of {','.join(sorted(web.licences))}, refresh {web.refresh}"
    earlier = frozen.searches.get(key)
    if earlier and earlier.asked == asked:
        return earlier.results
    try:
        found = list(progress(islice(SERVICES[service](client, web, keyword), web.per_keyword), key, web.per_keyword))
    except (Refused, ValueError, KeyError, TypeError, AttributeError) as error:
        cause = error if isinstance(error, Refused) else "its answer is not in the documented form"
        raise BedsideError(
            f"The search of {service} for '{keyword}' failed: {cause}. Finished searches are kept. "
            f"Check the network and web.{service}_api, then run again."
        ) from None
    merged = {result.url: result for result in earlier.results} if earlier else {}
    merged |= {result.url: result.model_copy(update={"found_by": key}) for result in found}
    frozen.searches[key] = WebSearch(asked=asked, results=list(merged.values()))
    return frozen.searches[key].results


def _choose(frozen: Frozen, results: list[SearchHit], web: Web) -> None:
    unique = {result.url: result for result in reversed(results)}
    frozen.refused = {
        url: LICENCE_REFUSED for url in sorted(unique) if licence_code(unique[url].licence) not in web.licences
    }
    # In hash order, so that neighbouring downloads seldom queue for one host.
    frozen.wanted = [unique[url] for url in sorted(unique, key=_stem) if url not in frozen.refused]
    if frozen.refused and not frozen.wanted:
        raise BedsideError(
            "No image found has a licence in web.licences. For a list of addresses, state theirs in a `licence` column "
            "or the source's `licence`; add `other` to web.licences if you have permission on other terms."
        )


def _download_all(client: Client, web: Web, frozen: Frozen, folder: Path, damaged: set[str]) -> int:
    """Those that are new, damaged, worth a retry or from before a refresh. Returns how many are worth another run."""
    pool, saved_at, waiting = ThreadPoolExecutor(_THREADS), time.monotonic(), 0
    try:
        jobs = {}
        for hit in frozen.wanted:
            copy = frozen.copies.get(hit.url, Copy(retry=True))
            if hit.url in damaged or copy.retry or copy.refresh != web.refresh:
                jobs[pool.submit(_download, client, hit, copy, folder, hit.url in damaged)] = hit.url
        for job in progress(as_completed(jobs), "downloading", len(jobs)):
            copy, may_work_later = job.result()
            frozen.copies[jobs[job]] = copy.model_copy(update={"refresh": web.refresh})
            waiting += may_work_later and copy.failed_runs < _MAX_FAILED_RUNS
            if time.monotonic() - saved_at > _SAVE_EVERY_SECONDS:
                frozen.save(folder)
                saved_at = time.monotonic()
    finally:
        client.stop()
        pool.shutdown(cancel_futures=True)
        frozen.save(folder)
    return waiting


def _download(client: Client, hit: SearchHit, earlier: Copy, folder: Path, is_damaged: bool) -> tuple[Copy, bool]:
    """What came of it, and whether it failed in a way that may pass."""
    try:
        reply, thumbnail = _fetch(client, hit, earlier)
        if earlier.sha256 not in (None, sha256 := hashlib.sha256(reply.body).hexdigest()):
            raise Refused("changed on the web")
        decode(reply.body, min_side=1)
    except Unavailable as error:  # A sound copy outlives a host's bad day.
        reason = earlier.reason if earlier.file and not is_damaged else str(error)
        failed_runs = 0 if isinstance(error, Busy) else earlier.failed_runs + 1
        return earlier.model_copy(update={"reason": reason, "retry": True, "failed_runs": failed_runs}), True
    except (Refused, Rejected) as error:
        reason = "vanished from the web" if earlier.file and isinstance(error, NotFound) else str(error)
        retry = isinstance(error, Disallowed)
        return earlier.model_copy(update={"reason": reason, "retry": retry, "failed_runs": 0}), False
    kind = reply.headers.get("content-type", "").partition(";")[0]
    suffix = (kind.startswith("image/") and mimetypes.guess_extension(kind)) or ".jpg"
    with whole(folder / (file := earlier.file or f"images/{_stem(hit.url)}{suffix}")) as draft:
        draft.write_bytes(reply.body)
    retrieved = earlier.retrieved or datetime.now(UTC).date().isoformat()
    return Copy(file=file, thumbnail=thumbnail, sha256=sha256, size=len(reply.body), retrieved=retrieved), False


def _fetch(client: Client, result: SearchHit, earlier: Copy) -> tuple[Reply, str | None]:
    """With the thumbnail's address, if it is one. A known file is asked for as at first, or its hash would differ."""
    if earlier.sha256:
        return client.crawl(web_address(earlier.thumbnail or result.url)), earlier.thumbnail
    if result.found_by != LISTED and (thumbnail := thumbnail_of(result.url, result.width)):
        with suppress(NotFound):  # Wikimedia's answer for one that it does not make.
            return client.crawl(web_address(thumbnail)), thumbnail
    return client.crawl(web_address(result.url)), None


def _stem(url: str) -> str:
    return hashlib.sha256(url.encode()).hexdigest()[:20]
