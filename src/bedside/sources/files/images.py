"""Any ordinary photo as upright RGB bytes."""

import io
import re
import struct
import warnings
from itertools import islice

import numpy as np
from PIL import ExifTags, Image, ImageOps, ImageSequence, UnidentifiedImageError
from pillow_heif import register_heif_opener

from bedside.core.errors import Rejected
from bedside.sources.files import jpeg, limits

register_heif_opener()

# Named, because some of Pillow's other decoders run outside programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "PPM", "BMP", "GIF", "HEIF", "AVIF")
_QUARTER_TURNS = (5, 6, 7, 8)

CAMERA_RAW = "camera RAW file; export it as JPEG"
SEVERAL_PICTURES = "image has several pages or frames; save each as a file"
# Canon's CR2 and CR3, Fujifilm, Olympus and Panasonic. Other makers' files pass for TIFF.
_RAW_SIGNATURE = re.compile(rb"II\*\0....CR\x02|....ftypcrx |FUJIFILMCCD-RAW|IIR[OS]|MMOR|IIU\0", re.DOTALL)
_SENSOR_DATA = (32803, 34892)
_PREVIEW_OR_MASK = 0b101


def decode(data: bytes, min_side: int | None = None) -> np.ndarray:
    """With `min_side`, a JPEG may come back at a half, a quarter or an eighth, its shorter side at least that long."""
    return decode_with_size(data, min_side)[0]


def decode_with_size(data: bytes, min_side: int | None = None) -> tuple[np.ndarray, tuple[int, int]]:
    """The pixels, and the upright width and height at full size. Raises `Rejected`."""
    if not data:
        raise Rejected("file is empty")
    try:
        with warnings.catch_warnings(action="ignore"):
            try:
                return _decoded(data, min_side)
            except OSError:
                if not data.startswith(jpeg.START):
                    raise
                return _decoded(jpeg.with_end_marker(data), min_side)
    except Image.DecompressionBombError:
        raise Rejected(limits.TOO_MANY_PIXELS) from None
    except UnidentifiedImageError:
        raise Rejected("not an image") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, TypeError, LookupError, struct.error):
        raise Rejected("image is damaged") from None


def _decoded(data: bytes, min_side: int | None) -> tuple[np.ndarray, tuple[int, int]]:
    if _is_camera_raw(data):
        raise Rejected(CAMERA_RAW)
    with Image.open(io.BytesIO(data), formats=_FORMATS) as image:
        if image.format == "TIFF":
            image.seek(_only_page(image))
        # The further pictures of a phone's JPEG or HEIC are depth maps and the like, beside one that is the photo.
        elif image.format not in ("MPO", "HEIF") and getattr(image, "is_animated", False):
            raise Rejected(SEVERAL_PICTURES)
        if image.width * image.height > limits.MAX_PIXELS:
            raise Rejected(limits.TOO_MANY_PIXELS)
        return _upright(image, min_side)


def _is_camera_raw(data: bytes) -> bool:
    """Pillow would give the small preview with which most of them begin."""
    if _RAW_SIGNATURE.match(data):
        return True
    if not data.startswith((b"II*\0", b"MM\0*")):
        return False
    (tags := Image.Exif()).load(data)
    return (
        ExifTags.Base.DNGVersion in tags
        or tags.get(ExifTags.Base.PhotometricInterpretation) in _SENSOR_DATA
        or (_is_preview(tags) and ExifTags.Base.SubIFDs in tags)
    )


def _only_page(tiff: Image.Image) -> int:
    whole = (page.tell() for page in ImageSequence.Iterator(tiff) if not _is_preview(page.getexif()))
    pages = list(islice(whole, 2))
    if len(pages) > 1:
        raise Rejected(SEVERAL_PICTURES)
    return pages[0] if pages else 0


def _is_preview(tags: Image.Exif) -> bool:
    return bool(tags.get(ExifTags.Base.NewSubfileType, 0) & _PREVIEW_OR_MASK)


def _upright(image: Image.Image, min_side: int | None) -> tuple[np.ndarray, tuple[int, int]]:
    width, height = image.size
    reduced = bool(min_side and image.draft("RGB", (min_side, min_side)))
    image.load()
    orientation = image.getexif().get(ExifTags.Base.Orientation)
    pixels = _rgb(ImageOps.exif_transpose(image) if orientation else image)
    if not reduced:
        return pixels, (pixels.shape[1], pixels.shape[0])
    return pixels, (height, width) if orientation in _QUARTER_TURNS else (width, height)


def _rgb(image: Image.Image) -> np.ndarray:
    if image.mode.startswith(("I", "F")):
        image = Image.fromarray(_to_bytes(np.nan_to_num(np.asarray(image, np.float32))))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.array(image if image.mode == "RGB" else image.convert("RGB"))


def _to_bytes(levels: np.ndarray) -> np.ndarray:
    # Pillow would clip deep grey at 255. Cameras put 10, 12 or 14 bits in a 16-bit file, so take the depth in use.
    full_scale = next((top for top in (1, 255, 1023, 4095, 16383, 65535) if levels.max() <= top), levels.max())
    return np.rint(levels.clip(0) * (255 / full_scale)).astype(np.uint8)
