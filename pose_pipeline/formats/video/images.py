"""Still images, and folders of numbered images as recordings."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, ImageOps, UnidentifiedImageError
from PIL import Image as Pillow

from pose_pipeline.core import limits
from pose_pipeline.core.arrays import Image
from pose_pipeline.core.errors import UserError
from pose_pipeline.formats.video.frame import Frame, check_frame_size, sample_frames, to_8_bits, white_level

_CODECS = ("PNG", "JPEG", "TIFF", "BMP", "PPM", "WEBP", "GIF")
_QUARTER_TURNS = (5, 6, 7, 8)  # These EXIF orientations swap width and height.


def read_image(path: Path) -> Image:
    """(height, width, 3) upright RGB."""
    return next(image_frames([path])).rgb()


def decode_image(encoded: bytes, name: str) -> Image:
    """Upright pixels, grey or RGB, of an image file held in memory. Errors call it `name`."""
    pixels = _pixels(BytesIO(encoded), name)
    return pixels if pixels.dtype == np.uint8 else to_8_bits(pixels, white_level([pixels]))


def image_frames(paths: Sequence[Path]) -> Iterator[Frame]:
    """A frame for each image. Only its header is read until its pixels are asked for."""
    white = cache(lambda: white_level(_pixels(paths[index], paths[index]) for index in sample_frames(len(paths))))
    for path in paths:
        with _opened(path, path) as image:
            # For a PNG, `getexif` would decode the pixels, so it is called only if the header has EXIF data.
            turned = "exif" in image.info and image.getexif().get(ExifTags.Base.Orientation) in _QUARTER_TURNS
            width, height = image.size[::-1] if turned else image.size
        yield Frame(None, width, height, None, partial(_scaled_pixels, path, white), len(paths))


def _scaled_pixels(path: Path, white: Callable[[], int], colour: bool) -> Image:
    pixels = _pixels(path, path)
    return pixels if pixels.dtype == np.uint8 else to_8_bits(pixels, white())


def _pixels(source: Path | BytesIO, name: object) -> NDArray[Any]:
    """Upright 8-bit RGB, 8-bit grey or 16-bit grey."""
    with _opened(source, name) as image:
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode == "F":
            raise UserError(f"{name}: floating-point images have no fixed black and white; save it with 8 or 16 bits")
        if image.mode.startswith("I"):
            return np.clip(np.asarray(image), 0, 2**16 - 1).astype(np.uint16)
        return np.array(image if image.mode in ("L", "RGB") else image.convert("RGB"))


@contextmanager
def _opened(source: Path | BytesIO, name: object) -> Iterator[Pillow.Image]:
    try:
        with Pillow.open(source, formats=_CODECS) as image:
            check_frame_size(name, *image.size)
            yield image
    except UnidentifiedImageError:
        raise UserError(f"{name}: not an image ({', '.join(_CODECS)}), or its header is damaged") from None
    except Pillow.DecompressionBombError:
        raise UserError(f"{name}: the image is past the limit of {limits.FRAME_SIDE_PX:,} pixels a side") from None
    except (OSError, SyntaxError, ValueError) as error:
        raise UserError(f"{name}: cannot read the image: {getattr(error, 'strerror', None) or error}") from error
