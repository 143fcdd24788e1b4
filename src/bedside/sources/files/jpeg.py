"""Telling a JPEG that lacks only its end marker, as some cameras and encoders write it, from one that was cut short."""

import io
import random
import re

from PIL import Image

from bedside.core.errors import Rejected

START, _END = b"\xff\xd8", b"\xff\xd9"
_SCAN_HEADER = re.compile(rb"\xff\xda\x00[\x08\x0a\x0c\x0e][\x01-\x04]")
_NOISE = random.Random(0).randbytes(256).replace(b"\xff", b"")
# A decoder that stands between two restart intervals skips to the next restart marker, so there is noise after each.
_PROBE = _NOISE + b"".join(bytes([0xFF, restart]) + _NOISE for restart in range(0xD0, 0xD8))


def with_end_marker(data: bytes) -> bytes:
    """Raises `Rejected` if more than the marker is missing.

    Once it sees the marker, libjpeg makes up whatever it lacks. But a decoder that lacks nothing reads no further, so
    noise before the marker changes the pixels only of a file that was cut short.
    """
    body = data.removesuffix(b"\xff")
    with _opened(body + _END) as plain, _opened(body + _PROBE + _END) as probed:
        if _finished_coefficients(body) < 64 * len(plain.getbands()) or plain.tobytes() != probed.tobytes():
            raise Rejected("image is damaged")
    return body + _END


def _opened(data: bytes) -> Image.Image:
    return Image.open(io.BytesIO(data), formats=["JPEG"])


def _finished_coefficients(data: bytes) -> int:
    """Those whose last bit some scan brings (ITU-T T.81, B.2.3). A progressive file may be cut between two scans."""
    after_thumbnail, total = data.rpartition(_END)[2], 0
    for header in _SCAN_HEADER.finditer(after_thumbnail):
        components = header[0][-1]
        first, last, bits = after_thumbnail[header.end() + 2 * components :][:3]
        total += 0 if bits & 0x0F else components * (last - first + 1)
    return total
