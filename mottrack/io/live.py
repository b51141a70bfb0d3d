"""Cameras and network streams: always the newest frame, and a new connection when one is lost."""

import logging
import math
import re
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing, suppress
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING

from mottrack.arrays import Image
from mottrack.errors import DamagedSourceError, InputError, hide_passwords, require

if TYPE_CHECKING:
    from mottrack.io.connections import Camera, Stream

_SCHEMES = ("rtsp", "rtsps", "http", "https", "rtmp", "rtmps", "srt", "tcp", "udp")
_FIRST_DELAY, _LAST_DELAY = 0.25, 2.0  # seconds between tries, doubling
_MAX_JUMP = 5.0  # seconds by which a stream's clock may leap ahead and still be believed
_log = logging.getLogger("mottrack")


def is_live(source: str) -> bool:
    return bool(re.match(r"\d{1,3}$|[a-z][a-z0-9+]+://", source, re.IGNORECASE | re.ASCII))


class LiveSource:
    """A thread receives all the time and keeps only the last frame, so a slow reader never falls behind."""

    def __init__(self, address: str, duration: float | None, patience: float) -> None:
        """It ends after `duration` seconds, or when no connection has given a frame for `patience` seconds."""
        self._address, self.shown = address, f"camera {address}" if address.isdecimal() else hide_passwords(address)
        scheme, _, place = self.shown.partition("://")
        require(not place or scheme in _SCHEMES, f"A stream's URL starts with one of {', '.join(_SCHEMES)}.")
        is_starred = "://***@" in address or "=***" in address
        require(not is_starred, f"A saved config leaves out the password of {self.shown}. Give source= again.")
        require(
            (duration is None or duration > 0) and patience >= 0, "duration and reconnect must be positive seconds."
        )
        # Not its path, which often holds a key.
        self.name = re.sub(r"[^\w-]+", "-", re.split("[/?]", place)[0].rpartition("@")[2] or self.shown).strip("-")
        self.outages: deque[tuple[float, float]] = deque()  # the time of the frame after each, and its length
        self.has_ended = False
        self._duration, self._patience = duration or math.inf, patience
        self._slot: deque[tuple[float, Callable[[], Image]]] = deque(maxlen=1)
        self._first: tuple[float, Image] | None = None
        self._thread: threading.Thread | None = None
        self._stop, self._error = threading.Event(), None
        self._seconds, self._heard_at, self._deadline = -1.0, 0.0, math.inf

    @property
    def address_to_save(self) -> str:
        return hide_passwords(self._address)

    @cached_property
    def _connection(self) -> "Camera | Stream":
        """The first. It is not tried again, since a failure here is more likely a wrong address."""
        return self._connect()

    @property
    def rate(self) -> Fraction:
        return self._connection.rate

    def first_image(self) -> Image:
        """Wait for a frame. It is also the first that `poll` gives, so boxes drawn on it start where they belong."""
        while self._first is None:
            self._first = self.poll()
            time.sleep(0.005)
        return self._first[1]

    def poll(self) -> tuple[float, Image] | None:
        """The newest frame not yet given, with its time. At the end, set `has_ended` or raise what went wrong."""
        if self._thread is None:
            self._heard_at = time.monotonic()
            self._thread = threading.Thread(None, self._listen, "mottrack-live", [self._connection], daemon=True)
            self._thread.start()
        if first := self._first:
            self._first = None
            return first
        is_over = not self._thread.is_alive() or time.monotonic() > self._deadline
        if self._slot:
            seconds, pixels = self._slot.pop()
            return seconds, pixels()
        if is_over:
            self.has_ended = True
            if self._error:
                raise self._error
            require(self._seconds >= 0, f"{self.shown} gave no frame.")
        return None

    def close(self) -> None:
        self._stop.set()
        if self._thread is not None:
            self._thread.join(timeout=1)  # one that waits for a silent server ends by itself
        elif "_connection" in vars(self):
            self._connection.close()

    def _connect(self) -> "Camera | Stream":
        from mottrack.io.connections import Camera, Stream

        return Camera(int(self._address)) if self._address.isdecimal() else Stream(self._address, self.shown)

    def _listen(self, connection: "Camera | Stream | None") -> None:
        delay = _FIRST_DELAY
        try:
            while not self._stop.is_set():
                if connection is not None:
                    before = self._seconds
                    with closing(connection):
                        self._receive(connection)
                    if connection.is_recording or self._stop.is_set():
                        return
                    if self._seconds > before:
                        delay = _FIRST_DELAY
                        _log.warning("Lost %s at %.1f s. Reconnecting.", self.shown, self._seconds)
                if time.monotonic() + delay > self._heard_at + self._patience:
                    lost = f"{self.shown} was lost at {self._seconds:.1f} s, and not back within {self._patience:g} s."
                    raise DamagedSourceError(lost) if self._seconds >= 0 else InputError(f"{self.shown} gave no frame.")
                if self._stop.wait(delay):
                    return
                connection, delay = None, min(2 * delay, _LAST_DELAY)
                with suppress(InputError):
                    connection = self._connect()
        except Exception as error:
            self._error = error  # type: ignore[assignment]

    def _receive(self, connection: "Camera | Stream") -> None:
        """Time follows the stream's clock and, where that is missing or jumps, the wall's."""
        last_stamp, is_first = None, True
        for stamp, pixels in connection:
            now = time.monotonic()
            waited, self._heard_at = now - self._heard_at, now
            step = 0 if stamp is None or last_stamp is None else stamp - last_stamp
            is_believed = step > 0 and (step < waited + _MAX_JUMP or connection.is_recording)
            if self._seconds < 0:
                seconds, self._deadline = 0.0, math.inf if connection.is_recording else now + self._duration
            else:
                seconds = self._seconds + (step if is_believed else max(waited, 1e-3))
                if is_first:
                    self.outages.append((seconds, waited))
                    _log.warning("%s is back after %.1f s.", self.shown, waited)
            while connection.is_recording and self._slot and not self._stop.wait(0.001):
                pass  # a file can wait, so none of its frames is dropped
            if self._stop.is_set() or (seconds >= self._duration if connection.is_recording else now > self._deadline):
                self._stop.set()
                return
            self._seconds, last_stamp, is_first = seconds, stamp, False
            self._slot.append((seconds, pixels))
