"""The one tracker loop, for detection-based, pure-tracking and hybrid pipelines."""

import math
import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mottrack import lifecycle
from mottrack.arrays import Image, Ints, Vectors, unit_length
from mottrack.errors import InputError, require
from mottrack.geometry import moved_by
from mottrack.lifecycle import LifeCycle
from mottrack.limits import check_frame_size
from mottrack.pipeline import Observation, Pipeline
from mottrack.screening import Screen, usable
from mottrack.state import TrackerState, read_state, write_state
from mottrack.table import TrackTable
from mottrack.types import Detections, Frame, Tracks

_NO_PAIRS = np.zeros((0, 2), dtype=np.int64)
_NO_ROWS = np.zeros(0, dtype=np.int64)
_NO_DETECTIONS = Detections()


class Tracker:
    """Follows the objects of one stream. It owns the tracks and their IDs; the pipeline may be shared."""

    def __init__(self, pipeline: Pipeline, life: LifeCycle | None = None) -> None:
        """`life` replaces the associator's own life cycle."""
        self.pipeline = pipeline
        self._propagator, self._associator = pipeline.propagator, pipeline.associator
        self._life = life or pipeline.associator.life
        self._frame_time = 1 / (pipeline.fps or 30)
        self._only_associates = pipeline.embedder is None and not pipeline.propagator.needs_pixels
        self.reset()

    def reset(self) -> None:
        """Forget every track, and count IDs from 1 again."""
        self._tracks = TrackTable()
        self._screen = Screen(self.pipeline.score_range, self.pipeline.classes)
        self._frames = self._rounds = self._last_id = 0
        self._time = -self._frame_time
        self._seeds: list[tuple[Detections, Ints]] = []
        self._camera = None
        if self.pipeline.follows_camera:
            from mottrack.motion.camera import CameraMotion  # loads OpenCV, which most motion-only runs never need

            self._camera = CameraMotion()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write everything that the tracker knows of its stream. An earlier file stays until this one is whole."""
        counters = {"frames": self._frames, "rounds": self._rounds, "last_id": self._last_id, "time": self._time}
        camera_frame = self._camera and self._camera.previous
        state = TrackerState(self._tracks, self._seeds, camera_frame, {**counters, "screen": self._screen.tally})
        write_state(Path(path), self.pipeline, state)

    def restore(self, path: str | os.PathLike[str]) -> None:
        """Take up a saved stream. With the same pipeline, the tracks go on exactly as they would have."""
        state = read_state(Path(path), self.pipeline)
        self.reset()
        self._tracks, self._seeds, counters = state.tracks, state.seeds, state.counters
        self._frames, self._rounds, self._last_id = counters["frames"], counters["rounds"], counters["last_id"]
        self._time, self._screen.tally = counters["time"], counters["screen"]
        if self._camera is not None:
            self._camera.previous = state.camera_frame

    @property
    def is_idle(self) -> bool:
        """Whether it has no track at all, be it lost or unconfirmed."""
        return not (len(self._tracks) or self._seeds)

    @property
    def dropped(self) -> int:
        """How many detections were dropped for being NaN, infinite, inverted or without area."""
        return self._screen.dropped

    def explain_no_tracks(self) -> str | None:
        """If no track has been reported so far, a message that says why."""
        return None if self._last_id else self._screen.explain_idle(self._life.start_score)

    def add(self, boxes: ArrayLike, classes: ArrayLike | None = None) -> Ints:
        """Start tracks at these boxes in the next frame, with no detector's say. Return their IDs."""
        seeds = Detections(boxes, classes=classes)
        require(usable(seeds.boxes).all(), "Every box to add must be finite, with x2 > x1 and y2 > y1.")
        ids = self._last_id + 1 + np.arange(len(seeds))
        self._last_id += len(seeds)
        self._seeds.append((seeds, ids.copy()))
        return ids

    def remove(self, ids: ArrayLike | None = None) -> None:
        """End the tracks with these IDs, or all. No ID is used again."""
        if ids is None:
            self._tracks, self._seeds = TrackTable(), []
            return
        self._seeds = [(seeds[kept], own[kept]) for seeds, own in self._seeds for kept in [~np.isin(own, ids)]]
        self._tracks.records["ended"] = np.isin(self._tracks.records["id"], ids) & self._tracks.confirmed
        self._renew(_NO_ROWS, _NO_DETECTIONS, None)

    def update(
        self, detections: Detections | None = None, image: Image | None = None, time: float | None = None
    ) -> Tracks:
        """Advance by one frame and return its tracks.

        Give `detections`, a BGR `image`, or both. Without detections the pipeline's detector runs; if it
        has none, tracks carry on unobserved. `time` is in seconds, and by default advances by 1 / fps.
        """
        if time is None:
            time = self._time + self._frame_time
        if image is not None:
            is_bgr = isinstance(image, np.ndarray) and image.dtype == np.uint8 and image.shape[2:] == (3,)
            require(is_bgr and image.size, "image must be a NumPy array of bytes, height x width x 3, in BGR order.")
            check_frame_size(image.shape[1], image.shape[0], "The image")
        if type(detections) is Detections:
            if self._only_associates:
                return self._step(float(time), image, detections, None)
        elif detections is not None and not isinstance(detections, Detections):
            raise InputError("Call update(mottrack.Detections(boxes, scores)) or update(image=...).")
        elif detections is None and self._only_associates and self.pipeline.detector is None:
            is_hopeless = image is not None and not (self._rounds or self._last_id)
            require(not is_hopeless, "This pipeline has no detector: pass Detections, or use the preset afos.")
        return self.step(self.pipeline.observe([Frame(self._frames + 1, float(time), image)], detections)[0])

    def step(self, observation: Observation) -> Tracks:
        """Advance by a frame that the pipeline has already observed, perhaps in a batch or another thread."""
        frame, detections, features = observation
        return self._step(frame.time, frame.image, detections, features)

    def _step(self, time: float, image: Image | None, detections: Detections | None, features: Any) -> Tracks:
        # Everything that can refuse the frame comes first, so that a refusal changes nothing.
        tracks, elapsed = self._tracks, time - self._time
        if not 0 <= elapsed < math.inf and (self._frames or not math.isfinite(time)):
            raise InputError(f"Time must move forward, but {time:g} s follows {self._time:g} s.")
        given_rows = None
        if detections is not None:
            detections, given_rows = self._screen.admit(detections)
            if detections.embeddings is not None or self._associator.needs_embeddings:
                self._check_embeddings(detections)
        if self._camera is not None:
            self._follow_camera(image)
        self._time = time
        self._frames += 1

        if len(tracks.boxes):
            self._propagator.predict(tracks, elapsed, features)
        if detections is not None:
            self._detector_round(detections, image, features)
        elif lifecycle.coast(tracks.records, time, self._rounds == 0, self._life) + self._end_outside(image):
            self._renew(_NO_ROWS, _NO_DETECTIONS, features)
        if self._seeds:
            self._start_seeds(features)

        is_first = self._rounds == 1
        rows, self._last_id = lifecycle.report(tracks.records, tracks.boxes, self._last_id, is_first, self._life.record)
        if given_rows is not None:
            rows["detection"] = np.append(given_rows, -1)[rows["detection"]]
        if self._last_id == 0 and detections is not None:
            self._screen.note_idle(detections.scores, self._life.start_score)
        return Tracks(rows)

    def _detector_round(self, detections: Detections, image: Image | None, features: Any) -> None:
        tracks, life = self._tracks, self._life
        self._rounds += 1
        pairs = _NO_PAIRS
        if len(tracks.boxes) and len(detections.boxes):
            pairs = self._associator.match(tracks, detections)
            if type(pairs) is not np.ndarray or pairs.shape[1:] != (2,) or pairs.dtype != np.int64:
                pairs = np.array(pairs, dtype=np.int64).reshape(len(pairs), 2)
        starts, ended = lifecycle.advance(
            tracks.records,
            tracks.boxes,
            pairs,
            detections.boxes,
            detections.scores,
            detections.classes,
            self._time,
            life.record,
        )
        if len(pairs):
            self._propagator.correct(tracks, features)
        if detections.embeddings is not None:
            self._blend_embeddings(detections.embeddings)
        if life.end_outside:
            ended += self._end_outside(image)
        if ended or len(starts):
            self._renew(starts, detections, features)

    def _end_outside(self, image: Image | None) -> int:
        """End the lost tracks that have left the picture, if the life cycle says so, and return their number."""
        if image is None or not self._life.end_outside:
            return 0
        records, boxes = self._tracks.records, self._tracks.boxes
        outside = (boxes[:, 2:] <= 0).any(axis=1) | (boxes[:, :2] >= image.shape[1::-1]).any(axis=1)
        gone = outside & (records["lost_for"] > 0)
        records["ended"] |= gone
        return int(gone.sum())

    def _renew(self, starts: Ints, detections: Detections, features: Any) -> None:
        """Drop the ended tracks from every column, and append tracks for the detections in `starts`."""
        tracks, before = self._tracks, len(self._tracks.boxes)
        tracks.records, tracks.boxes, kept = lifecycle.renew(
            tracks.records, tracks.boxes, starts, detections.boxes, detections.scores, detections.classes, self._time
        )
        if len(kept) < before:
            tracks.state = {name: column[kept] for name, column in tracks.state.items()}
        if len(starts):
            new, join = self._propagator.start(tracks.boxes[len(kept) :], features), self._propagator.join
            tracks.state = {name: join(tracks.state[name], new[name]) for name in new} if len(kept) else new
        if tracks.embeddings is not None:
            unknown = np.zeros((len(starts), tracks.embeddings.shape[1]), dtype=np.float32)
            looks = unknown if detections.embeddings is None else detections.embeddings[starts]
            tracks.embeddings = np.concatenate([tracks.embeddings[kept], looks])

    def _start_seeds(self, features: Any) -> None:
        for seeds, ids in self._seeds:
            self._renew(np.arange(len(seeds)), seeds, features)
            started = self._tracks.records[len(self._tracks) - len(seeds) :]
            started["id"], started["detection"] = ids, -1
        self._seeds = []

    def _check_embeddings(self, detections: Detections) -> None:
        known, given = self._tracks.embeddings, detections.embeddings
        self.pipeline.check_embeddings(given is not None or len(detections) == 0)
        if known is not None and given is not None and known.shape[1] != given.shape[1]:
            raise InputError(f"Embeddings had {known.shape[1]} numbers in earlier frames, but {given.shape[1]} now.")

    def _blend_embeddings(self, embeddings: Vectors) -> None:
        """The momentum update, after which each track's embedding has unit length again."""
        tracks, momentum = self._tracks, self._life.momentum
        if tracks.embeddings is None:
            tracks.embeddings = np.zeros((len(tracks), embeddings.shape[1]), dtype=np.float32)
        rows = np.flatnonzero(tracks.records["detection"] >= 0)
        known, seen = tracks.embeddings[rows], embeddings[tracks.records["detection"][rows]]
        cosines, usual = (known * seen).sum(axis=1), tracks.records["usual_cosine"][rows]
        tracks.records["usual_cosine"][rows] = usual + (cosines - usual) * np.where(usual > 0, 0.1, 1) * (cosines != 0)
        tracks.embeddings[rows] = unit_length(momentum * known + (1 - momentum) * seen)

    def _follow_camera(self, image: Image | None) -> None:
        if self._camera is None or image is None:
            require(not self.pipeline.camera_motion, "camera_motion=true needs the pixels: give update an image.")
            return
        tracks = self._tracks
        affine = self._camera.estimate(image, tracks.boxes[tracks.records["reported"]])
        if affine is not None and len(tracks):
            tracks.boxes = moved_by(tracks.boxes, affine)
            observed = moved_by(tracks.records["observed"], affine)
            tracks.records["usual_bottom"] += observed[:, 3] - tracks.records["observed"][:, 3]
            tracks.records["observed"] = observed
            tracks.records["earlier"] = tracks.records["earlier"] @ affine[:, :2].T + affine[:, 2]
            self._propagator.follow_camera(tracks, affine)
