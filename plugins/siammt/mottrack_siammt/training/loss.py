"""Eq. 3 on the score map, and the small model's further losses."""

import torch
from torch import Tensor
from torch.nn import functional

from mottrack.learning.checkpoint import Tensors
from mottrack.learning.loop import PartlyFrozen
from mottrack_siammt.backbone import STRIDE, to_feature_coordinates
from mottrack_siammt.correlation import SCORES, FeatureMaps, search
from mottrack_siammt.network import SiamNetwork

_RELATIVE_WEIGHT, _RELATIVE_PRESENCE = 0.6, 0.4


def score_loss(logits: Tensor, truth: Tensor) -> Tensor:
    """Eq. 3 for each pair. As in SiamFC, a map's positive and its negative cells weigh half each."""
    entropy, truth = (
        functional.binary_cross_entropy_with_logits(logits, truth, reduction="none").flatten(1),
        truth.flatten(1),
    )
    return sum((entropy * cells).sum(1) / cells.sum(1).clamp(min=1) for cells in (truth, 1 - truth)) / 2  # type: ignore[return-value]


class SiamLoss(PartlyFrozen):
    """Maps a batch of pairs to losses, and to the measures that validation reports."""

    def __init__(self, network: SiamNetwork, radius: float, ranking: float, frozen: list[torch.nn.Module]) -> None:
        super().__init__(frozen)
        self.network, self._radius, self._ranking = network, radius, ranking

    def forward(self, batch: Tensors) -> Tensors:
        network, is_match = self.network, batch["is_match"].float()
        exemplar_maps, maps = self._maps(batch["exemplar"]), self._maps(batch["search"])
        with torch.autocast(is_match.device.type, enabled=False):
            exemplars = network.exemplars(exemplar_maps, *_centres_and_sizes(batch["exemplar_box"]))
            centres, sizes = _centres_and_sizes(batch["box"])
            start, bins = torch.full_like(centres, batch["search"].shape[1] / 2), network.bins(batch["start_size"])
            logits = search(maps, network.filters(exemplars), start, bins, bins.new_ones(1))[:, 0] + network.bias

        steps = torch.arange(SCORES, device=logits.device) - SCORES // 2
        cells = torch.stack(torch.meshgrid(steps, steps, indexing="xy"), -1).flatten(0, 1)
        distances = (cells - ((centres - start) / bins)[:, None]).norm(dim=2)  # from the object, in bins
        logits = logits.flatten(1)
        # A relative is neither right nor wrong: it need only outscore its own surroundings.
        is_relative, truth = batch["is_relative"].float(), (distances <= self._radius) * is_match[:, None]
        losses = {"score": (score_loss(logits, truth) * (1 - is_relative)).mean()}
        if self._ranking:  # the object must outscore everything else in view, and sharply so
            entropy = functional.cross_entropy(logits, torch.softmax(-2 * distances**2, 1), reduction="none")
            losses["ranking"] = self._ranking * (entropy * (is_match + _RELATIVE_WEIGHT * is_relative)).mean()
        if network.refiner is not None:
            rival = start + bins * cells[logits.detach().masked_fill(distances < 4, -torch.inf).argmax(1)]
            losses |= self._refiner_losses(maps, exemplars, (centres, sizes), rival, batch)
        hits = distances.gather(1, logits.argmax(1, keepdim=True))[:, 0] < 1.5
        found = 100 * (hits * is_match).sum() / is_match.sum().clamp(min=1)
        return {"loss": torch.stack(list(losses.values())).sum(), **losses, "found": found}

    def _maps(self, images: Tensor) -> FeatureMaps:
        count, side = images.shape[:2]
        origins = torch.zeros(count, 2, device=images.device)
        shifts = to_feature_coordinates(origins, (side, side), self.network.backbone.receptive_field)
        owners = torch.arange(count, device=images.device)
        return FeatureMaps.of([self.network(images).float()], owners, origins + 1 / STRIDE, shifts)

    def _refiner_losses(
        self, maps: FeatureMaps, exemplars: Tensor, box: tuple[Tensor, Tensor], rival: Tensor, batch: Tensors
    ) -> Tensors:
        """Four candidates a pair: three near the object, from close to loose, and the strongest false peak."""
        (centres, sizes), noise = box, batch["noise"].clamp(-2.5, 2.5)
        noise = noise * noise.new_tensor([0.4, 1.0, 1.8, 1.0])[:, None]
        guessed_sizes = sizes[:, None] * torch.exp(0.15 * noise[..., 2:])
        guessed = torch.stack([centres, centres, centres, rival], 1) + 0.1 * noise[..., :2] * sizes[:, None]
        rows = torch.arange(len(centres), device=centres.device).repeat_interleave(4)
        shifts, growths, logits = (
            output.unflatten(0, (-1, 4))
            for output in self.network.refine(
                maps[rows], exemplars[rows], guessed.flatten(0, 1), guessed_sizes.flatten(0, 1)
            )
        )
        # A negative pair's box is regressed too: that teaches edges where the exemplar no longer helps.
        wanted = torch.cat([(centres[:, None] - guessed) / guessed_sizes, (sizes[:, None] / guessed_sizes).log()], 2)
        errors = (torch.cat([shifts, growths], 2) - wanted)[:, :3].abs()
        errors = errors * torch.where(batch["is_match"], 1, _RELATIVE_WEIGHT)[:, None, None]
        is_target = (batch["is_match"] + _RELATIVE_PRESENCE * batch["is_relative"])[:, None] * logits.new_tensor(
            [1, 1, 1, 0]
        )
        presence = functional.binary_cross_entropy_with_logits(
            logits, is_target, weight=logits.new_tensor([1, 1, 1, 2])
        )
        return {"box": 12 * errors.mean(), "presence": presence}


def _centres_and_sizes(boxes: Tensor) -> tuple[Tensor, Tensor]:
    return (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]
