"""SiamMT as a Propagator: it follows every track's box through the pixels."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mottrack import Frame, Propagator, TrackTable
from mottrack.arrays import Bools, Floats, Ints
from mottrack.errors import InputError, require
from mottrack.geometry import areas, around, centres, sizes
from mottrack.learning.device import select_precision, to_device
from mottrack.runtime.eager import on_half_the_cores
from mottrack.runtime.engines import Graph
from mottrack.runtime.target import choose_target
from mottrack.table import State
from mottrack_siammt import correlation, regions
from mottrack_siammt.checkpoint import FILES, load_network
from mottrack_siammt.correlation import SEARCH, FeatureMaps
from mottrack_siammt.features import Extractor, View, graph_of
from mottrack_siammt.peaks import find_peaks
from mottrack_siammt.rivals import covered_share, outdone

_MIN_SIDE = 3.0  # pixels
_MIN_SHOWN = 0.25  # a box with a smaller share inside the picture is lost
_SPREAD = 0.15  # the uncertainty of a found target, in box sizes
_DOUBT_FRAMES = 4
_DETECTED_SPEED_SHARE = 0.35
_COAST_SECONDS = 2.0  # a lost target's speed fades over this long


@dataclass
class SiamMT(Propagator):
    """Follows arbitrary boxes by their looks. The defaults suit the shipped model; shares are per frame."""

    needs_pixels = True

    weights: str | None = "shipped"  # or a checkpoint from mottrack train, or SiamFC's
    object_pixels: float | None = 44.0  # objects are zoomed to about this size; null takes the frame as it is
    scale_step: float = 1.0375  # between the three scales
    scale_penalty: float = 0.993
    scale_rate: float = 0.3  # the share of the best scale that the box takes on
    centre_penalty: float = 1.2  # the Hann window's height, as a multiple of the score map's mean
    refine_centre: float = 0.7  # the shares of the refiner's corrections that the box takes on
    refine_size: float = 0.25
    aspect_return: float = 0.03  # the share of the way back to its first aspect ratio
    recent_share: float = 0.5  # of the second exemplar, which follows the target's changes
    update_rate: float = 0.05
    # A target that strays from its course by this many box sizes a frame has its speed half trusted. 0 trusts all.
    erratic_above: float = 0.12
    speed_rate: float = 0.3  # the share of the last step that the speed takes on
    sure_above: float = 0.0  # under this confidence, a box moves only part of the way from where it would coast
    cover_weight: float = 0.0  # and less again by this times the share that a track in front covers
    lose_below: float = 0.03  # confidence under which a target is lost
    find_above: float = 0.3  # and over which it is found again
    max_overlap: float = 0.65  # of two tracks with a higher IoU, the less confident is lost
    reference: bool = False  # crop, then correlate, as the paper does, and eagerly: the same scores, slower
    device: str = "auto"
    precision: str = "auto"
    runtime: str = "auto"  # of the backbone

    def __post_init__(self) -> None:
        if self.weights is None:
            raise InputError("No weights ship for this configuration. Give propagator.weights=FILE.")
        shares = (
            "scale_rate",
            "refine_centre",
            "refine_size",
            "aspect_return",
            "recent_share",
            "update_rate",
            "erratic_above",
            "speed_rate",
            "sure_above",
            "lose_below",
        )
        for name in (*shares, "find_above", "max_overlap", "scale_penalty"):
            require(0 <= getattr(self, name) <= 1, f"propagator.{name} must be from 0 to 1.")
        require(1 <= self.scale_step <= 2, "propagator.scale_step must be from 1 to 2.")
        require(self.object_pixels is None or 8 <= self.object_pixels <= 128, "object_pixels must be from 8 to 128.")
        target, self._network = choose_target(self.device, self.precision, self.runtime), load_network(self.weights)
        self._device = torch.device(target.device)
        if self._network.is_alexnet:
            self.object_pixels = None  # its field of view does not fit the small model's windows
            if select_precision(self.precision, self._device) == torch.float16:
                target = replace(target, precision="fp32")  # its unscaled products overflow
        self._extractor = Extractor(self._network, FILES.path(self.weights), target, not self.reference)
        if self._network.refiner is not None:
            self._network.refiner.to(select_precision(target.precision, self._device))
        self._network.requires_grad_(False).to(self._device)
        self._scales = self.scale_step ** torch.arange(-1.0, 2.0)
        self._call: Callable[..., Any] = on_half_the_cores() if target.runtime == "openvino" else operator.call

    def exported(self, frame_size: tuple[int, int] | None) -> Graph:
        return graph_of(load_network(self.weights or ""))

    def encode(self, frames: list[Frame]) -> list[View]:
        return [View(frame.pixels) for frame in frames]

    def join(self, first: Any, second: Any) -> Any:
        return torch.cat((first, second)) if isinstance(first, Tensor) else super().join(first, second)

    def to_array(self, column: Any) -> np.ndarray:
        return column.cpu().numpy() if isinstance(column, Tensor) else column

    def from_array(self, name: str, array: np.ndarray) -> Any:
        require(array.ndim < 4 or array.shape[3] == self._network.backbone.channels, "it is of another network.")
        return self._tensor(array) if array.dtype == np.float32 else array  # the host's columns are doubles

    def start(self, boxes: Floats, features: View) -> State:
        count = len(boxes)
        motion = {
            "speed": np.zeros((count, 2)),
            "straying": np.full(count, self.erratic_above),
            "doubt": np.zeros(count),
        }
        return self._call(self._learn, features, boxes) | motion

    def predict(self, tracks: TrackTable, elapsed: float, features: View) -> None:
        state, frame = tracks.state, np.array(features.image.shape[1::-1])
        was_found = tracks.records["confidence"] > 0
        before, old_sizes = centres(tracks.boxes), sizes(tracks.boxes).clip(min=_MIN_SIDE)
        step = state["speed"] * elapsed
        # A steady target is looked for ahead and narrowly; an erratic or a lost one more widely.
        steady = 1 / (1 + (state["straying"] / self.erratic_above) ** 2) if self.erratic_above else np.ones(len(step))
        guess = before + np.where(was_found, steady, 1)[:, None] * step
        penalty = self.centre_penalty * (1 + steady * was_found) / 2
        measured, looks = self._call(self._measure, features, state, guess, old_sizes, penalty)
        measured = measured.cpu().double().numpy()  # the frame's one copy back from the device
        seen = around(measured[:, :2], measured[:, 2:4].clip(_MIN_SIDE, np.maximum(2 * frame, old_sizes)))
        confidence = self._confidence(state, seen, measured[:, 4], measured[:, 5], was_found, frame)
        found = confidence > 0

        # What the detector missed is hidden, and following the pixels would mean following what hides it.
        belief = (confidence / max(self.sure_above, 1e-6)).clip(max=1) * ~tracks.lost
        if self.cover_weight:
            belief *= (1 - self.cover_weight * covered_share(tracks.boxes, was_found & ~tracks.lost)).clip(min=0)
        coasted = around(before + step, old_sizes)
        tracks.boxes[:] = coasted + belief[:, None] * (seen - coasted)
        tracks.records["confidence"] = confidence
        tracks.records["spread"] = np.where(found & ~tracks.lost, _SPREAD, tracks.records["spread"] + elapsed)

        state["age"] += elapsed
        strayed = np.hypot(*(centres(tracks.boxes) - before - step).T) / np.sqrt(old_sizes.prod(axis=1))
        state["straying"] += 0.1 * found * was_found * (strayed - state["straying"])
        if elapsed > 0:
            change = (centres(tracks.boxes) - before) / elapsed - state["speed"]
            state["speed"] += (self.speed_rate * confidence * was_found)[:, None] * change
            state["speed"][~found] *= np.exp(-elapsed / _COAST_SECONDS)
        if looks is not None:
            rates = self._tensor(self.update_rate * confidence * (state["doubt"] == 0)).view(-1, 1, 1, 1)
            self._call(state["recent"].lerp_, looks, rates)

    def _confidence(
        self, state: State, seen: Floats, presence: Floats, prominence: Floats, was_found: Bools, frame: Ints
    ) -> Floats:
        """From 0, which means lost, to 1. It also brings each target's doubt and usual prominence up to date."""
        # A peak's height alone says little, so it counts against what is usual for this target.
        usual = np.where(state["usual"] > 0, state["usual"], prominence)
        confidence = (presence * (prominence / usual.clip(min=1e-9)).clip(0, 1) ** 2).clip(min=1e-6)
        # Doubt is borne for a few frames, but not for long, and not at the edge, where targets leave.
        state["doubt"] = np.where(confidence < self.find_above / 2, state["doubt"] + 1, 0)
        at_edge = (seen[:, :2] <= 0).any(axis=1) | (seen[:, 2:] >= frame).any(axis=1)
        is_secure = was_found & ~at_edge & (state["doubt"] <= _DOUBT_FRAMES)
        confidence *= confidence > np.where(is_secure, self.lose_below, self.find_above)
        confidence *= areas(seen.clip(0, np.tile(frame, 2))) >= _MIN_SHOWN * np.minimum(areas(seen), frame.prod())
        confidence *= ~outdone(seen, confidence, self.max_overlap)
        state["usual"] = usual + 0.05 * (confidence > 0) * (prominence - usual)
        return confidence

    def correct(self, tracks: TrackTable, features: View) -> None:
        """A detection is a better box than any estimate, so the track starts afresh from it."""
        state, rows = tracks.state, np.flatnonzero(tracks.records["detection"] >= 0)
        if len(rows) == 0:
            return
        tracks.boxes[rows] = boxes = tracks.observed_boxes[rows]
        tracks.records["confidence"][rows] = 1.0
        # The way from the last detection to this one is a steadier speed than any single step.
        speeds = (centres(boxes) - state["anchor"][rows]) / state["age"][rows, None].clip(min=0.03)
        state["speed"][rows] += (
            _DETECTED_SPEED_SHARE * tracks.records["score"][rows, None] * (speeds - state["speed"][rows])
        )
        maps = features.maps and features.maps[torch.from_numpy(rows)]
        for name, column in self._call(self._learn, features, boxes, maps).items():
            state[name][rows] = column

    def _learn(self, view: View, boxes: Floats, maps: FeatureMaps | None = None) -> State:
        """What is kept of boxes that are known to be right."""
        middles, extents = centres(boxes), sizes(boxes).clip(min=_MIN_SIDE)
        exemplars, maps = self._exemplars(view, middles, extents, maps)
        habits = exemplars.new_zeros(len(boxes), 4)
        if self._network.refiner is not None and maps is not None:
            # What the refiner would change in a right box is its habit for this object, and is taken off later.
            habits = torch.cat(
                self._network.refine(maps, exemplars, self._tensor(middles), self._tensor(extents))[:2], 1
            )
        aspects = self._tensor(np.log(extents[:, 0] / extents[:, 1]))
        return {
            "first": exemplars,
            "recent": exemplars.clone(),
            "habit": habits,
            "aspect": aspects,
            "usual": np.zeros(len(boxes)),
            "age": np.zeros(len(boxes)),
            "anchor": middles,
        }

    def _measure(
        self, view: View, state: State, guess: Floats, extents: Floats, penalty: Floats
    ) -> tuple[Tensor, Tensor | None]:
        """All the work on the device. Returns rows of centre, size, presence and prominence, and the new looks."""
        network, centre, size = self._network, self._tensor(guess), self._tensor(extents)
        exemplars, bins = state["first"].lerp(state["recent"], self.recent_share), network.bins(size)
        scores = self._scores(view, network.filters(exemplars), guess, extents)
        peaks = find_peaks(scores, self._tensor(penalty), self.scale_penalty)
        scale = self.scale_step ** (peaks.scales[:, None] - 1.0)
        centre, size = centre + peaks.shifts * bins * scale, size * (1 + self.scale_rate * (scale - 1))
        presence, looks = torch.ones_like(peaks.prominence), None
        if network.refiner is not None and view.maps is not None:
            shift, growth, logit = network.refine(view.maps, exemplars, centre, size)
            shift, growth = shift - state["habit"][:, :2], growth - state["habit"][:, 2:]
            pull = (state["aspect"] - (size[:, 0] / size[:, 1]).log())[:, None] * self._tensor(np.array([0.5, -0.5]))
            size = size * torch.exp(self.aspect_return * pull)
            presence = logit.sigmoid()
            centre = centre + self.refine_centre * shift * size
            size = size * torch.exp(self.refine_size * growth.clamp(-0.5, 0.5))
        if self.recent_share > 0 and view.maps is not None:
            looks = network.exemplars(view.maps, centre, size).float()
        return torch.cat([centre, size, presence[:, None], peaks.prominence[:, None]], 1), looks

    def _scores(self, view: View, filters: Tensor, guess: Floats, extents: Floats) -> Tensor:
        view.maps = self._maps(view, guess, extents)
        search = correlation.search_by_cropping if self.reference else correlation.search
        centre, size = torch.from_numpy(guess).float(), torch.from_numpy(extents).float()
        return search(view.maps, filters, centre, self._network.bins(size), self._scales)

    def _exemplars(
        self, view: View, middles: Floats, extents: Floats, maps: FeatureMaps | None
    ) -> tuple[Tensor, FeatureMaps | None]:
        maps = maps or self._maps(view, middles, extents)
        return self._network.exemplars(maps, self._tensor(middles), self._tensor(extents)).float(), maps

    def _maps(self, view: View, middles: Floats, extents: Floats) -> FeatureMaps:
        frame = np.array(view.image.shape[1::-1], dtype=float)
        if self.object_pixels is not None:
            return self._extractor.extract(view, regions.plan(middles, extents, frame, self.object_pixels))
        rim = self._network.backbone.receptive_field // 2
        reach = self._network.bins(torch.from_numpy(extents)).numpy() * SEARCH / 2 * self.scale_step + rim
        whole = regions.shared_window(np.arange(len(middles)), middles, reach, 1.0, frame, rim)
        return self._extractor.extract(view, [whole])

    def _tensor(self, values: Floats) -> Tensor:
        return to_device(values.astype(np.float32), self._device)
