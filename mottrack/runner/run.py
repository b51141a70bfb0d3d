"""One pipeline over one sequence."""

from collections.abc import Generator, Iterator
from dataclasses import replace

from mottrack.errors import InputError, require
from mottrack.io.seqinfo import exact_rate
from mottrack.io.sources import Sequence
from mottrack.pipeline import Observation, Pipeline
from mottrack.runner.seeds import load_seeds
from mottrack.runner.threads import batched, prefetched
from mottrack.screening import check_scores
from mottrack.tracker import Tracker
from mottrack.types import Frame, Tracks

_MAX_BATCH_WITH_PIXELS = 8


class Run:
    """Creating it checks that the pipeline can track the sequence; iterating once yields (frame, tracks)."""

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
        self._last_detection = (detector.last_frame or 0) if detector else 0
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
        self.has_images = sequence.has_pixels and (with_images or self.pipeline.needs_pixels)
        self.rate, self.expected_frames = self.sequence.timing()
        self.expected_frames = self.expected_frames or self._last_detection or None
        self.seeds = load_seeds(seeds, sequence) if seeds else None
        self.has_classes = bool(
            detector and detector.gives_classes or self.seeds and self.seeds.rows.classes() is not None
        )
        if sequence.video is None:  # a video's length is known only at its end
            self._check_length(self.expected_frames or 0)
        reports_lost = self.seeds is not None and self.seeds.reports_lost
        self.tracker = Tracker(
            self.pipeline, replace(pipeline.associator.life, report_lost=True) if reports_lost else None
        )

    def __iter__(self) -> Iterator[tuple[Frame, Tracks]]:
        return map(self.step, self.observations())

    def observations(self, overlapped: bool = True) -> Generator[Observation, None, None]:
        """What the components see in each frame, for `step`. Unless `overlapped`, this thread does all the work."""
        size = self.detector.batch_size * self.pipeline.detect_every if self.detector else 1
        if self.has_images:
            size = min(size, _MAX_BATCH_WITH_PIXELS)
            frames: Iterator[Frame] = (Frame(*read) for read in self.sequence.read())
        else:
            frames = (Frame(*moment) for moment in enumerate(self.sequence.times(self._last_detection), 1))
        if self.has_images and overlapped:
            # The networks work on the next batch while this thread tracks the last.
            batches = prefetched(map(self.pipeline.observe, batched(prefetched(frames, size + 1), size)), depth=1)
        else:
            batches = map(self.pipeline.observe, batched(frames, size))
        number = 0
        for batch in batches:
            yield from batch
            number = batch[-1].frame.number
        self._check_length(number)

    def step(self, observation: Observation) -> tuple[Frame, Tracks]:
        frame = observation.frame
        frame.cache.clear()
        if self.seeds is None:
            return frame, self.tracker.step(observation)
        self.seeds.before(frame, self.tracker)
        return frame, self.seeds.after(frame, self.tracker, self.tracker.step(observation))

    def _check_length(self, length: int) -> None:
        if self.seeds:
            self.seeds.check_length(length)
        last = self._last_detection
        require(last <= length, f"The detections for {self.sequence.name} run to frame {last}, but it has {length}.")
