"""Windows, for drawing seeds and for watching tracks.

Each runs in a process of its own: OpenCV's aborts where there is no display, and hangs once PyAV is loaded.
"""

import json
import queue
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any

import cv2
import numpy as np

from mottrack.arrays import Floats, Image
from mottrack.errors import InputError, require
from mottrack.geometry import from_corner_and_size

SELECT_TITLE = "mottrack: drag a box, then Enter; Esc when done"
_MAX_WINDOW = (1600, 900)
_READY = b"mottrack: ready\n"


def _start(mode: str, title: str, failure: str) -> Any:
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    process: Any = subprocess.Popen([sys.executable, "-m", __name__, mode, title], **pipes)
    if _READY not in process.stdout:
        process.communicate()
        raise InputError(failure)
    return process


def _zoom(image: Image) -> float:
    return min(1.0, _MAX_WINDOW[0] / image.shape[1], _MAX_WINDOW[1] / image.shape[0])


def _packed(image: Image) -> bytes:
    size = [max(1, round(side * _zoom(image))) for side in image.shape[1::-1]]
    return np.array(size, np.int32).tobytes() + cv2.resize(image, size, interpolation=cv2.INTER_AREA).tobytes()


def _unpacked(pipe: IO[bytes]) -> Image:
    """Raises a ValueError once the pipe is closed."""
    width, height = np.frombuffer(pipe.read(8), np.int32)
    return np.frombuffer(pipe.read(3 * width * height), np.uint8).reshape(height, width, 3).copy()


def select_boxes(image: Image) -> Floats:
    """The boxes drawn on `image`, in its own pixels."""
    failure = "seeds=select could not open a window. It needs a display; without one, use seeds=FILE."
    printed = _start("select", SELECT_TITLE, failure).communicate(_packed(image))[0]
    # OpenCV prints its own instructions to the same stream.
    answer = next((line for line in printed.splitlines() if line.startswith(b"[")), b"[]")
    boxes = np.reshape(json.loads(answer), (-1, 4)) / _zoom(image)
    require(len(boxes), "No box was drawn. Drag a box, press Enter, and press Esc after the last.")
    return from_corner_and_size(boxes)


class Window:
    """Shows pictures as fast as the screen takes them, and drops the rest."""

    def __init__(self, title: str) -> None:
        self._process = _start("show", f"mottrack: {title}", "show=true could not open a window. It needs a display.")
        self._sender = threading.Thread()

    @property
    def is_closed(self) -> bool:
        return self._process.poll() is not None

    def show(self, image: Image, draw: Callable[[Image], Image]) -> None:
        """`draw` gets a copy of the image, if that is shown at all."""
        if not self._sender.is_alive():
            self._sender = threading.Thread(target=self._send, args=[image.copy(), draw], daemon=True)
            self._sender.start()

    def _send(self, image: Image, draw: Callable[[Image], Image]) -> None:
        with suppress(OSError, ValueError):  # the window was closed
            self._process.stdin.write(_packed(draw(image)))
            self._process.stdin.flush()

    def close(self) -> None:
        self._process.kill()
        with suppress(OSError), self._process:
            if self._sender.is_alive():
                self._sender.join()


def _serve(mode: str, title: str) -> None:
    cv2.namedWindow(title, cv2.WINDOW_AUTOSIZE | cv2.WINDOW_GUI_NORMAL)
    sys.stdout.buffer.write(_READY)
    sys.stdout.flush()
    if mode == "select":
        boxes = cv2.selectROIs(title, _unpacked(sys.stdin.buffer), showCrosshair=False)
        print("\n" + json.dumps(np.asarray(boxes).tolist()))
        return
    pictures: queue.Queue[Image] = queue.Queue(1)

    def receive() -> None:
        with suppress(ValueError), open(0, "rb", closefd=False) as pipe:
            while True:
                pictures.put(_unpacked(pipe))

    (receiver := threading.Thread(target=receive, daemon=True)).start()
    has_shown = False
    while receiver.is_alive() and cv2.waitKey(5) not in (ord("q"), 27):
        if has_shown and cv2.getWindowProperty(title, cv2.WND_PROP_VISIBLE) == 0:
            return
        if not pictures.empty():
            cv2.imshow(title, pictures.get())
            has_shown = True


if __name__ == "__main__":
    _serve(*sys.argv[1:])
