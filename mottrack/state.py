"""A tracker's state as a file: plain arrays and numbers, with a checksum."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mottrack.arrays import Ints
from mottrack.errors import InputError, require
from mottrack.io.files import check_outputs
from mottrack.io.tensors import Arrays, TensorFormat
from mottrack.pipeline import Pipeline
from mottrack.table import TRACK, TrackTable
from mottrack.types import Detections

_FORMAT = TensorFormat("mottrack-tracker-state", 1, noun="tracker state")


@dataclass
class TrackerState:
    tracks: TrackTable
    seeds: list[tuple[Detections, Ints]]  # added, but not yet started
    camera_frame: Any  # None without camera motion
    counters: dict[str, Any]


def write_state(path: Path, pipeline: Pipeline, state: TrackerState) -> None:
    check_outputs([path], [], overwrite=True)
    tracks = state.tracks
    arrays = {"boxes": tracks.boxes, "embeddings": tracks.embeddings, "camera_frame": state.camera_frame}
    arrays |= {f"records/{name}": tracks.records[name] for name in TRACK.names or ()}
    arrays |= {f"state/{name}": pipeline.propagator.to_array(column) for name, column in tracks.state.items()}
    for place, (seeds, ids) in enumerate(state.seeds):
        arrays |= {
            f"seeds/{place}/boxes": seeds.boxes,
            f"seeds/{place}/classes": seeds.classes,
            f"seeds/{place}/ids": ids,
        }
    kept = {name: array for name, array in arrays.items() if array is not None}
    fields = {"components": _components(pipeline), "counters": state.counters, "seeds": len(state.seeds)}
    _FORMAT.write(path, kept, **fields, checksum=_checksum(kept, fields))


def read_state(path: Path, pipeline: Pipeline) -> TrackerState:
    arrays, fields = _FORMAT.read(path)
    try:
        require(fields.pop("checksum", None) == _checksum(arrays, fields), "it is damaged.")
        saved, own = (" and ".join(names) for names in (fields["components"], _components(pipeline)))
        require(saved == own, f"it was saved with {saved}, and this tracker has {own}.")
        tracks, count = TrackTable(), len(arrays["boxes"])
        columns = {name.removeprefix("state/"): array for name, array in arrays.items() if name.startswith("state/")}
        tracks.boxes, tracks.embeddings = arrays["boxes"].astype(np.float64).reshape(count, 4), arrays.get("embeddings")
        # Compiled code checks no bounds.
        lengths = {len(column) for column in (*columns.values(), arrays.get("embeddings", tracks.boxes))}
        require(lengths == {count}, "its columns differ in length.")
        tracks.records = np.zeros(count, TRACK)
        for name in TRACK.names or ():
            tracks.records[name] = arrays[f"records/{name}"]
        tracks.state = {name: pipeline.propagator.from_array(name, array) for name, array in columns.items()}
        seeds = [
            (Detections(arrays[f"{at}/boxes"], classes=arrays[f"{at}/classes"]), arrays[f"{at}/ids"])
            for at in map("seeds/{}".format, range(fields["seeds"]))
        ]
        return TrackerState(tracks, seeds, arrays.get("camera_frame"), fields["counters"])
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"Cannot restore {path}: {error}") from None


def _components(pipeline: Pipeline) -> list[str]:
    return [type(pipeline.propagator).__name__, type(pipeline.associator).__name__]


def _checksum(arrays: Arrays, fields: dict[str, Any]) -> str:
    layout = {name: [str(array.dtype), array.shape] for name, array in arrays.items()}
    digest = hashlib.sha256(json.dumps([fields, layout], sort_keys=True).encode())
    for name in sorted(arrays):
        digest.update(arrays[name].tobytes())
    return digest.hexdigest()
