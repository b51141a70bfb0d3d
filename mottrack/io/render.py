"""Drawing boxes, IDs and trails."""

import colorsys
from collections import deque
from collections.abc import Mapping

import cv2
import numpy as np

from mottrack.arrays import Image
from mottrack.types import Tracks

_TRAIL_SECONDS = 1.5
_GOLDEN_RATIO = 0.618034  # successive IDs get hues that lie far apart
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def colour_of(identity: int) -> tuple[int, ...]:
    return tuple(round(255 * part) for part in colorsys.hsv_to_rgb(identity * _GOLDEN_RATIO % 1, 0.7, 1.0))


class Renderer:
    """Draws one stream's frames, and remembers its recent trails."""

    def __init__(self, class_names: Mapping[int, str]) -> None:
        self._names = class_names if len(class_names) > 1 else {}
        self._trails: dict[int, deque[tuple[float, int, int]]] = {}

    def draw(self, image: Image, seconds: float, tracks: Tracks) -> Image:
        """Draw on `image`, in place, and return it."""
        thickness = max(2, round(max(image.shape[:2]) / 640))
        font_scale = 0.22 * thickness
        boxes = tracks.boxes.clip(-1e6, 1e6).round().astype(int).tolist()
        ids, classes = tracks.ids.tolist(), tracks.classes.tolist()
        for identity, kind, (left, top, right, bottom) in zip(ids, classes, boxes, strict=True):
            colour, label = colour_of(identity), f"{identity} {self._names.get(kind, '')}".rstrip()
            trail = self._trails.setdefault(identity, deque())
            trail.append((seconds, (left + right) // 2, bottom))
            while trail[0][0] < seconds - _TRAIL_SECONDS:
                trail.popleft()
            cv2.polylines(image, [np.array([point[1:] for point in trail], np.int32)], False, colour, thickness)
            cv2.rectangle(image, (left, top), (right, bottom), colour, thickness)
            (width, height), _ = cv2.getTextSize(label, _FONT, font_scale, thickness // 2)
            x, y = max(left, 0), max(top, height + 2 * thickness)  # the label stays in the picture
            cv2.rectangle(image, (x - 1, y - height - 2 * thickness), (x + width + 2 * thickness, y), colour, -1)
            origin = (x + thickness, y - thickness)
            cv2.putText(image, label, origin, _FONT, font_scale, (0, 0, 0), thickness // 2, cv2.LINE_AA)
        self._trails = {key: trail for key, trail in self._trails.items() if trail[-1][0] >= seconds - _TRAIL_SECONDS}
        return image
