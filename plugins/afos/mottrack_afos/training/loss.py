"""The multi-task loss (Eq. 3 to 6)."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from mottrack.errors import require
from mottrack.learning.checkpoint import Tensors
from mottrack.learning.device import to_device
from mottrack.learning.loop import PartlyFrozen
from mottrack_afos.grid import STRIDES, grid_for
from mottrack_afos.network import AfosNetwork, Predictions, patches_at

TASKS = ("classification", "regression", "embedding")


@dataclass
class LossSettings:
    """The defaults are the shipped model's."""

    gamma: float = 2.0
    beta: float = 1.0  # 0 turns the re-weighting of Eq. 4 off
    quality: bool = True  # a positive sample aims at its box's IoU, not at 1
    embedding_share: float = 0.3  # a factor on the embedding terms of Eq. 6

    def __post_init__(self) -> None:
        require(min(self.gamma, self.beta, self.embedding_share) >= 0, "The loss settings can't be negative.")


def focal_loss(logits: Tensor, goals: Tensor, positive: Tensor, centerness: Tensor, settings: LossSettings) -> Tensor:
    """Each sample's term of Eq. 3 and 4. With goals between 0 and 1 it is the quality focal loss."""
    alpha = torch.where(positive, 1.0, (1 - centerness) ** settings.beta)
    entropy = functional.binary_cross_entropy_with_logits(logits, goals, reduction="none")
    return alpha * (goals - logits.sigmoid()).abs() ** settings.gamma * entropy


def distance_iou(predicted: Tensor, wanted: Tensor) -> Tensor:
    """IoU of boxes given as distances (left, top, right, bottom) from a shared point."""

    def area(distances: Tensor) -> Tensor:
        return (distances[:, :2] + distances[:, 2:]).clamp(min=0).prod(1)

    shared = area(torch.minimum(predicted, wanted))
    return shared / (area(predicted) + area(wanted) - shared)


def balance(losses: Tensor, loss_weights: Tensor) -> Tensor:
    """Each term of Eq. 6."""
    return losses * torch.exp(-loss_weights) + loss_weights


class AfosLoss(PartlyFrozen):
    """The network with what only training needs: the identity classifier and the learned loss weights."""

    def __init__(
        self, network: AfosNetwork, identities: int, settings: LossSettings, frozen: list[nn.Module], compile: bool
    ) -> None:
        super().__init__(frozen)
        self.network, self._settings = network, settings
        self._predict = torch.compile(network.forward, dynamic=False) if compile else network.forward
        self.classifier = nn.Linear(network.architecture.embedding_size, max(identities, 1), bias=False)
        # Unit embeddings need a temperature before the softmax; this one grows with the number of classes.
        self._logit_scale = math.sqrt(2) * math.log(max(identities - 1, 8))
        self.loss_weights = nn.Parameter(torch.zeros(len(STRIDES), len(TASKS)))

    def forward(self, batch: Tensors) -> Tensors:
        losses, present = self.task_losses(self._predict(batch["image"]), batch)
        shares = losses.new_tensor([1, 1, self._settings.embedding_share])
        # A term without samples is left out, or its weight would sink without limit.
        total = (balance(losses, self.loss_weights) * present * shares).sum()
        means = losses.detach().sum(0) / present.sum(0).clamp(min=1)
        return {"loss": total, **dict(zip(TASKS, means, strict=True))}

    def task_losses(self, predictions: Predictions, batch: Tensors) -> tuple[Tensor, Tensor]:
        """Levels x tasks: the losses, and which of them had any sample."""
        positive = batch["positive"]
        images, samples = positive.nonzero(as_tuple=True)
        ious = distance_iou(predictions.distances[images, samples], batch["distances"][images, samples])
        goals = positive.float()
        if self._settings.quality:
            goals[images, samples] = ious.detach()
        focal = focal_loss(predictions.logits, goals, positive, batch["centerness"], self._settings) * batch["counted"]

        identities = batch["identity"][images, samples]
        named = identities >= 0  # the others take part in the detection losses only
        height, width = batch["image"].shape[1:3]
        neighbours, levels = to_device(grid_for(width, height).neighbours, samples.device), batch["level"][0]
        patches = patches_at(predictions.appearance, images[named], neighbours[samples[named]])
        embeddings = self.network.embed(patches, levels[samples[named]])
        logits = self.classifier(embeddings * self._logit_scale).float()
        entropy = functional.cross_entropy(logits, identities[named], reduction="none")

        terms = (
            (focal.sum(0), levels),
            (-ious.clamp(min=1e-6).log(), levels[samples]),
            (entropy, levels[samples[named]]),
        )
        sums = torch.stack([focal.new_zeros(len(STRIDES)).index_add(0, level, values) for values, level in terms], 1)
        counts = torch.stack([level.bincount(minlength=len(STRIDES)) for _, level in terms], 1)
        present = counts > 0
        counts[:, 0] = batch["targets_per_level"].sum(0)  # the K of Eq. 3
        return sums / counts.clamp(min=1), present
