"""SiamMT as a Propagator: it follows every track's box through the pixels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mottrack import Frame, Propagator, TrackTable
from mottrack.arrays import Floats, Image
from mottrack.errors import InputError, require
from mottrack.geometry import areas, around, centres, sizes
from mottrack.learning.device import select_device, select_precision
from mottrack.learning.inference import optimize
from mottrack.table import State
from mottrack_siammt import correlation, regions
from mottrack_siammt.checkpoint import load_network
from mottrack_siammt.correlation import SEARCH, FeatureMaps
from mottrack_siammt.peaks import find_peaks
from mottrack_siammt.rivals import covered_share, outdone

_MIN_SIDE = 3.0  # pixels
_MIN_SHOWN = 0.25  # a box with a smaller share inside the picture is lost
_SPREAD = 0.15  # the uncertainty of a found target, in box sizes
_DOUBT_FRAMES = 4
_DETECTED_SPEED_SHARE = 0.35
_COAST_SECONDS = 2.0  # a lost target's speed fades over this long


@dataclass
class View:
    """A frame's pixels and, once `predict` has run, the features around every track."""

    image: Image
    maps: FeatureMaps | None = None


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
    reference: bool = False  # crop, then correlate, as the paper does: the same scores, more slowly
    device: str = "auto"
    precision: str = "auto"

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
        self._device, self._network = select_device(self.device), load_network(self.weights)
        dtype = select_precision(self.precision, self._device)
        if self._network.is_alexnet:
            self.object_pixels = None  # its field of view does not fit the small model's windows
            dtype = torch.float32 if dtype == torch.float16 else dtype  # its unscaled products overflow
        optimize(self._network.backbone, torch.zeros(1, 96, 96, 3, dtype=torch.uint8), self._device, dtype)
        if self._network.refiner is not None:
            self._network.refiner.to(dtype)
        self._network.requires_grad_(False).to(self._device)
        self._scales = self.scale_step ** torch.arange(-1.0, 2.0, device=self._device)

    def encode(self, frames: list[Frame]) -> list[View]:
        return [View(frame.pixels) for frame in frames]

    def join(self, first: Any, second: Any) -> Any:
        return torch.cat((first, second)) if isinstance(first, Tensor) else super().join(first, second)

    def start(self, boxes: Floats, features: View) -> State:
        count = len(boxes)
        motion = {
            "speed": np.zeros((count, 2)),
            "straying": np.full(count, self.erratic_above),
            "doubt": np.zeros(count),
        }
        return self._learn(features.image, boxes) | motion

    def predict(self, tracks: TrackTable, elapsed: float, features: View) -> None:
        state, frame = tracks.state, np.array(features.image.shape[1::-1])
        was_found = tracks.records["confidence"] > 0
        before, old_sizes = centres(tracks.boxes), sizes(tracks.boxes).clip(min=_MIN_SIDE)
        step = state["speed"] * elapsed
        # A steady target is looked for ahead and narrowly; an erratic or a lost one more widely.
        steady = 1 / (1 + (state["straying"] / self.erratic_above) ** 2) if self.erratic_above else np.ones(len(step))
        guess = before + np.where(was_found, steady, 1)[:, None] * step
        penalty = self.centre_penalty * (1 + steady * was_found) / 2
        measured, looks = self._measure(features, state, guess, old_sizes, penalty)
        seen = around(measured[:, :2], measured[:, 2:4].clip(_MIN_SIDE, np.maximum(2 * frame, old_sizes)))
        presence, prominence = measured[:, 4], measured[:, 5]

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
        found = confidence > 0

        # What the detector missed is hidden, and following the pixels would mean following what hides it.
        belief = (confidence / max(self.sure_above, 1e-6)).clip(max=1) * ~tracks.lost
        if self.cover_weight:
            belief *= (1 - self.cover_weight * covered_share(tracks.boxes, was_found & ~tracks.lost)).clip(min=0)
        coasted = around(before + step, old_sizes)
        tracks.boxes[:] = coasted + belief[:, None] * (seen - coasted)
        tracks.records["confidence"] = confidence
        tracks.records["spread"] = np.where(found & ~tracks.lost, _SPREAD, tracks.records["spread"] + elapsed)

        state["usual"] = usual + 0.05 * found * (prominence - usual)
        state["age"] += elapsed
        strayed = np.hypot(*(centres(tracks.boxes) - before - step).T) / np.sqrt(old_sizes.prod(axis=1))
        state["straying"] += 0.1 * found * was_found * (strayed - state["straying"])
        if elapsed > 0:
            change = (centres(tracks.boxes) - before) / elapsed - state["speed"]
            state["speed"] += (self.speed_rate * confidence * was_found)[:, None] * change
            state["speed"][~found] *= np.exp(-elapsed / _COAST_SECONDS)
        if looks is not None:
            state["recent"].lerp_(
                looks.float(), self._tensor(self.update_rate * confidence * (state["doubt"] == 0)).view(-1, 1, 1, 1)
            )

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
        maps = features.maps and features.maps[torch.from_numpy(rows).to(self._device)]
        for name, column in self._learn(features.image, boxes, maps).items():
            state[name][rows] = column

    def _learn(self, image: Image, boxes: Floats, maps: FeatureMaps | None = None) -> State:
        """What is kept of boxes that are known to be right."""
        middles, extents = centres(boxes), sizes(boxes).clip(min=_MIN_SIDE)
        exemplars, maps = self._exemplars(image, middles, extents, maps)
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
    ) -> tuple[Floats, Tensor | None]:
        """All the work on the device. Returns rows of centre, size, presence and prominence, and the new looks."""
        network, centre, size = self._network, self._tensor(guess), self._tensor(extents)
        exemplars, bins = state["first"].lerp(state["recent"], self.recent_share), network.bins(size)
        scores = self._scores(view, network.filters(exemplars), guess, extents)
        peaks = find_peaks(scores, self._tensor(penalty), self.scale_penalty)
        scale = self._scales[peaks.scales, None]
        centre, size = centre + peaks.shifts * bins * scale, size * (1 + self.scale_rate * (scale - 1))
        presence, looks = torch.ones_like(peaks.prominence), None
        if network.refiner is not None and view.maps is not None:
            shift, growth, logit = network.refine(view.maps, exemplars, centre, size)
            shift, growth = shift - state["habit"][:, :2], growth - state["habit"][:, 2:]
            pull = (state["aspect"] - (size[:, 0] / size[:, 1]).log())[:, None] * size.new_tensor([0.5, -0.5])
            size = size * torch.exp(self.aspect_return * pull)
            presence = logit.sigmoid()
            centre = centre + self.refine_centre * shift * size
            size = size * torch.exp(self.refine_size * growth.clamp(-0.5, 0.5))
        if self.recent_share > 0 and view.maps is not None:
            looks = network.exemplars(view.maps, centre, size)
        measured = torch.cat([centre, size, presence[:, None], peaks.prominence[:, None]], 1)
        return measured.cpu().double().numpy(), looks

    def _scores(self, view: View, filters: Tensor, guess: Floats, extents: Floats) -> Tensor:
        view.maps = self._maps(view.image, guess, extents)
        search = correlation.search_by_cropping if self.reference else correlation.search
        return search(view.maps, filters, self._tensor(guess), self._network.bins(self._tensor(extents)), self._scales)

    def _exemplars(
        self, image: Image, middles: Floats, extents: Floats, maps: FeatureMaps | None
    ) -> tuple[Tensor, FeatureMaps | None]:
        maps = maps or self._maps(image, middles, extents)
        return self._network.exemplars(maps, self._tensor(middles), self._tensor(extents)).float(), maps

    def _maps(self, image: Image, middles: Floats, extents: Floats) -> FeatureMaps:
        frame = np.array(image.shape[1::-1], dtype=float)
        if self.object_pixels is not None:
            return regions.extract(self._network, image, regions.plan(middles, extents, frame, self.object_pixels))
        rim = self._network.backbone.receptive_field // 2
        reach = self._network.bins(torch.from_numpy(extents)).numpy() * SEARCH / 2 * self.scale_step + rim
        whole = regions.shared_window(np.arange(len(middles)), middles, reach, 1.0, frame, rim)
        return regions.extract(self._network, image, [whole])

    def _tensor(self, values: Floats) -> Tensor:
        return torch.from_numpy(values.astype(np.float32)).to(self._device)
