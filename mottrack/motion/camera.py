"""Estimating how the camera moved between frames, from sparse optical flow on the background."""

from typing import Any

import cv2
import numpy as np

from mottrack.arrays import Floats, Image
from mottrack.io.images import resize

_SIDE = 320  # the longer side of the picture that the flow is computed on
_POINTS = (12, 8)  # a grid of points to follow: cheaper than finding corners, and evenly spread
_MIN_AGREEING = 12
_MAX_ZOOM = 0.1  # per frame; more is a cut or a false fit
_MAX_TURN = 0.1  # radians


class CameraMotion:
    """Holds one stream's previous frame."""

    def __init__(self) -> None:
        self.previous: Any = None  # small and grey

    def estimate(self, image: Image, objects: Floats) -> Floats | None:
        """The 2 x 3 similarity from the previous frame to this one; None at a cut, in the dark, or if still.

        `objects` are the previous frame's boxes, whose own motion must not count.
        """
        zoom = min(1.0, _SIDE / max(image.shape[:2]))
        width, height = (max(1, round(side * zoom)) for side in image.shape[1::-1])
        previous, current = self.previous, cv2.cvtColor(resize(image, width, height), cv2.COLOR_BGR2GRAY)
        self.previous = current
        if previous is None or previous.shape != current.shape:
            return None
        across, down = ((np.arange(count) + 0.5) / count for count in _POINTS)
        points = np.stack(np.meshgrid(across * width, down * height), axis=-1).reshape(-1, 1, 2)
        covered = np.any(((points >= objects[:, :2] * zoom) & (points <= objects[:, 2:] * zoom)).all(axis=2), axis=1)
        before: Any = points[~covered].astype(np.float32)
        if len(before) < _MIN_AGREEING:
            return None
        stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03)
        after, found, mismatch = cv2.calcOpticalFlowPyrLK(
            previous, current, before, before.copy(), winSize=(15, 15), maxLevel=3, criteria=stop
        )
        followed = (found[:, 0] == 1) & (mismatch[:, 0] < 20)
        if followed.sum() < _MIN_AGREEING:
            return None
        affine, agreeing = cv2.estimateAffinePartial2D(before[followed], after[followed], ransacReprojThreshold=1.0)
        if affine is None or agreeing.sum() < max(_MIN_AGREEING, 0.3 * followed.sum()):
            return None
        is_wild = abs(np.hypot(*affine[:, 0]) - 1) > _MAX_ZOOM or abs(affine[1, 0]) > _MAX_TURN or affine[0, 0] < 0
        is_still = np.abs((affine - np.eye(2, 3)) * [width, height, 1]).max() < 0.1
        if is_wild or is_still:
            return None
        return np.asarray(affine, dtype=np.float64) / [1, 1, zoom]
