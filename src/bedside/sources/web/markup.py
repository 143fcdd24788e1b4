"""The text that a reader sees in a piece of HTML, which is how Commons gives a file's author and licence."""

import re
from html.parser import HTMLParser

_EMPTY_ELEMENTS = frozenset(["area", "br", "col", "hr", "img", "input", "link", "meta", "source", "wbr"])
_BLOCKS = frozenset(["br", "dd", "div", "dt", "hr", "li", "p", "td", "th"])
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)


def visible_text(markup: str) -> str:
    """Commons' templates repeat a name in a hidden element, for machines."""
    reader = _Reader()
    reader.feed(markup)
    reader.close()
    return " ".join(reader.text.split())


class _Reader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.text = ""
        self._hidden: list[str] = []
        """The open elements, from the outermost hidden one inwards."""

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
