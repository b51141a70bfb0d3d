"""Still images."""

import warnings
from contextlib import suppress
from pathlib import Path
from typing import cast

import cv2
import numpy as np
from PIL import Image as Pillow

from mottrack.arrays import Floats, Image
from mottrack.errors import InputError, LimitError
from mottrack.limits import MAX_PIXELS, check_frame_size

PADDING_GREY = 114


def read_image(path: Path) -> Image:
    """Decode an image as 8-bit BGR, turned upright by its EXIF orientation."""
    _check_size(path)
    try:
        # Through NumPy, because imread can't open non-ASCII paths on Windows.
        image = cv2.imdecode(np.fromfile(path, dtype=np.uint8), cv2.IMREAD_COLOR)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except cv2.error:
        image = None
    if image is None:
        raise InputError(f"{path} is not a readable image.")
    return cast(Image, image)


def _check_size(path: Path) -> None:
    """By the header, since a small file can hold a vast picture."""
    try:
        with suppress(OSError), warnings.catch_warnings(action="ignore"), Pillow.open(path) as header:
            check_frame_size(*header.size, path)
    except Pillow.DecompressionBombError:
        raise LimitError(f"{path} is far past the limit for a frame, which is {MAX_PIXELS:,} pixels.") from None


def as_jpeg(image: Image, quality: int = 95) -> bytes:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def halve(image: Image) -> tuple[Image, Floats]:
    """The image at half size, averaged by area, and the exact factors by which its width and height shrank."""
    halved = cast(Image, cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2)))
    return halved, np.divide(image.shape[1::-1], halved.shape[1::-1])


def resize_steps(from_width: int, from_height: int, width: int, height: int) -> list[tuple[int, int]]:
    """Halving as often as fits, then one bilinear step: nearly as smooth as INTER_AREA, and faster."""
    if from_width >= 2 * width and from_height >= 2 * height:
        return [(from_width // 2, from_height // 2), *resize_steps(from_width // 2, from_height // 2, width, height)]
    return [] if (from_width, from_height) == (width, height) else [(width, height)]


def resize(image: Image, width: int, height: int) -> Image:
    for size in resize_steps(image.shape[1], image.shape[0], width, height):
        image = cast(Image, cv2.resize(image, size))
    return image


def warp(image: Image, linear: Floats, offset: Floats, width: int, height: int) -> Image:
    """The image under the map `linear @ point + offset`, in a window of the given size."""
    while abs(np.linalg.det(linear)) < 0.25 and min(image.shape[:2]) > 1:  # bilinear sampling would alias
        image, factors = halve(image)
        linear = linear * factors
    # OpenCV counts from pixel centres, and boxes from pixel edges.
    matrix = np.column_stack([linear, offset + linear.sum(axis=1) / 2 - 0.5])
    return cast(Image, cv2.warpAffine(image, matrix, (width, height), borderValue=(PADDING_GREY,) * 3))
