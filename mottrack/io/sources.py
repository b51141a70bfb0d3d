"""Finding the sequences in a source, and reading their frames."""

import itertools
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction
from pathlib import Path

from mottrack.arrays import Image
from mottrack.errors import DamagedSourceError, InputError, LimitError, hide_passwords, require, unknown
from mottrack.io.files import numbered, visible_entries
from mottrack.io.live import LiveSource, is_live
from mottrack.io.seqinfo import DEFAULT_RATE, read_sequence_info
from mottrack.io.truth import TRUTH_FILES, find_truth

IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff", ".ppm", ".pgm"}
VIDEO_SUFFIXES = {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".ts", ".mts", ".wmv", ".flv"}

_IMAGE_FOLDERS = ("img1", "img", "color")  # MOTChallenge, OTB, VOT
_SEQUENCE_MARKS = ("seqinfo.ini", "det", *TRUTH_FILES, *_IMAGE_FOLDERS)


@dataclass(frozen=True)
class Sequence:
    """One stream of frames: a video, a list of images, or neither where only boxes are stored."""

    name: str
    path: Path  # the file or folder that stands for it
    video: Path | None = None
    images: list[Path] = field(default_factory=list, repr=False)
    stated_rate: Fraction | None = None  # from seqinfo.ini or the user; overrides a video's own timing
    stated_length: int | None = None
    live: LiveSource | None = None  # a camera or a stream, which gives its frames through `poll`

    @property
    def has_pixels(self) -> bool:
        return bool(self.video or self.images or self.live)

    @property
    def files(self) -> list[Path]:
        """The files that a run reads, or that it must at least leave alone."""
        return [path for path in (self.video, self.ground_truth, *self.images[:1]) if path]

    @property
    def ground_truth(self) -> Path | None:
        return find_truth(self.path) if not self.live and self.path.is_dir() else None

    def timing(self) -> tuple[Fraction, int | None]:
        """The frame rate, and the number of frames as far as it is known without decoding."""
        if self.live is not None:
            return self.live.rate, None
        if self.video is None:
            return self.stated_rate or DEFAULT_RATE, len(self.images) or self.stated_length
        from mottrack.io.video import VideoReader

        reader = VideoReader(self.video)
        return self.stated_rate or reader.rate, reader.expected_frames or None

    def times(self, last_frame: int | None) -> tuple[int, Callable[[int], float]]:
        """The number of frames, and the time at each index, without opening any pixels.

        `last_frame` serves where the length is unknown.
        """
        if self.video is not None and not (self.stated_rate and self.stated_length):
            from mottrack.io.video import VideoReader

            stamps = VideoReader(self.video).timestamps()
            if self.stated_rate is None:
                return len(stamps), stamps.__getitem__
            last_frame = len(stamps)
        rate = float(self.stated_rate or DEFAULT_RATE)
        return len(self.images) or self.stated_length or last_frame or 0, lambda index: index / rate

    def first_image(self) -> Image:
        return self.live.first_image() if self.live else next(self.read())[2]

    def read(self) -> Iterator[tuple[int, float, Image]]:
        """Yield (number from 1, seconds, image); then raise `DamagedSourceError` if frames were lost."""
        if self.video is not None:
            from mottrack.io.video import VideoReader

            for index, (seconds, image) in enumerate(VideoReader(self.video)):
                yield index + 1, index / float(self.stated_rate) if self.stated_rate else seconds, image
            return
        from mottrack.io.images import read_image

        unreadable = []
        for index, path in enumerate(self.images):
            try:
                yield index + 1, index / float(self.stated_rate or DEFAULT_RATE), read_image(path)
            except LimitError:
                raise
            except InputError:
                unreadable.append(path)
        require(len(unreadable) < len(self.images), f"{self.path} has no readable image.")
        if unreadable:
            raise DamagedSourceError(f"Skipped {len(unreadable)} unreadable image(s), first {unreadable[0]}.")

    def read_only(self, numbers: set[int]) -> Iterator[tuple[int, Image]]:
        """Yield (number, image) for those of the given frames that can be read."""
        with suppress(InputError):
            if self.video is None:
                kept = [number for number in sorted(numbers) if number <= len(self.images)]
                few = replace(self, images=[self.images[number - 1] for number in kept])
                yield from ((kept[place - 1], image) for place, _, image in few.read())
            else:
                reached = itertools.islice(self.read(), max(numbers))
                yield from ((number, image) for number, _, image in reached if number in numbers)


def only_named(sequences: list[Sequence], names: Iterable[str]) -> list[Sequence]:
    """Those with the given names, in their own order. No names means all."""
    known, names = [sequence.name for sequence in sequences], list(names)
    for name in names:
        if name not in known:
            raise unknown("sequence", name, known)
    return [sequence for sequence in sequences if sequence.name in names or not names]


def find_sequences(source: Path) -> list[Sequence]:
    """Resolve a video, an image folder, a sequence folder, or a folder of sequences and videos."""
    require(source.exists(), f"{hide_passwords(str(source))} does not exist.")
    if source.is_file():
        return [Sequence(source.stem, source, video=source)]
    if _is_sequence(source):
        return [_read_sequence_folder(source)]
    entries = visible_entries(source)
    videos = [Sequence(path.stem, path, video=path) for path in _with_suffix(entries, VIDEO_SUFFIXES)]
    folders = [path for path in entries if path.is_dir()]
    marked = [path for path in folders if _is_sequence(path)]
    # A few pictures beside sequences or videos are strays; a video beside many pictures is the stray.
    if len(_with_suffix(entries, IMAGE_SUFFIXES)) > len(videos) + len(marked):
        return [_read_sequence_folder(source)]
    if not marked and not videos:
        marked = [path for path in folders if _with_suffix(visible_entries(path), IMAGE_SUFFIXES | VIDEO_SUFFIXES)]
    sequences = [*map(_read_sequence_folder, marked), *videos]
    require(sequences, f"{source} holds no video, images or sequence folders.")
    return _with_distinct_names(sequences)


def find_all_sequences(
    sources: Iterable[str | os.PathLike[str]], duration: float | None = None, patience: float = 0
) -> list[Sequence]:
    """Files and folders, and also cameras and streams. `duration` and `patience` are theirs."""
    sequences: list[Sequence] = []
    for source in sources:
        if not isinstance(source, str) or not is_live(source) or source.isdecimal() and Path(source).exists():
            sequences += find_sequences(Path(source).expanduser())
            continue
        live, taken = LiveSource(source, duration, patience), {sequence.name for sequence in sequences}
        name = next(name for name in numbered(live.name) if name not in taken)  # one recorder serves many cameras
        sequences.append(Sequence(name, Path(name), live=live))
    require(duration is None or any(each.live for each in sequences), "duration= is for cameras and streams.")
    require(sequences, "The list of sources is empty.")
    return _with_distinct_names(sequences)


def _with_distinct_names(sequences: list[Sequence]) -> list[Sequence]:
    seen: dict[str, Sequence] = {}
    for sequence in sequences:
        twin = seen.setdefault(sequence.name.casefold(), sequence)
        require(twin is sequence, f"{twin.path} and {sequence.path} would share one result file. Rename one.")
    return sequences


def _is_sequence(folder: Path) -> bool:
    return any((folder / mark).exists() for mark in _SEQUENCE_MARKS)


def _with_suffix(paths: list[Path], suffixes: set[str]) -> list[Path]:
    return [path for path in paths if path.suffix.lower() in suffixes and path.is_file()]


def _read_sequence_folder(folder: Path) -> Sequence:
    info = read_sequence_info(folder)
    videos = _with_suffix(visible_entries(folder), VIDEO_SUFFIXES)
    places = [folder / name for name in (info.image_folder, *_IMAGE_FOLDERS) if name and (folder / name).is_dir()]
    images = _with_suffix(visible_entries(places[0] if places else folder), IMAGE_SUFFIXES)
    if not places and len(images) <= len(videos):
        images = []
    require(images or len(videos) < 2, f"{folder} holds several videos, but a sequence folder may hold only one.")
    video = videos[0] if videos and not images else None
    name = folder.name if folder.name not in ("", "..") else folder.resolve().name
    return Sequence(name, folder, video, images, info.rate, info.length)
