"""Drawing pairs of an exemplar view and a search view, from videos and from stills."""

import math
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import cast

import cv2
import numpy as np
from numpy.random import Generator

from mottrack.arrays import Floats, Image, Ints
from mottrack.errors import require
from mottrack.geometry import around, centres, sizes
from mottrack.io.images import warp
from mottrack.learning.datasets import ImageCache, LabelledImage
from mottrack.learning.imaging import degrade, jitter_colour, log_uniform, paste_softly, warp_boxes

_MIN_SIDE = 12  # pixels; a smaller object has too little to learn from
_MAX_ASPECT = 6
_SLIGHT_TURN = 0.2  # radians

Sighting = tuple[int, int]  # an image, and a box in it


@dataclass
class PairSettings:
    """The defaults are the shipped model's."""

    exemplar_pixels: int = 96  # the side of each view
    search_pixels: int = 176
    object_pixels: list[float] = field(default_factory=lambda: [30, 62])  # the range of sqrt(area) in a view
    max_gap: int = 100  # sightings between the two views of a video
    negatives: float = 0.08  # the share of pairs whose search view shows another object
    # The share that show another object of the same kind. Stills can't change pose, and these stand in for that.
    relatives: float = 0.3
    shift: float = 0.6  # of the search area, in box sizes
    scale_jitter: float = 0.12  # of the search area's width and height
    rotation: float = 4.0  # degrees, as a standard deviation
    tumble: float = 0.2  # the chance of ten times that
    stretch: float = 0.3
    colour: float = 0.35
    blur: float = 0.25  # the chance of motion blur, and likewise of noise or compression
    new_background: float = 0.7  # the chance that a still's object is moved, since a video's objects move too
    clutter: int = 2  # at most this many look-alikes and occluders are pasted in

    def __post_init__(self) -> None:
        is_aligned = all(side >= 96 and side % 16 == 0 for side in (self.exemplar_pixels, self.search_pixels))
        require(is_aligned, "The views' sides must be multiples of 16, from 96 up.")
        require(len(self.object_pixels) == 2 and min(self.object_pixels) > 0, "pairs.object_pixels must be [low,high].")


class PairSampler:
    """Groups a dataset's boxes by identity, and draws pairs from them."""

    def __init__(self, images: list[LabelledImage], cache: ImageCache, settings: PairSettings) -> None:
        self._images, self._cache, self._settings = images, cache, settings
        tracks: dict[int, list[Sighting]] = defaultdict(list)
        for place, image in enumerate(images):
            extents = sizes(image.boxes)
            fits = (extents.min(axis=1) >= _MIN_SIDE) & (extents.max(axis=1) <= _MAX_ASPECT * extents.min(axis=1))
            for row in np.flatnonzero(fits & (image.identities >= 0)).tolist():
                tracks[image.identities[row]].append((place, row))
        require(tracks, f"The dataset has no object with an identity and sides of {_MIN_SIDE} pixels or more.")
        self._tracks = list(tracks.values())
        self._kinds: dict[Hashable, list[int]] = defaultdict(list)
        for index, track in enumerate(self._tracks):
            self._kinds[self._kind(track[0])].append(index)
        # A long track holds more to learn than a still, and a common kind must not crowd out the rest.
        weights = np.cumsum(
            [len(t) ** 0.5 / len(self._kinds[self._kind(t[0])]) ** 0.25 * self._clarity(t[0]) for t in self._tracks]
        )
        self._limits = weights / weights[-1]

    def draw(self, rng: Generator) -> dict[str, np.ndarray]:
        """Two views, the object's box in each, the box at which the search starts, and whether the two match."""
        settings, index = self._settings, int(np.searchsorted(self._limits, rng.random()))
        track = self._tracks[index]
        first = int(rng.integers(len(track)))
        second = track[rng.integers(max(0, first - settings.max_gap), min(len(track), first + settings.max_gap + 1))]
        other, luck = index, rng.random()
        if luck < settings.negatives:
            other = int(rng.integers(len(self._tracks)))
        elif luck < settings.negatives + settings.relatives:
            other = self._similar(index, rng)
        if other != index:
            second = self._any_sighting(other, rng)
        is_relative = other != index and settings.relatives > 0 and self._kind(second) == self._kind(track[first])

        mirror = rng.choice([-1, 1])
        exemplar, exemplar_box = self._view(track[first], settings.exemplar_pixels, np.zeros(2), mirror, 0.3, rng)
        shift = rng.uniform(-1, 1, 2) * settings.shift
        mirror *= -1 if settings.stretch and rng.random() < 0.12 else 1  # as when a person or a fish turns round
        view, box = self._view(second, settings.search_pixels, shift, mirror, 1.0, rng)
        if self._images[second[0]].is_still and rng.random() < settings.new_background:
            if rng.random() < 0.5:
                view = self._on_new_background(view, box, second, rng)
            else:
                box = _moved_aside(view, box, rng)
        for _ in range(rng.integers(settings.clutter + 1)):
            clutter = self._similar(index, rng) if other == index else int(rng.integers(len(self._tracks)))
            if clutter != index:
                self._paste(view, box, self._any_sighting(clutter, rng), rng)
        start = sizes(box[None])[0] * np.exp(rng.uniform(-1, 1, 2) * settings.scale_jitter)
        return {
            "exemplar": self._spoil(exemplar, rng),
            "search": self._spoil(view, rng),
            "exemplar_box": exemplar_box.astype(np.float32),
            "box": box.astype(np.float32),
            "start_size": start.astype(np.float32),
            "is_match": np.array(other == index),
            "is_relative": np.array(is_relative),
            "noise": rng.standard_normal((4, 4)).astype(np.float32),  # jitters the refiner's candidate boxes
        }

    def _clarity(self, sighting: Sighting) -> float:
        """Specks are drawn less often than objects that show their detail."""
        return min(1.0, math.sqrt(sizes(self._images[sighting[0]].boxes)[sighting[1]].prod()) / 60)

    def _kind(self, sighting: Sighting) -> Hashable:
        kinds = self._images[sighting[0]].kinds
        return kinds[sighting[1]] if kinds else None

    def _similar(self, index: int, rng: Generator) -> int:
        peers = self._kinds[self._kind(self._tracks[index][0])]
        return peers[rng.integers(len(peers))]

    def _any_sighting(self, index: int, rng: Generator) -> Sighting:
        return self._tracks[index][rng.integers(len(self._tracks[index]))]

    def _load(self, sighting: Sighting) -> tuple[Image, Floats]:
        labelled = self._images[sighting[0]]
        image, zoom = self._cache.load(labelled.path)
        return image, labelled.boxes[sighting[1], None] * zoom

    def _view(
        self, sighting: Sighting, side: int, shift: Floats, mirror: int, distortion: float, rng: Generator
    ) -> tuple[Image, Floats]:
        """A square view with the object `shift` box sizes off its centre."""
        settings, (image, box) = self._settings, self._load(sighting)
        zoom = log_uniform(settings.object_pixels[0], settings.object_pixels[1], rng) / math.sqrt(sizes(box).prod())
        angle = math.radians(settings.rotation) * distortion * rng.normal()
        angle *= 10 if distortion == 1 and rng.random() < settings.tumble else 1
        stretch, shear = np.exp(rng.uniform(-1, 1) * settings.stretch * distortion / 2), rng.uniform(-1, 1)
        turn = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
        linear = (
            zoom * turn @ np.array([[mirror * stretch, shear * settings.stretch * distortion / 4], [0, 1 / stretch]])
        )
        offset = side / 2 + (shift * sizes(box)[0] * zoom).clip(-side / 4, side / 4) - linear @ centres(box)[0]
        moved = warp_boxes(box, linear, offset)
        if abs(angle) < _SLIGHT_TURN:  # a lean must not widen the box, or the refiner learns to widen every thin one
            moved = around(centres(moved), sizes(box) * zoom * [stretch, 1 / stretch])
        return warp(image, linear, offset, side, side), moved[0]

    def _on_new_background(self, view: Image, box: Floats, sighting: Sighting, rng: Generator) -> Image:
        image, own = self._load(sighting)
        for _ in range(3):  # another part of the same picture, if one is clear of the object
            zoom, focus = sizes(box[None]).mean() / sizes(own).mean(), rng.uniform(0.1, 0.9, 2) * image.shape[1::-1]
            if (np.abs(focus - centres(own)[0]) > len(view) / 2 / zoom + sizes(own)[0] / 4).any():
                break
        else:
            image, _ = self._load(self._any_sighting(int(rng.integers(len(self._tracks))), rng))
            zoom, focus = rng.uniform(0.5, 1), np.divide(image.shape[1::-1], 2)
        background = warp(image, zoom * np.eye(2), len(view) / 2 - zoom * focus, len(view), len(view))
        left, top, right, bottom = _outline(box, len(view), rng)
        paste_softly(background[top:bottom, left:right], view[top:bottom, left:right])
        return background

    def _paste(self, view: Image, box: Floats, sighting: Sighting, rng: Generator) -> None:
        """Paste another object beside the target, or partly over it."""
        image, source = self._load(sighting)
        size, angle = sizes(box[None])[0] * rng.uniform(0.7, 1.15), rng.uniform(0, 2 * math.pi)
        middle = centres(box[None])[0] + rng.uniform(0.6, 1.6) * size * [math.cos(angle), math.sin(angle)]
        left, top, right, bottom = np.r_[middle - size / 2, middle + size / 2].clip(0, len(view)).round().astype(int)
        if min(right - left, bottom - top) >= 4:
            linear = np.diag(size / sizes(source)[0])
            offset = middle - [left, top] - linear @ centres(source)[0]
            paste_softly(view[top:bottom, left:right], warp(image, linear, offset, right - left, bottom - top))

    def _spoil(self, view: Image, rng: Generator) -> Image:
        view = jitter_colour(view, self._settings.colour, rng)
        if rng.random() < self._settings.blur:
            streak = np.zeros((9, 9), np.float32)
            x, y = rng.integers(-4, 5, 2).tolist()
            cv2.line(streak, (4 - x, 4 - y), (4 + x, 4 + y), 1.0)
            view = cast(Image, cv2.filter2D(view, -1, streak / streak.sum()))
        if rng.random() < self._settings.blur:
            if rng.random() < 0.7:
                return degrade(view, rng)
            return (view + rng.integers(-12, 13, view.shape, dtype=np.int16)).clip(0, 255).astype(np.uint8)
        return view


def _outline(box: Floats, side: int, rng: Generator) -> Ints:
    """Bounds for cutting an object out. They are uneven, so that they don't give its box away."""
    margins = np.tile(box[2:] - box[:2], 2) * rng.uniform(-0.04, 0.22, 4) * [-1, -1, 1, 1]
    return (box + margins).clip(0, side).round().astype(np.int64)


def _moved_aside(view: Image, box: Floats, rng: Generator) -> Floats:
    """Swap the object with a patch beside it, as if it had walked on and left its background behind."""
    left, top, right, bottom = _outline(box, len(view), rng)
    size, toward_middle = np.array([right - left, bottom - top]), len(view) / 2 - centres(box[None])[0]
    angle = math.atan2(toward_middle[1], toward_middle[0]) + rng.uniform(-1.2, 1.2)
    step = np.array([math.cos(angle), math.sin(angle)])
    step = step / np.abs(step).max() * size * rng.uniform(0.85, 1.1)
    x, y = step.clip([-left, -top], [len(view) - right, len(view) - bottom]).astype(int)
    if (np.abs([x, y]) < 0.7 * size).all():  # no room
        return box
    old, new = view[top:bottom, left:right], view[top + y : bottom + y, left + x : right + x]
    target = old.copy()
    paste_softly(old, new.copy())
    paste_softly(new, target)
    return box + [x, y, x, y]
