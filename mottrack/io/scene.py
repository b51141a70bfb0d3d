"""A drawn scene of moving objects with exact ground truth, for the demo, tests and benchmarks."""

import math
from fractions import Fraction
from pathlib import Path
from typing import cast

import cv2
import numpy as np

from mottrack.arrays import Floats, Image
from mottrack.io.render import colour_of
from mottrack.io.results import format_rows

RATE = 30


class Scene:
    """Patterned discs that each circle a place of their own over a mottled ground."""

    def __init__(self, count: int = 12, width: int = 960, height: int = 540, side: int = 56, seed: int = 0) -> None:
        rng = np.random.default_rng(seed)
        shade = _mottled(rng, width, height, 60)[..., :1] // 5 + _mottled(rng, width, height, 5)[..., :1] // 14
        self._ground = shade + np.array([70, 52, 34], np.uint8)
        columns = math.ceil(math.sqrt(count * width / height))
        cell = np.array([width / columns, height / math.ceil(count / columns)])
        self._homes = (np.column_stack(np.divmod(np.arange(count), columns)[::-1]) + 0.5) * cell
        self._sizes = (side * rng.uniform(0.8, 1.25, (count, 2))).round().astype(int)
        self._radii = np.minimum(cell * 0.45, 2.5 * side) * rng.uniform(0.6, 1, (count, 2))
        self._speeds, self._phases = rng.uniform(0.8, 1.8, (count, 2)), rng.uniform(0, 2 * math.pi, (count, 2))
        self._sprites = [
            _mottled(rng, size[0], size[1], side // 5) // 2 + np.array(colour_of(index), np.uint8) // 2
            for index, size in enumerate(self._sizes.tolist())
        ]

    def frame(self, index: int) -> tuple[Image, Floats]:
        """The picture and every object's box."""
        image = self._ground.copy()
        middles = self._homes + self._radii * np.sin(self._speeds * index / RATE + self._phases)
        corners = (middles - self._sizes / 2).clip(0, image.shape[1::-1] - self._sizes).round().astype(int)
        for (x, y), sprite in zip(corners, self._sprites, strict=True):
            down, across = (np.linspace(-1, 1, side) for side in sprite.shape[:2])
            inside = across**2 + down[:, None] ** 2 <= 1.02
            image[y : y + len(down), x : x + len(across)][inside] = sprite[inside]
        return image, np.hstack([corners, corners + self._sizes]).astype(float)

    def save(self, folder: Path, frames: int) -> None:
        """Write the scene as a sequence folder."""
        from mottrack.io.video import VideoWriter  # drawing alone needs no PyAV

        (folder / "gt").mkdir(parents=True)
        writer, rows = VideoWriter(folder / "video.mp4", Fraction(RATE)), []
        for index in range(frames):
            image, boxes = self.frame(index)
            writer.write(index / RATE, image)
            rows.append(format_rows(index + 1, np.arange(len(boxes)) + 1, boxes, np.ones(len(boxes)), None))
        writer.close()
        (folder / "gt" / "gt.txt").write_text("".join(rows))
        (folder / "seqinfo.ini").write_text(f"[Sequence]\nframeRate={RATE}\nseqLength={frames}\n")


def _mottled(rng: np.random.Generator, width: int, height: int, grain: int) -> Image:
    coarse = rng.integers(0, 256, (height // max(grain, 1) + 2, width // max(grain, 1) + 2, 3), dtype=np.uint8)
    return cast(Image, cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC))
