"""The image operations that augmentations are built from."""

import math
from typing import cast

import cv2
import numpy as np
from numpy.random import Generator

from mottrack.arrays import Floats, Image
from mottrack.geometry import around, centres, sizes
from mottrack.io.images import PADDING_GREY, as_jpeg


def log_uniform(low: float, high: float, rng: Generator) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def jitter_colour(image: Image, strength: float, rng: Generator) -> Image:
    brightness, contrast, saturation = 1 + strength * rng.uniform(-1, 1, 3) * [1, 0.8, 1.3]
    tint = 1 + strength / 5 * rng.uniform(-1, 1, (3, 1))  # kept slight: colour tells people apart
    mix = saturation * np.eye(3) + (1 - saturation) * np.array([0.114, 0.587, 0.299])
    matrix = brightness * tint * np.column_stack([contrast * mix, np.full(3, (1 - contrast) * PADDING_GREY)])
    return cast(Image, cv2.transform(image, matrix))


def degrade(image: Image, rng: Generator) -> Image:
    """Blur or compress, as video does."""
    if rng.random() < 0.5:
        return cast(Image, cv2.GaussianBlur(image, (5, 5), rng.uniform(0.4, 1.3), sigmaY=rng.uniform(0.4, 0.9)))
    packed = np.frombuffer(as_jpeg(image, int(rng.integers(25, 75))), np.uint8)
    return cast(Image, cv2.imdecode(packed, cv2.IMREAD_COLOR))


def warp_boxes(boxes: Floats, linear: Floats, offset: Floats) -> Floats:
    """Boxes after `warp`: the bounds of each inscribed ellipse, since those of the turned corners are too loose."""
    return around(centres(boxes) @ linear.T + offset, np.sqrt(sizes(boxes) ** 2 @ (linear**2).T))


def paste_softly(region: Image, patch: Image) -> None:
    """Blend `patch` into a `region` of its size, with a rounded outline that drops most of its own background."""
    across, down = (np.abs(np.linspace(-1, 1, side, dtype=np.float32)) for side in patch.shape[1::-1])
    alpha = ((1.1 - across**2 - down[:, None] ** 8 * 0.8) * 3).clip(0, 1)
    region[:] = cv2.blendLinear(patch, np.ascontiguousarray(region), alpha, 1 - alpha)
