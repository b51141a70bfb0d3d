"""The data of the page's failure browser: timelines, and a view before and after each ID switch."""

import base64
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from mottrack.arrays import Floats, Image
from mottrack.geometry import around, centres, shared_areas, sizes
from mottrack.io.boxfile import BoxFile
from mottrack.io.sources import Sequence
from mottrack.report.model import Outcome, Report

VIEW = (112, 140)  # the width and height of a crop
MAX_CROPS = 6000  # about 25 MB; they are shared out evenly over the sequences that need more
_ZOOM_OUT = 1.5
_MAX_NEIGHBOURS = 5


def browser_data(report: Report) -> dict[str, Any]:
    wanted = {each.name: _rows_to_crop(report, each.name) for each in report.sequences if each.has_pixels}
    crops, left = {}, MAX_CROPS
    for place, name in enumerate(sorted(wanted, key=lambda name: len(wanted[name]))):
        wanted[name] = wanted[name][: left // (len(wanted) - place)]
        left -= len(wanted[name])
    for sequence in report.sequences:
        crops[sequence.name] = dict(_crops(sequence, report.truths[sequence.name], wanted.get(sequence.name, [])))
    return {
        "view": VIEW,
        "pipelines": [row.label for row in report.rows],
        "sequences": [
            {
                "name": name,
                "crops": crops[name],
                "runs": [_run_data(truth, row.outcomes[name]) for row in report.rows],
            }
            for name, truth in report.truths.items()
        ],
    }


def _rows_to_crop(report: Report, name: str) -> list[int]:
    """A crop shows a true box, so trackers that fail at the same place share it."""
    switches = (row.outcomes[name].failures.switches[..., 0].tolist() for row in report.rows)
    in_turn = (pair for pairs in itertools.zip_longest(*switches, fillvalue=()) for pair in pairs)
    return list(dict.fromkeys(row for pair in in_turn for row in pair))


def _windows(boxes: Floats) -> Floats:
    zooms = (sizes(boxes).clip(min=4) / VIEW).max(axis=1, keepdims=True)
    return around(centres(boxes), _ZOOM_OUT * zooms * VIEW)


def _run_data(truth: BoxFile, outcome: Outcome) -> dict[str, Any]:
    """Each switch is its true ID and two moments. A moment's boxes are in the crop's pixels, its own track first."""
    found, (true_rows, found_rows) = outcome.found, outcome.failures.switches.reshape(-1, 2).T
    shown, boxes, ids = truth[true_rows], found.boxes(), found.ids
    windows = _windows(shown.boxes())
    origins, zooms = np.tile(windows[:, :2], 2), VIEW[0] / sizes(windows)[:, :1]
    true_boxes = ((shown.boxes() - origins) * zooms).round().astype(int).tolist()
    starts, ends = (np.searchsorted(found.frames, shown.frames, side) for side in ("left", "right"))
    moments = []
    for place, (number, own) in enumerate(zip(shown.frames.tolist(), found_rows, strict=True)):
        covered = shared_areas(boxes[starts[place] : ends[place]], windows[place])
        covered[own - starts[place]] = np.inf
        near = starts[place] + np.argsort(-covered)[: min(np.count_nonzero(covered), _MAX_NEIGHBOURS + 1)]
        tracks = np.column_stack([ids[near], ((boxes[near] - origins[place]) * zooms[place]).round().astype(int)])
        moments.append([number, int(true_rows[place]), true_boxes[place], tracks.tolist()])
    switches = list(zip(shown.ids[::2].tolist(), moments[::2], moments[1::2], strict=True))
    return {"spans": outcome.failures.spans.tolist(), "switches": switches}


def _crops(sequence: Sequence, truth: BoxFile, rows: list[int]) -> Iterator[tuple[int, str]]:
    if not rows:
        return
    from mottrack.io.images import as_jpeg, warp  # loads OpenCV, which a comparison without pixels never needs

    ordered = np.sort(rows)
    frames, windows = truth[ordered].frames, _windows(truth[ordered].boxes())
    for number, image in sequence.read_only(set(frames.tolist())):
        for place in np.flatnonzero(frames == number):
            zoom = VIEW[0] / sizes(windows)[place, 0]
            crop: Image = warp(image, zoom * np.eye(2), -zoom * windows[place, :2], *VIEW)
            yield int(ordered[place]), base64.b64encode(as_jpeg(crop, quality=65)).decode()
