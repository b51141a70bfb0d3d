"""Contract checks for components. Each raises an `AssertionError` that says which rule was broken.

They use small generated inputs, and need no test framework.
"""

import copy
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mottrack.arrays import Floats, Image
from mottrack.association.classic import Sort
from mottrack.interfaces import Associator, Detector, Embedder, Propagator
from mottrack.io.scene import RATE, Scene
from mottrack.lifecycle import LifeCycle
from mottrack.motion.kalman import KalmanPropagator
from mottrack.pipeline import Pipeline
from mottrack.table import TrackTable
from mottrack.tracker import Tracker
from mottrack.types import Detections, Frame

_ODD_BOXES = np.array([[-20.0, -20, 30, 40], [500, 500, 560, 600], [10, 10, 10.5, 10.5], [-999, -999, 999, 999]])


def check_detector(detector: Detector, images: list[Image] | None = None) -> None:
    """`images` should hold something to detect. Plain and oddly sized ones are tried besides."""
    images = [*(images or [_scene().frame(0)[0]]), np.zeros((49, 97, 3), np.uint8)]
    found = _batch_and_singly("detect", lambda frames, _: detector.detect(frames), images)
    for together, alone in found:
        _hold(isinstance(together, Detections), "detect must return a mottrack.Detections for each frame.")
        _hold(np.isfinite(together.boxes).all(), "Boxes must be finite.")
        _hold((together.boxes[:, 2:] >= together.boxes[:, :2]).all(), "Boxes must be x1, y1, x2, y2.")
        _hold(((together.scores >= 0) & (together.scores <= 1)).all(), "Scores must be from 0 to 1.")
        has_embeddings = together.embeddings is not None
        _hold(
            has_embeddings == detector.gives_embeddings or not len(together), "gives_embeddings must be true to fact."
        )
        _hold(detector.gives_classes or not together.classes.any(), "A detector with classes must set gives_classes.")
        is_named = set(together.classes.tolist()) <= set(detector.class_names) or not detector.class_names
        _hold(is_named, "class_names must name every class.")
        is_same = len(together) == len(alone) and np.allclose(together.boxes, alone.boxes, atol=1)
        _hold(is_same, "A frame's detections must not depend on its batch, or on earlier calls.")


def check_embedder(embedder: Embedder) -> None:
    image, boxes = _scene().frame(0)
    all_boxes = [boxes, _ODD_BOXES, boxes[:1], boxes[:0]]

    def embed(frames: list[Frame], places: list[int]) -> list[Any]:
        given = [all_boxes[place].copy() for place in places]
        vectors = embedder.embed(frames, given)
        _hold(all(map(np.array_equal, given, (all_boxes[place] for place in places))), "embed must not change boxes.")
        return vectors

    found = _batch_and_singly("embed", embed, [image] * len(all_boxes))
    for its_boxes, (together, alone) in zip(all_boxes, found, strict=True):
        is_shaped = isinstance(together, np.ndarray) and together.shape == (len(its_boxes), found[0][0].shape[-1])
        _hold(is_shaped, "embed must return an array with a row per box, always of the same width.")
        lengths = np.linalg.norm(together, axis=1)
        _hold(((abs(lengths - 1) < 0.01) | (lengths == 0)).all(), "Vectors must have unit length, or be 0 if unknown.")
        _hold(np.allclose(together, alone, atol=0.03), "Vectors must not depend on the batch, or on earlier calls.")


def check_propagator(propagator: Propagator) -> None:
    image, boxes = _scene().frame(0)
    features = propagator.encode([Frame(1, 0.0, image), Frame(2, 0.1, image)])
    _hold(len(features) == 2, "encode must return one item for each frame.")
    state = propagator.start(boxes.copy(), features[0])
    has_rows = isinstance(state, dict) and all(len(column) == len(boxes) for column in state.values())
    _hold(has_rows, "start must return a dictionary of columns, each with a row per box.")
    _check_tracking(Pipeline(propagator, Sort(life=LifeCycle(max_lost=0.1))))


def check_associator(associator: Associator) -> None:
    _hold(isinstance(associator.life, LifeCycle), "life must be a mottrack.LifeCycle.")
    pipeline = Pipeline(KalmanPropagator(), _Watched(associator))
    _check_tracking(pipeline)
    rng, tracker = np.random.default_rng(0), Tracker(pipeline)
    for count in rng.integers(1, 30, 40):  # clutter, with twins, several classes and low scores
        corners = rng.integers(-1, 6, (count, 2)) * 20.0
        boxes = np.hstack([corners, corners + rng.choice([1.0, 30, 80], (count, 2))])
        looks = rng.normal(size=(count, 8)) if associator.needs_embeddings else None
        tracker.update(Detections(boxes, rng.choice([0, 0.3, 1], count), rng.integers(2, size=count), looks))


class _Watched(Associator):
    """Holds each of an associator's answers to the contract."""

    def __init__(self, associator: Associator) -> None:
        self._associator, self.life, self.needs_embeddings = associator, associator.life, associator.needs_embeddings

    def match(self, tracks: TrackTable, detections: Detections) -> Any:
        def inputs() -> list[bytes]:
            columns = (tracks.boxes, tracks.records, tracks.embeddings, detections.boxes, detections.scores)
            return [column.tobytes() for column in (*columns, detections.embeddings) if column is not None]

        before, pairs = inputs(), np.asarray(self._associator.match(tracks, detections))
        _hold(inputs() == before, "match must not change the tracks or the detections.")
        if pairs.size:
            _hold(pairs.shape[1:] == (2,) and pairs.dtype.kind in "iu", "match must return rows of two integers.")
            _hold(((pairs >= 0) & (pairs < (len(tracks), len(detections)))).all(), "An index is out of range.")
            _hold(all(len(set(side)) == len(side) for side in pairs.T), "A track or a detection is matched twice.")
        return pairs


def _scene(seed: int = 0) -> Scene:
    return Scene(4, 320, 240, side=44, seed=seed)


def _stream(pipeline: Pipeline, seed: int, state: Path | None = None) -> Iterator[tuple[list[int], Floats]]:
    """Slow objects, of which the first leaves and the last comes late, and one frame without a detector."""
    scene, tracker = _scene(seed), Tracker(replace(pipeline, fps=RATE))
    for index in range(14):
        if state and index == 6:
            tracker.save(state)
            tracker.restore(state)
        image, boxes = scene.frame(index)
        rows = np.flatnonzero([index < 5, True, True, index > 7])
        looks = np.eye(8)[rows] if pipeline.associator.needs_embeddings else None
        given = image.copy()
        tracks = tracker.update(None if index == 10 else Detections(boxes[rows], None, None, looks), given)
        _hold(np.array_equal(given, image), "The frame's image must not be changed.")
        _hold(np.isfinite(tracks.boxes).all() and (tracks.boxes[:, 2:] > tracks.boxes[:, :2]).all(), "A box is broken.")
        yield tracks.ids.tolist(), tracks.boxes


def _check_tracking(pipeline: Pipeline) -> None:
    alone = list(_stream(pipeline, seed=0))
    _hold({2, 3} <= set(alone[-1][0]) and max(alone[-1][0]) <= 4, "Slow objects that stand apart must keep their IDs.")
    for (ids, boxes), shared, _ in zip(alone, _stream(pipeline, seed=0), _stream(pipeline, seed=1), strict=True):
        is_same = ids == shared[0] and np.allclose(boxes, shared[1], atol=0.01)
        _hold(is_same, "A component serves many streams, so it must keep nothing of one stream in itself.")
    with tempfile.TemporaryDirectory() as folder:
        *_, (ids, boxes) = _stream(pipeline, seed=0, state=Path(folder, "state"))
    _hold(ids == alone[-1][0] and np.allclose(boxes, alone[-1][1]), "from_array must undo to_array.")


def _batch_and_singly(
    method: str, call: Callable[[list[Frame], list[int]], list[Any]], images: list[Image]
) -> list[tuple[Any, Any]]:
    """For each image, the answer within a batch and the answer on its own."""

    def answers(places: list[int]) -> list[Any]:
        frames = [Frame(place + 1, place / RATE, copy.copy(images[place])) for place in places]
        found = call(frames, places)
        _hold(isinstance(found, list) and len(found) == len(frames), f"{method} must return a list, an item per frame.")
        is_intact = all(np.array_equal(frame.pixels, images[frame.number - 1]) for frame in frames)
        _hold(is_intact, f"{method} must not change the frame's image.")
        return found

    together = answers(list(range(len(images))))
    return [(answer, answers([place])[0]) for place, answer in enumerate(together)]


def _hold(condition: object, rule: str) -> None:
    if not condition:
        raise AssertionError(rule)
