"""Letting the user draw boxes in a window.

The window runs in a process of its own: OpenCV's aborts where there is no display, and hangs once PyAV is loaded.
"""

import json
import subprocess
import sys

import cv2
import numpy as np

from mottrack.arrays import Floats, Image
from mottrack.errors import InputError, require
from mottrack.geometry import from_corner_and_size

TITLE = "mottrack: drag a box, then Enter; Esc when done"
_MAX_WINDOW = (1600, 900)


def select_boxes(image: Image) -> Floats:
    """The boxes drawn on `image`, in its own pixels."""
    zoom = min(1.0, _MAX_WINDOW[0] / image.shape[1], _MAX_WINDOW[1] / image.shape[0])
    shown = cv2.imencode(".bmp", cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA))[1]
    window = subprocess.run([sys.executable, "-m", __name__], input=shown.tobytes(), capture_output=True, check=False)
    if window.returncode:
        raise InputError("seeds=select could not open a window. It needs a display; without one, use seeds=FILE.")
    # OpenCV prints its own instructions to the same stream.
    answer = next(line for line in window.stdout.splitlines() if line.startswith(b"["))
    boxes = np.reshape(json.loads(answer), (-1, 4)) / zoom
    require(len(boxes), "No box was drawn. Drag a box, press Enter, and press Esc after the last.")
    return from_corner_and_size(boxes)


if __name__ == "__main__":
    picture = cv2.imdecode(np.frombuffer(sys.stdin.buffer.read(), np.uint8), cv2.IMREAD_COLOR)
    cv2.namedWindow(TITLE, cv2.WINDOW_AUTOSIZE | cv2.WINDOW_GUI_NORMAL)
    print("\n" + json.dumps(np.asarray(cv2.selectROIs(TITLE, picture, showCrosshair=False)).tolist()))  # type: ignore[arg-type]
