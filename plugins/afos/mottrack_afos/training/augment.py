"""Augmentation: the paper's rotation, scaling and colour jitter, and the mosaics and occlusions of the small model."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from mottrack.arrays import Floats, Image, Ints
from mottrack.errors import require
from mottrack.geometry import areas, centres, shared_areas, sizes
from mottrack.io.images import warp
from mottrack.learning.imaging import degrade, jitter_colour, log_uniform, paste_softly, warp_boxes
from mottrack_afos.grid import STRIDES

_MIN_SIDE = 14  # pixels; a target whose longer side is shorter is ignored
_MIN_SHOWN = 0.3  # a target cropped or covered to a smaller share is ignored


@dataclass
class Augmentation:
    """The defaults are the shipped model's."""

    size: list[int] = field(default_factory=lambda: [384, 384])  # width and height of a training image
    scale: list[float] = field(default_factory=lambda: [0.2, 2.5])  # limits of the zoom
    # Zoom so that a random target's longer side falls in this range. Empty: `scale` applies to the whole image, fitted.
    target_size: list[float] = field(default_factory=lambda: [32, 260])
    rotation: float = 4.0  # degrees
    stretch: float = 0.15
    colour: float = 0.4  # jitter of brightness, contrast and saturation
    mosaic: float = 0.75  # the chance of four images in one
    occlusions: int = 3  # at most this many people or patches are pasted over targets
    degrade: float = 0.35  # the chance of blur or compression, as in video

    def __post_init__(self) -> None:
        aligned = len(self.size) == 2 and all(side >= 64 and side % STRIDES[-1] == 0 for side in self.size)
        require(aligned, "augment.size must be [width,height], in multiples of 32 from 64 up.")
        for name, pair in (("scale", self.scale), ("target_size", self.target_size or [1, 1])):
            require(len(pair) == 2 and 0 < pair[0] <= pair[1], f"augment.{name} must be [low,high], both positive.")


@dataclass(frozen=True)
class Scene:
    """Pixels with their labels."""

    image: Image
    boxes: Floats
    identities: Ints
    ignored: Floats

    def ignoring(self, unclear: np.ndarray) -> "Scene":
        ignored = np.vstack([self.ignored, self.boxes[unclear]])
        return Scene(self.image, self.boxes[~unclear], self.identities[~unclear], ignored)


def augment(scene: Scene, draw: Callable[[], Scene], settings: Augmentation, rng: Generator) -> Scene:
    """A training image from `scene`, and from further scenes that `draw` supplies."""
    width, height = settings.size
    if rng.random() < settings.mosaic:
        x, y = (int(side * rng.uniform(0.25, 0.75)) for side in settings.size)
        windows = [(0, 0, x, y), (x, 0, width, y), (0, y, x, height), (x, y, width, height)]
    else:
        windows = [(0, 0, width, height)]
    canvas = np.empty((height, width, 3), dtype=np.uint8)
    tiles = []
    for index, (left, top, right, bottom) in enumerate(windows):
        tile = random_view(draw() if index else scene, right - left, bottom - top, settings, rng)
        canvas[top:bottom, left:right] = tile.image
        shift = np.array([left, top, left, top])
        tiles.append((tile.boxes + shift, tile.identities, tile.ignored + shift))
    scene = Scene(canvas, *(np.concatenate(column) for column in zip(*tiles, strict=True)))
    for _ in range(rng.integers(settings.occlusions + 1)):
        scene = _occlude(scene, draw(), rng)
    return replace(scene, image=degrade(scene.image, rng)) if rng.random() < settings.degrade else scene


def random_view(scene: Scene, width: int, height: int, settings: Augmentation, rng: Generator) -> Scene:
    """The scene zoomed, turned, flipped and recoloured into a window of the given size."""
    extent, window = np.array(scene.image.shape[1::-1], dtype=float), np.array([width, height], dtype=float)
    focus = rng.uniform(0, extent)
    if not settings.target_size:
        zoom = (window / extent).min() * rng.uniform(settings.scale[0], settings.scale[1])
        focus = extent / 2 + rng.uniform(-0.1, 0.1, 2) * window / zoom
    else:
        zoom = max(log_uniform(0.4, 1.3, rng), (window / extent).max())
        # The remaining views show whatever else is in the picture, as background.
        if len(scene.boxes) and rng.random() < 0.8:
            # Tall and large targets are drawn more often: specks and stray hands teach little.
            weights = np.sqrt(sizes(scene.boxes)[:, 1].clip(max=120)) * (1 + is_upright(scene.boxes))
            target = rng.choice(len(weights), p=weights / weights.sum())
            reach = 1.0 if width * height < math.prod(settings.size) else 1.8  # a whole image has room for more
            low, high = settings.target_size
            zoom = log_uniform(low * reach, high * reach, rng) / sizes(scene.boxes)[target].max()
            # Padding teaches nothing either, so the image nearly fills the window.
            zoom = float(np.clip(max(zoom, 0.9 * (window / extent).max()), settings.scale[0], settings.scale[1]))
            focus = centres(scene.boxes)[target] + rng.uniform(-0.35, 0.35, 2) * window / zoom
        half = window / zoom / 2
        focus = focus.clip(np.minimum(half, extent - half), np.maximum(half, extent - half))

    stretch, angle = math.exp(rng.uniform(-1, 1) * settings.stretch), math.radians(settings.rotation)
    angle *= rng.uniform(-1, 1)
    scales = zoom * np.array([stretch**0.5 * rng.choice([-1, 1]), stretch**-0.5])
    linear = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]]) * scales
    offset = window / 2 - linear @ focus

    def moved(boxes: Floats) -> tuple[Floats, Floats]:
        whole = warp_boxes(boxes, linear, offset)
        return whole, whole.clip(0, np.tile(window, 2))

    whole, shown = moved(scene.boxes.clip(0, np.tile(extent, 2)))
    image = jitter_colour(warp(scene.image, linear, offset, width, height), settings.colour, rng)
    view = Scene(image, shown, scene.identities, moved(scene.ignored)[1])
    cropped = areas(shown) <= _MIN_SHOWN * areas(whole)
    view = view.ignoring(cropped | (sizes(shown).max(axis=1) < _MIN_SIDE) | (sizes(shown).min(axis=1) < 3))
    return replace(view, ignored=view.ignored[areas(view.ignored) > 0])


def is_upright(boxes: Floats) -> np.ndarray:
    """Which boxes have the shape of a standing person."""
    return sizes(boxes)[:, 1] > 1.8 * sizes(boxes)[:, 0]


def _occlude(scene: Scene, donor: Scene, rng: Generator) -> Scene:
    """Paste a person or a patch of background from `donor` over part of a target, which keeps its whole box."""
    victims = np.flatnonzero(is_upright(scene.boxes) & (sizes(scene.boxes)[:, 1] > 36))
    if len(victims) == 0:
        return scene
    victim = rng.choice(victims)
    size, centre = sizes(scene.boxes)[victim], centres(scene.boxes)[victim]
    extent = np.array(donor.image.shape[1::-1])
    whole = (donor.boxes[:, :2] >= 0).all(axis=1) & (donor.boxes[:, 2:] <= extent).all(axis=1)
    people = np.flatnonzero(whole & is_upright(donor.boxes) & (sizes(donor.boxes)[:, 1] > max(40, size[1] / 2)))
    person = rng.choice(people) if len(people) and rng.random() < 0.8 else None
    if person is None:
        # Posts, signs and parked things.
        pasted = size * [[rng.uniform(0.2, 0.5), 1.4], [rng.uniform(0.8, 1.8), rng.uniform(0.2, 0.45)]][rng.integers(2)]
        middle = centre + rng.uniform([-0.5, -0.2], [0.5, 0.5]) * size
        corner = rng.uniform(0, np.maximum(extent - pasted, 1))
        source = np.concatenate([corner, np.minimum(corner + pasted, extent)])
    else:
        source = donor.boxes[person]
        pasted = (source[2:] - source[:2]) * size[1] * rng.uniform(0.85, 1.25) / (source[3] - source[1])
        middle = centre + [rng.choice([-1, 1]) * rng.uniform(0.35, 1.0), rng.uniform(-0.05, 0.25)] * size
    left, top, right, bottom = box = np.concatenate([middle - pasted / 2, middle + pasted / 2]).round().astype(int)
    x1, y1, x2, y2 = source.round().astype(int)
    height, width = scene.image.shape[:2]
    if min(left, top, width - right, height - bottom) < 0 or min(right - left, bottom - top, x2 - x1, y2 - y1) < 3:
        return scene
    patch: Any = cv2.resize(donor.image[y1:y2, x1:x2], (right - left, bottom - top), interpolation=cv2.INTER_AREA)
    paste_softly(scene.image[top:bottom, left:right], patch)
    covered = shared_areas(scene.boxes, box)
    scene = scene.ignoring(covered > (1 - _MIN_SHOWN) * areas(scene.boxes))
    if person is None:
        return scene
    identities = np.append(scene.identities, donor.identities[person])
    return replace(scene, boxes=np.vstack([scene.boxes, box]), identities=identities)
