"""One pipeline over one sequence."""

import itertools
from collections.abc import Generator, Iterator
from dataclasses import replace

import numpy as np

from mottrack.errors import InputError, require
from mottrack.io.seqinfo import exact_rate
from mottrack.io.sources import Sequence
from mottrack.pipeline import Observation, Pipeline
from mottrack.runner.seeds import load_seeds
from mottrack.runner.threads import batched, prefetched
from mottrack.screening import check_scores
from mottrack.tracker import Tracker
from mottrack.types import Frame, Tracks

MAX_BATCH_WITH_PIXELS, _MAX_BATCH_BYTES = 8, 100_000_000
_LONG_IDLE = 10_000  # frames
_LONG_OUTAGE = 10.0  # seconds


class Run:
    """Creating it checks that the pipeline can track the sequence; iterating once yields (frame, tracks)."""

    skips_idle = True  # over long stretches with no pixels, no detections and no tracks, so a far frame costs nothing

    def __init__(
        self, pipeline: Pipeline, sequence: Sequence, seeds: str | None = None, with_images: bool = False
    ) -> None:
        """`with_images` puts the pixels into the frames even if the pipeline needs none."""
        if pipeline.detector is None and pipeline.propagator.needs_pixels:
            require(seeds, "This pipeline follows given boxes. Add seeds=FILE, seeds=gt or seeds=select.")
        elif pipeline.detector is None:
            mend = "Seeds need propagator=siammt." if seeds else "Add detections=FILE, or detector=afos."
            raise InputError(f"This pipeline has no detector. {mend}")
        self.sequence = replace(sequence, stated_rate=exact_rate(pipeline.fps)) if pipeline.fps else sequence
        self.detector = detector = pipeline.detector and pipeline.detector.for_sequence(sequence.name, sequence.path)
        self.pipeline = replace(pipeline, detector=detector)
        self._last_detection, self._last_number = (detector.last_frame or 0) if detector else 0, 0
        require(not (sequence.live and detector and detector.file), "A live source can't have stored detections.")
        if detector:
            self.pipeline.check_embeddings(detector.gives_embeddings)
            has_labels = detector.gives_classes or 0 in pipeline.classes or not pipeline.classes
            require(has_labels, f"classes= would leave nothing: the detections for {sequence.name} have no classes.")
            if detector.score_limits and pipeline.score_range is None:
                check_scores(*detector.score_limits, whose=f"those in {detector.file}")
        require(
            sequence.has_pixels or not self.pipeline.needs_pixels,
            f"{sequence.path} has no images or video, which this pipeline needs. "
            "For stored detections alone, use pipeline=motion detections=det.txt.",
        )
        self.has_images = sequence.has_pixels and bool(with_images or sequence.live or self.pipeline.needs_pixels)
        self.rate, self.expected_frames = self.sequence.timing()
        self.expected_frames = self.expected_frames or self._last_detection or None
        self.seeds = load_seeds(seeds, sequence) if seeds else None
        self.has_classes = bool(
            detector and detector.gives_classes or self.seeds and self.seeds.rows.classes() is not None
        )
        if sequence.video is None and sequence.live is None:  # their length is known only at the end
            self.check_length(self.expected_frames or 0)
        reports_lost = self.seeds is not None and self.seeds.reports_lost
        self.tracker = Tracker(
            self.pipeline, replace(pipeline.associator.life, report_lost=True) if reports_lost else None
        )

    def __iter__(self) -> Iterator[tuple[Frame, Tracks]]:
        return map(self.step, self.observations())

    def observations(self, overlapped: bool = True) -> Generator[Observation, None, None]:
        """What the components see in each frame of a file, for `step`. Unless `overlapped`, no thread helps."""
        frames, size = self.frames(), self.batch_size
        if self.has_images:
            first = next(frames)
            size = max(1, min(size, MAX_BATCH_WITH_PIXELS, _MAX_BATCH_BYTES // first.pixels.nbytes))
            frames = itertools.chain([first], frames)
        if self.has_images and overlapped:
            # The networks work on the next batch while this thread tracks the last.
            batches = prefetched(map(self.pipeline.observe, batched(prefetched(frames, size + 1), size)), depth=1)
        else:
            batches = map(self.pipeline.observe, batched(frames, size))
        for batch in batches:
            yield from batch
        self.check_length()

    @property
    def batch_size(self) -> int:
        return self.detector.batch_size * self.pipeline.detect_every if self.detector else 1

    def frames(self) -> Iterator[Frame]:
        if self.has_images:
            for read in self.sequence.read():
                self._last_number = read[0]
                yield Frame(*read)
            return
        (self._last_number, time_at), number = self.sequence.times(self._last_detection), 0
        busy = self.detector.busy_frames if self.detector and self.skips_idle and not self.seeds else None
        while number < self._last_number:
            # Between batches, the tracker has seen every frame so far.
            if busy is not None and number % self.batch_size == 0 and number and self.tracker.is_idle:
                following = busy[np.searchsorted(busy, number, "right") :]
                gap = (int(following[0]) if len(following) else self._last_number) - 1 - number
                number += gap - gap % self.batch_size if gap > _LONG_IDLE else 0
            number += 1
            yield Frame(number, time_at(number - 1))

    def step(self, observation: Observation) -> tuple[Frame, Tracks]:
        frame = observation.frame
        frame.cache.clear()
        outages = self.sequence.live and self.sequence.live.outages
        while outages and outages[0][0] <= frame.time:
            if outages.popleft()[1] > max(_LONG_OUTAGE, self.pipeline.associator.life.max_lost):
                self.tracker.remove()  # whoever stands there now is likely someone else
        if self.seeds is None:
            return frame, self.tracker.step(observation)
        self.seeds.before(frame, self.tracker)
        return frame, self.seeds.after(frame, self.tracker, self.tracker.step(observation))

    def check_length(self, length: int | None = None) -> None:
        """Refuse boxes past the end, which by default is the last frame that was read."""
        length = self._last_number if length is None else length
        if self.seeds:
            self.seeds.check_length(length)
        last = self._last_detection
        require(last <= length, f"The detections for {self.sequence.name} run to frame {last}, but it has {length}.")
