"""Any ordinary photo as upright RGB bytes."""

import io
import re
import struct
import warnings
from itertools import islice
from typing import IO

import numpy as np
from PIL import ExifTags, Image, ImageOps, ImageSequence, UnidentifiedImageError
from pillow_heif import register_heif_opener

from bedside.core.errors import Rejected
from bedside.media.tree import READ_ERRORS

register_heif_opener()

# Named, because some of Pillow's other decoders run outside programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "PPM", "BMP", "GIF", "HEIF", "AVIF")
_QUARTER_TURNS = (5, 6, 7, 8)

MAX_PIXELS = 150_000_000
TOO_MANY_PIXELS = f"image has over {MAX_PIXELS // 10**6} megapixels"
# Canon's CR2 and CR3, Fujifilm, Olympus and Panasonic. Other makers' files pass for TIFF.
_RAW_SIGNATURE = re.compile(rb"II\*\0....CR\x02|....ftypcrx |FUJIFILMCCD-RAW|IIR[OS]|MMOR|IIU\0", re.DOTALL)
_SENSOR_DATA = (32803, 34892)
_PREVIEW_OR_MASK = 0b101
_DICOM_SIGNATURE = re.compile(rb".{128}DICM", re.DOTALL)
JPEG_START, _JPEG_END = b"\xff\xd8\xff", b"\xff\xd9"
# Some cameras leave out the end marker. libjpeg reads eight bytes ahead, so it needs that many to finish the picture.
_JPEG_PADDING = b"\xff\x00" * 8
# A stream may have padding or a web server's headers between its frames.
_BETWEEN_FRAMES = re.compile(rb"[\0\xff\s -~]*?(?=\xff\xd8\xff)")
_LARGEST_FRAME_BYTES = 16_000_000
_ERRORS = (*READ_ERRORS, ValueError, SyntaxError, RuntimeError, TypeError, LookupError, struct.error)


def decode(data: bytes, min_side: int | None = None) -> np.ndarray:
    """With `min_side`, a JPEG may come back at a half, a quarter or an eighth, its shorter side at least that long."""
    return decode_with_size(data, min_side)[0]


def decode_with_size(data: bytes, min_side: int | None = None) -> tuple[np.ndarray, tuple[int, int]]:
    """The pixels, and the upright width and height at full size. Raises `Rejected`."""
    if not data:
        raise Rejected("file is empty")
    try:
        with warnings.catch_warnings(action="ignore"):
            return _decoded(data + _JPEG_PADDING if data.startswith(JPEG_START) else data, min_side)
    except Image.DecompressionBombError:
        raise Rejected(TOO_MANY_PIXELS) from None
    except UnidentifiedImageError:
        raise Rejected("not an image") from None
    except _ERRORS:
        raise Rejected("image is damaged") from None


def is_still(file: IO[bytes]) -> bool:
    """Whether it is a picture's file, readable or not. JPEGs of one size that follow each other are a video."""
    try:
        head = file.read(132)
        if head.startswith(JPEG_START):
            with warnings.catch_warnings(action="ignore"):
                return not _has_next_frame(head + file.read(_LARGEST_FRAME_BYTES))
    except (*_ERRORS, Image.DecompressionBombError):  # Reading it names the fault.
        return True
    Image.init()
    accepts = (Image.OPEN[name][1] for name in _FORMATS if name in Image.OPEN)
    return any(accept and accept(head) for accept in (_RAW_SIGNATURE.match, _DICOM_SIGNATURE.match, *accepts))


def _has_next_frame(data: bytes) -> bool:
    first = Image.open(stream := io.BytesIO(data), formats=["JPEG"])
    # A phone declares the depth maps and other views that it appends to a photo.
    if first.info.keys() & {"mp", "xmp"} or (end := data.find(_JPEG_END, stream.tell())) < 0:
        return False
    gap = _BETWEEN_FRAMES.match(data, end + len(_JPEG_END))
    return gap is not None and Image.open(io.BytesIO(data[gap.end() :]), formats=["JPEG"]).size == first.size


def _decoded(data: bytes, min_side: int | None) -> tuple[np.ndarray, tuple[int, int]]:
    if _DICOM_SIGNATURE.match(data):
        raise Rejected("DICOM file; export it as JPEG or PNG")
    if _is_camera_raw(data):
        raise Rejected("camera RAW file; export it as JPEG")
    with Image.open(io.BytesIO(data), formats=_FORMATS) as image:
        _seek_only_page(image)
        width, height = image.size
        if width * height > MAX_PIXELS:
            raise Rejected(TOO_MANY_PIXELS)
        is_reduced = min_side and image.draft("RGB", (min_side, min_side))
        image.load()
        orientation = image.getexif().get(ExifTags.Base.Orientation)
        pixels = _rgb(ImageOps.exif_transpose(image) if orientation else image)
    if not is_reduced:
        return pixels, (pixels.shape[1], pixels.shape[0])
    return pixels, (height, width) if orientation in _QUARTER_TURNS else (width, height)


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


def _seek_only_page(image: Image.Image) -> None:
    # The further pictures of a phone's JPEG or HEIC are depth maps and the like, beside one that is the photo.
    if image.format not in ("MPO", "HEIF") and getattr(image, "is_animated", False):
        pages = (page for page in ImageSequence.Iterator(image) if not _is_preview(page.getexif()))
        if image.format != "TIFF" or len(whole := [page.tell() for page in islice(pages, 2)]) > 1:
            raise Rejected("image has several pages or frames; save each as a file")
        image.seek(min(whole, default=0))


def _is_preview(tags: Image.Exif) -> bool:
    return bool(tags.get(ExifTags.Base.NewSubfileType, 0) & _PREVIEW_OR_MASK)


def _rgb(image: Image.Image) -> np.ndarray:
    if image.mode.startswith(("I", "F")):
        # Pillow would clip deep grey at 255. Cameras put 10, 12 or 14 bits in a 16-bit file, so take the depth in use.
        levels = np.nan_to_num(np.asarray(image, np.float32))
        full_scale = next((top for top in (1, 255, 1023, 4095, 16383, 65535) if levels.max() <= top), levels.max())
        image = Image.fromarray(np.rint(levels.clip(0) * (255 / full_scale)).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.array(image if image.mode == "RGB" else image.convert("RGB"))
