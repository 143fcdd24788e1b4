"""Where addresses come from: keyword search on Wikimedia Commons and Openverse, or a user's own list."""

import json
import re
from collections.abc import Iterator
from html.parser import HTMLParser
from itertools import count
from pathlib import Path
from typing import Any

import httpx

from bedside.core.errors import BedsideError, Rejected
from bedside.media import table
from bedside.media.tree import Tree
from bedside.readers.layouts.web import LISTED, SearchHit
from bedside.readers.settings import Source, Web
from bedside.sources.web.client import Client, Refused, web_address

# The most files for which MediaWiki scales thumbnails in one request.
_COMMONS_PAGE_SIZE = 50
_COMMONS_MAX_PAGES = 10_000 // _COMMONS_PAGE_SIZE
# Without an account Openverse gives 20 results a page, 12 pages a search and 20 pages a minute.
_OPENVERSE_PAGE_SIZE = 20
_OPENVERSE_MAX_PAGES = 12
_OPENVERSE_SLOWER = 3
# https://www.mediawiki.org/wiki/Common_thumbnail_sizes. The narrower ones would leave too little of a face.
_WIDTHS = (250, 330, 500, 960, 1280)
_ORIGINAL = re.compile(
    r"(?P<wiki>https?://[^/]+/wikipedia/[\w-]+)/(?P<folder>[0-9a-f]/[0-9a-f]{2})/"
    r"(?P<file>[^/?#]+\.(?P<type>\w+))(\?.*)?"
)
_THUMBNAILS = {
    **dict.fromkeys(("jpg", "jpeg", "png", "gif"), "{width}px-{file}"),
    **dict.fromkeys(("tif", "tiff"), "lossy-page1-{width}px-{file}.jpg"),
    "webp": "{width}px-{file}.png",
}
_EMPTY_ELEMENTS = frozenset(["area", "br", "col", "hr", "img", "input", "link", "meta", "source", "wbr"])
_BLOCKS = frozenset(["br", "dd", "div", "dt", "hr", "li", "p", "td", "th"])
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_COLUMNS = {"url": ("image_url", "link"), "licence": ("license",), "author": ("creator",), "page": (), "title": ()}


def commons(client: Client, web: Web, keyword: str) -> Iterator[SearchHit]:
    query = {
        "action": "query",
        "format": "json",
        "formatversion": 2,
        "maxlag": 5,
        "generator": "search",
        "gsrsearch": f"{keyword} filetype:bitmap",
        "gsrnamespace": 6,
        "gsrlimit": _COMMONS_PAGE_SIZE,
        "prop": "imageinfo",
        "iiprop": "url|size|extmetadata",
        "iiurlwidth": max(_WIDTHS),
        "iiextmetadatafilter": "LicenseShortName|LicenseUrl|Artist|Attribution",
    }
    onward: dict[str, Any] | None = {}
    for _ in range(_COMMONS_MAX_PAGES):
        answer = _ask(client, web.commons_api, query | (onward or {}))
        if "error" in answer:
            raise Refused(f"API error {answer['error']['code']}")
        for page in sorted(answer.get("query", {}).get("pages", ()), key=lambda page: page.get("index", 0)):
            for info in page.get("imageinfo", ())[:1]:
                stated = info.get("extmetadata") or {}
                facts = {name: PageText(str(fact["value"])).text for name, fact in stated.items()}
                yield SearchHit(
                    url=info.get("thumburl") or info["url"],
                    width=info.get("width"),
                    licence=facts.get("LicenseShortName", "unknown"),
                    licence_url=facts.get("LicenseUrl", ""),
                    author=facts.get("Attribution") or facts.get("Artist", ""),
                    title=page["title"].removeprefix("File:"),
                    page=info["descriptionurl"],
                )
        if not (onward := answer.get("continue")):
            return


def openverse(client: Client, web: Web, keyword: str) -> Iterator[SearchHit]:
    client.slow_down(web_address(web.openverse_api), _OPENVERSE_SLOWER / web.requests_per_second)
    query: dict[str, Any] = {"q": keyword, "page_size": _OPENVERSE_PAGE_SIZE, "format": "json"}
    if "other" not in web.licences:
        query["license"] = ",".join(web.licences)
    for page in count(1):
        answer = _ask(client, web.openverse_api, query | {"page": page})
        for image in answer["results"]:
            family = "" if image["license"] in ("cc0", "pdm") else "CC "
            yield SearchHit(
                url=image["url"],
                width=image.get("width"),
                licence=f"{family}{image['license'].upper()} {image.get('license_version') or ''}".strip(),
                licence_url=image.get("license_url") or "",
                author=image.get("creator") or "",
                title=image.get("title") or "",
                page=image.get("foreign_landing_url") or "",
            )
        if page >= min(answer["page_count"], _OPENVERSE_MAX_PAGES):
            return


SERVICES = {"commons": commons, "openverse": openverse}


def read_urls(path: Path, source: Source) -> list[SearchHit]:
    """An address without a licence of its own has the source's."""
    tree = Tree(path, source.encoding)
    if not path.is_file():
        raise BedsideError("web.urls names no file. Give its path from the workspace's folder.")
    rows = list(table.rows(tree, path.name, lambda names: not names.isdisjoint(("url", *_COLUMNS["url"]))))
    roles = table.roles_in(_COLUMNS)
    listed = [{role: row.cells[name] for role, name in roles(row).items() if row.cells[name]} for row in rows]
    try:
        lines = [] if listed else [line.strip().strip('"') for line in tree.text(path.name).splitlines()]
    except Rejected:
        raise BedsideError("The table in web.urls has no `url` column. Add that header.") from None
    listed += [{"url": line} for line in lines if line and not line.startswith("#")]
    return [SearchHit(**{"licence": source.licence, "found_by": LISTED, **cells}) for cells in listed if "url" in cells]


def _ask(client: Client, endpoint: str, query: dict[str, Any]) -> Any:
    reply = client.get(web_address(endpoint).copy_merge_params(httpx.QueryParams(query)))
    if reply.status != 200:
        raise Refused(f"HTTP {reply.status}")
    return json.loads(reply.body)


def thumbnail_of(url: str, original_width: int | None) -> str | None:
    """Wikimedia throttles robots that take originals. This is its widest copy of one, which is always narrower."""
    found = _ORIGINAL.fullmatch(url)
    widths = [width for width in _WIDTHS if not original_width or width < original_width]
    if not (found and widths and (name := _THUMBNAILS.get(found["type"].lower()))):
        return None
    file = found["file"]
    return f"{found['wiki']}/thumb/{found['folder']}/{file}/{name.format(width=max(widths), file=file)}"


class PageText(HTMLParser):
    """What a reader sees of some HTML. Commons' templates repeat an author's name in a hidden element."""

    def __init__(self, markup: str) -> None:
        super().__init__()
        self.text, self._hidden = "", list[str]()  # The open elements, from the outermost hidden one inwards.
        self.feed(markup)
        self.close()
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = dict(attrs)
        hides = tag in ("script", "style") or "hidden" in given or _HIDING_STYLE.search(given.get("style") or "")
        if (self._hidden or hides) and tag not in _EMPTY_ELEMENTS:
            self._hidden.append(tag)
        elif tag in _BLOCKS:
            self.handle_data(" ")

    def handle_endtag(self, tag: str) -> None:
        if tag in self._hidden:
            while self._hidden.pop() != tag:
                pass
        elif tag in _BLOCKS:
            self.handle_data(" ")

    def handle_data(self, data: str) -> None:
        if not self._hidden:
            self.text += data
