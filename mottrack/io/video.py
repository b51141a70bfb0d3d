"""Decoding and encoding video with PyAV."""

from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any, cast

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from mottrack.arrays import Image
from mottrack.errors import DamagedSourceError, InputError, require
from mottrack.limits import check_frame_size

# Formats that FFmpeg presents as video although they hold text.
_TEXT_FORMATS = {"tty", "bin", "xbin", "adf", "idf"}
_MAX_OVERHEAD = 1024  # bytes of a container's own between two packets
_TURNS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}


class VideoReader:
    """A video file. Opening it checks it; iterating yields (seconds, upright BGR image)."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._open() as container:
            self.rate, self.expected_frames = timing_of(container)

    def _open(self) -> av.container.InputContainer:
        try:
            # An absolute path is never taken for a protocol, whatever colons it holds.
            container = av.open(str(self.path.absolute()), metadata_errors="ignore")
        except (av.FFmpegError, OSError) as error:
            cause = "the file is empty" if self.path.stat().st_size == 0 else error.strerror
            raise InputError(f"Cannot open {self.path} as a video: {cause}.") from None
        check_video(container, self.path)
        return container

    def timestamps(self) -> list[float]:
        """Each frame's time in seconds, read from the packets without decoding them."""
        with self._open() as container:
            stream = container.streams.video[0]
            stamps = [packet.pts for packet in container.demux(stream) if packet.size and not packet.is_discard]
            ticks = sorted({stamp for stamp in stamps if stamp is not None})
            if len(ticks) < len(stamps) or not ticks or not stream.time_base:
                return [float(index / self.rate) for index in range(len(stamps))]
            return [float((tick - ticks[0]) * stream.time_base) for tick in ticks]

    def __iter__(self) -> Iterator[tuple[float, Image]]:
        reformatter = VideoReformatter()
        with self._open() as container:
            for seconds, frame in timed_frames(container, self.path):
                yield seconds, to_image(frame, reformatter, self.path)


def timing_of(container: av.container.InputContainer) -> tuple[Fraction, int]:
    """The frame rate, and the number of frames that the container claims; 0 if it claims none."""
    stream = container.streams.video[0]
    rate = Fraction(stream.guessed_rate or stream.average_rate or 30)
    return rate, max(stream.frames, 0) or round((container.duration or 0) / av.time_base * rate)


def check_video(container: av.container.InputContainer, name: object) -> None:
    """Close and refuse a container that has no video, or too large a one."""
    try:
        videos = container.streams.video
        is_cover = bool(videos) and av.stream.Disposition.attached_pic in videos[0].disposition
        require(videos and not is_cover and container.format.name not in _TEXT_FORMATS, f"{name} has no video stream.")
        require(videos[0].codec_context is not None, f"{name} has video in a codec that can't be decoded.")
        check_frame_size(videos[0].width, videos[0].height, name)
    except InputError:
        container.close()
        raise


def to_image(frame: av.VideoFrame, reformatter: VideoReformatter, name: object) -> Image:
    check_frame_size(frame.width, frame.height, name)
    image = reformatter.reformat(frame, format="bgr24").to_ndarray()
    if turns := round(frame.rotation / 90) % 4:
        return cast(Image, cv2.rotate(image, _TURNS[turns]))
    return cast(Image, np.ascontiguousarray(image))


def timed_frames(container: av.container.InputContainer, name: object) -> Iterator[tuple[float, av.VideoFrame]]:
    """Yield every decodable frame with its time, then raise `DamagedSourceError` if any part was lost."""
    (rate, expected_frames), count, seconds, start = timing_of(container), 0, -1.0, None
    damage: list[float] = []
    for frame in decode(container, expected_frames, name):
        if frame is None or frame.is_corrupt:
            damage = [*damage[:1], max(seconds, 0.0)]
        if frame is None:
            continue
        if start is None:
            start = frame.time or 0.0
        stamp = -1.0 if frame.time is None else frame.time - start
        # Time must advance, also where stamps are missing or out of order.
        seconds = 0.0 if count == 0 else stamp if stamp > seconds else seconds + 1 / float(rate)
        yield seconds, frame
        count += 1
    require(count, f"{name} has no decodable frame.")
    # Rates vary and a last frame may be held, so only a clear shortfall counts as truncation.
    promised = _promised_seconds(container)
    if promised - seconds > max(0.5, 3 * seconds / count) and count < expected_frames - 1:
        raise DamagedSourceError(f"{name} is cut short: it ends at {seconds:.1f} s of {promised:.1f} s.")
    if damage:
        span = f"between {damage[0]:.1f} s and {damage[-1]:.1f} s"
        raise DamagedSourceError(f"{name} is damaged {span}: frames there are lost or distorted.")


def decode(
    container: av.container.InputContainer, expected_frames: int, name: object
) -> Iterator[av.VideoFrame | None]:
    """Yield frames, and None for each place that can't be read."""
    stream = container.streams.video[0]
    stream.codec_context.thread_count = 1  # with threads, of frames or of slices, FFmpeg swallows errors
    # These demuxers skip damaged bytes without a word. Padding is skipped too, but costs no frames.
    skips_silently = container.format.name in ("avi", "matroska,webm")
    has_skipped, read_to, count = False, 0, 0
    try:
        for packet in container.demux():
            if packet.pos is not None:
                has_skipped |= skips_silently and 0 < read_to < packet.pos - _MAX_OVERHEAD
                read_to = max(read_to, packet.pos + packet.size)
            if packet.stream is not stream:
                continue
            if packet.is_corrupt:
                yield None
            count += packet.size > 0
            try:
                yield from stream.decode(packet)
            except av.FFmpegError:
                yield None
    except av.FFmpegError:
        yield None
        yield from stream.decode(None)
    if has_skipped and count < expected_frames:
        raise DamagedSourceError(f"{name} is damaged: {expected_frames - count} frames seem to be lost.")


def _promised_seconds(container: av.container.InputContainer) -> float:
    """How long the video stream claims to be; 0 if only a sound track could account for the claim."""
    stream = container.streams.video[0]
    if container.format.name == "avi" and stream.time_base:
        # Its count is often wrong. FFmpeg shortens the duration only if the file is smaller than its header says.
        return float(stream.frames * stream.time_base) if (stream.duration or 0) < stream.frames else 0.0
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    if tag := stream.metadata.get("DURATION"):  # Matroska: HH:MM:SS.fraction
        length = sum(float(part) * 60**power for power, part in enumerate(reversed(tag.split(":"))))
        return length - (container.start_time or 0) / av.time_base
    return (container.duration or 0) / av.time_base if len(container.streams) == 1 else 0.0


class VideoWriter:
    """Writes H.264 that browsers play. Every frame is scaled to the size of the first."""

    _TICKS_PER_FRAME = 1000  # keeps both an exact constant rate and variable timestamps

    def __init__(self, path: Path, rate: Fraction) -> None:
        # Fragments of a second each play even after a kill. Closing makes them one ordinary MP4.
        options = {"movflags": "+hybrid_fragmented", "frag_duration": "1000000", "flush_packets": "1"}
        self._container = av.open(str(path.absolute()), "w", format="mp4", options=options)
        self._stream = self._container.add_stream("libx264", rate, {"preset": "ultrafast", "crf": "25"})
        self._stream.pix_fmt = "yuv420p"
        self._stream.codec_context.time_base = self._tick = 1 / (rate * self._TICKS_PER_FRAME)
        # OpenCV converts by BT.601; untagged, players would assume BT.709 for HD.
        self._stream.codec_context.colorspace = 6
        self._size: tuple[int, int] | None = None
        self._last_tick = -1
        self._planes: Any = None  # used again for each frame: the encoder takes its own copy

    def write(self, seconds: float, image: Image) -> None:
        # 4:2:0 needs even sides.
        height, width = image.shape[:2]
        if height % 2 or width % 2:
            image = cast(Image, cv2.copyMakeBorder(image, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE))
        if self._size is None:
            self._size = self._stream.width, self._stream.height = image.shape[1], image.shape[0]
        if (image.shape[1], image.shape[0]) != self._size:
            image = cast(Image, cv2.resize(image, self._size))
        self._planes = cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420, self._planes)
        frame = av.VideoFrame.from_numpy_buffer(self._planes, format="yuv420p")
        frame.time_base = self._tick
        frame.pts = self._last_tick = max(round(seconds / self._tick), self._last_tick + 1)
        self._mux(frame)

    def _mux(self, frame: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(frame):
            packet.duration = self._TICKS_PER_FRAME
            self._container.mux(packet)

    def close(self) -> None:
        try:
            if self._size is not None:
                self._mux(None)
        finally:
            self._container.close()
