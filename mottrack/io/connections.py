"""One connection to a camera or a network stream."""

import time
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import partial
from typing import Any

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from mottrack.arrays import Image
from mottrack.errors import InputError
from mottrack.io import video
from mottrack.io.seqinfo import DEFAULT_RATE, exact_rate

# Its time by the stream's own clock, if it has one, and a call for its pixels: a dropped frame is never converted.
Arrival = tuple[float | None, Callable[[], Image]]
_TIMEOUT = 5.0  # seconds of silence after which a connection counts as lost
_OPTIONS = {"rtsp_flags": "prefer_tcp", "analyzeduration": "1000000"}


def _plausible(rate: Fraction | float) -> Fraction:
    return exact_rate(rate) if 0.1 <= rate <= 1000 else DEFAULT_RATE


class Camera:
    is_recording = False

    def __init__(self, index: int) -> None:
        logging: Any = cv2.utils.logging
        level = logging.setLogLevel(logging.LOG_LEVEL_SILENT)  # each backend that it tries would complain
        self._capture = cv2.VideoCapture(index)
        logging.setLogLevel(level)
        if not self._capture.isOpened():
            raise InputError(f"Cannot open camera {index}. Is it connected, allowed, and not in use?")
        self.rate = _plausible(self._capture.get(cv2.CAP_PROP_FPS))

    def __iter__(self) -> Iterator[Arrival]:
        while (image := self._capture.read()[1]) is not None:
            yield None, partial(np.asarray, image)

    def close(self) -> None:
        self._capture.release()


class Stream:
    def __init__(self, url: str, name: str) -> None:
        """Messages use `name`, since the URL may hold a password."""
        try:
            self._container = av.open(
                url, options=dict(_OPTIONS), timeout=(2 * _TIMEOUT, _TIMEOUT), metadata_errors="ignore"
            )
        except (av.FFmpegError, OSError) as error:
            cause = "no answer in time" if isinstance(error, av.ExitError) else error.strerror
            raise InputError(f"Cannot open {name}: {cause}.") from None
        video.check_video(self._container, name)
        self._name, self.rate = name, _plausible(video.timing_of(self._container)[0])
        self.is_recording = bool(self._container.duration)  # a file behind a URL, which has an end

    def __iter__(self) -> Iterator[Arrival]:
        pixels = partial(video.to_image, reformatter=VideoReformatter(), name=self._name)
        if self.is_recording:
            for seconds, whole in video.timed_frames(self._container, self._name):
                yield seconds, partial(pixels, whole)
            return
        kind, start = self._container.format, None
        # FFmpeg makes up times for motion JPEG and bare streams.
        has_clock = "jpeg" not in kind.name and av.format.Flags.no_timestamps not in av.format.Flags(kind.flags)
        for frame in filter(None, video.decode(self._container, 0, self._name)):
            if kind.name in ("hls", "dash") and frame.time is not None:  # seconds of video arrive at once
                start = time.monotonic() - frame.time if start is None else start
                time.sleep(min(max(start + frame.time - time.monotonic(), 0), 1))
            yield frame.time if has_clock else None, partial(pixels, frame)

    def close(self) -> None:
        self._container.close()
