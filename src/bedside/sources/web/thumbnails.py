"""Wikimedia's thumbnails. It throttles robots that take originals, and scales only to a few standard widths."""

import re

# https://www.mediawiki.org/wiki/Common_thumbnail_sizes. The narrower ones would leave too little of a face.
WIDTHS = (250, 330, 500, 960, 1280)

_ORIGINAL = re.compile(
    r"(?P<wiki>https?://[^/]+/wikipedia/[\w-]+)/(?P<folder>[0-9a-f]/[0-9a-f]{2})/"
    r"(?P<file>[^/?#]+\.(?P<type>\w+))(\?.*)?"
)
_NAMES = {
    **dict.fromkeys(("jpg", "jpeg", "png", "gif"), "{width}px-{file}"),
    **dict.fromkeys(("tif", "tiff"), "lossy-page1-{width}px-{file}.jpg"),
    "webp": "{width}px-{file}.png",
}


def thumbnail_of(url: str, original_width: int | None) -> str | None:
    """The widest that Wikimedia has of an original. It makes none as wide as the original itself."""
    found = _ORIGINAL.fullmatch(url)
    widths = [width for width in WIDTHS if not original_width or width < original_width]
    if not (found and widths and (name := _NAMES.get(found["type"].lower()))):
        return None
    file = found["file"]
    return f"{found['wiki']}/thumb/{found['folder']}/{file}/{name.format(width=max(widths), file=file)}"
