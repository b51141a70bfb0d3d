"""Which parts of a frame need features, and at what zoom."""

from dataclasses import dataclass

import cv2
import numpy as np

from mottrack.arrays import Bools, Floats, Image, Ints
from mottrack.io.images import PADDING_GREY, halve, warp

_TILE = 208  # the side of one object's own window
_MAX_SIZE_RATIO = 2.2  # between objects that share a zoom
_MAX_TILES = 64  # in one pass, which bounds its memory


@dataclass(frozen=True)
class Windows:
    """Equal-sized windows on the frame that go through the backbone as one batch."""

    rows: Ints  # the objects that they serve: one each, or all in a single window
    corners: Floats  # windows x 2, in source pixels
    zooms: Floats
    size: tuple[int, int]  # width and height after zooming

    def halvings(self, image: Image) -> Ints:
        """How often the image is halved for each window, since bilinear sampling would alias below half size."""
        return np.ceil(-np.log2(self.zooms) - 1).clip(0, np.log2(min(image.shape[:2]))).astype(np.int64)

    def places(self, chosen: Ints | Bools) -> Floats:
        """Windows x 2 x the longer side: where in the source each column and each row of pixels lies."""
        return self.corners[chosen, :, None] + (np.arange(max(self.size)) + 0.5) / self.zooms[chosen, None, None]

    def cut(self, image: Image) -> Image:
        """Windows x height x width x 3."""
        if len(self.corners) == 1:
            return warp(image, self.zooms[0] * np.eye(2), -self.zooms[0] * self.corners[0], *self.size)[None]
        tiles, shrink = np.empty((len(self.zooms), _TILE, _TILE, 3), dtype=np.uint8), np.ones(2)
        halvings = self.halvings(image)
        for level in range(halvings.max() + 1):
            if level:
                image, factors = halve(image)
                shrink = shrink * factors
            if (here := halvings == level).any():
                across, down = (self.places(here) / shrink[:, None] - 0.5).astype(np.float32).transpose(1, 0, 2)
                maps = np.repeat(across, _TILE, axis=0), np.repeat(down.reshape(-1, 1), _TILE, axis=1)
                stacked = cv2.remap(image, *maps, cv2.INTER_LINEAR, borderValue=(PADDING_GREY,) * 3)
                tiles[here] = stacked.reshape(-1, _TILE, _TILE, 3)
        return tiles


def shared_window(
    rows: Ints, centres: Floats, reach: Floats | float, zoom: float, frame: Floats, rim: float
) -> Windows:
    """One window over everything within `reach` of the centres, up to `rim` source pixels past the frame."""
    low, high = ((centres + sign * reach).clip(-rim, frame + rim) for sign in (-1, 1))
    corner = np.floor(low.min(axis=0) * zoom) / zoom
    # Few distinct shapes, because the convolution libraries prepare kernels for each.
    width, height = (max(128, 32 * int(np.ceil(side / 32 - 1e-6))) for side in (high.max(axis=0) - corner) * zoom)
    return Windows(rows, corner[None], np.array([zoom]), (width, height))


def plan(centres: Floats, sizes: Floats, frame: Floats, object_pixels: float) -> list[Windows]:
    """Zoom each object to about `object_pixels`. Those of like size share one window, unless tiles are less work."""
    scales = np.maximum(np.sqrt(sizes.prod(axis=1)), sizes.max(axis=1) / 3)
    order, planned, lone = np.argsort(scales, kind="stable"), [], np.zeros(0, dtype=np.int64)
    while len(order):
        rows, order = np.split(order, [np.searchsorted(scales[order], scales[order[0]] * _MAX_SIZE_RATIO, "right")])
        middle = np.sqrt(scales[rows[0]] * scales[rows[-1]])
        zoom = 2 ** (np.floor(4 * np.log2(object_pixels / middle)) / 4)  # in steps, so that the shape seldom changes
        shared = shared_window(rows, centres[rows], _TILE / 2 / zoom, zoom, frame, rim=0)
        if len(rows) > 1 and shared.size[0] * shared.size[1] < len(rows) * _TILE**2:
            planned.append(shared)
        else:
            lone = np.append(lone, rows)
    for start in range(0, len(lone), _MAX_TILES):
        rows = lone[start : start + _MAX_TILES]
        zooms = object_pixels / scales[rows]
        planned.append(Windows(rows, centres[rows] - _TILE / 2 / zooms[:, None], zooms, (_TILE, _TILE)))
    return planned
