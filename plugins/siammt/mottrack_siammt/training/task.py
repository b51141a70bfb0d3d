"""SiamMT as a task for the shared training loop."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.utils.data import default_collate

from mottrack.errors import require
from mottrack.learning.datasets import DatasetReader, ImageCache
from mottrack.learning.loop import TrainingTask
from mottrack.learning.surgery import depthwise_layers, early_layers
from mottrack_siammt.checkpoint import FILES, load_network
from mottrack_siammt.network import Architecture, SiamNetwork
from mottrack_siammt.training.loss import SiamLoss
from mottrack_siammt.training.pairs import PairSampler, PairSettings

_VALIDATION_BATCH = 16


@dataclass
class SiamTraining(TrainingTask):
    """Trains SiamMT on pairs of views of any objects."""

    network: Architecture = field(default_factory=Architecture)
    pairs: PairSettings = field(default_factory=PairSettings)
    pairs_per_epoch: int = 2000
    validation_pairs: int = 512
    radius: float = 1.5  # score cells this close to the object are positive
    ranking: float = 0.5  # the weight of a softmax loss over the score map; 0 leaves Eq. 3 alone
    pretrained: bool = True  # start a timm backbone from its ImageNet weights, which timm downloads
    weights: str | None = None  # or from a SiamMT or SiamFC checkpoint, or "shipped"; it then decides the architecture
    frozen_layers: int = 0  # of AlexNet's five
    frozen_stride: int = (
        4  # a pretrained timm backbone's layers up to this stride, and its depthwise kernels, are frozen
    )
    backbone_rate: float = 0.1  # a factor on a timm backbone's learning rate
    max_image_side: int = 1280  # larger images are shrunk on loading
    cache_gb: float = 3.0  # of decoded images, per process

    def prepare(self, data: list[str], val: list[str], scratch: Path) -> int:
        require(min(self.pairs_per_epoch, self.validation_pairs) >= 1, "The numbers of pairs must be positive.")
        reader, cache = DatasetReader(scratch, category=None), ImageCache(self.max_image_side, self.cache_gb)
        self._training = PairSampler(reader.read(data), cache, self.pairs)
        self._validation = PairSampler(reader.read(val), cache, self.pairs) if val else None
        return self.pairs_per_epoch

    def build(self, fresh: bool, compile: bool) -> nn.Module:
        network = load_network(self.weights) if self.weights else SiamNetwork(self.network, self.pretrained and fresh)
        stages, frozen = network.backbone.stages, []
        if network.is_alexnet:
            require(self.weights or not self.frozen_layers, "Frozen layers need model.weights=FILE to start from.")
            frozen = list(stages[: self.frozen_layers])
        elif self.pretrained or self.weights:
            frozen = early_layers(stages, self.frozen_stride) + depthwise_layers(stages)
        if compile:
            network.backbone.compile(dynamic=False)
        return SiamLoss(network, self.radius, self.ranking, frozen)

    def rate_scale(self, parameter_name: str) -> float:
        return self.backbone_rate if parameter_name.startswith("network.backbone.stages.") else 1.0

    def sample(self, index: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        return self._training.draw(rng)

    def export(self, model: nn.Module, path: Path) -> dict[str, float]:
        assert isinstance(model, SiamLoss)
        scores = {}
        if self._validation:
            rng, results = np.random.default_rng(0), []
            for _ in range(0, self.validation_pairs, _VALIDATION_BATCH):
                batch = default_collate([self._validation.draw(rng) for _ in range(_VALIDATION_BATCH)])
                with torch.no_grad():
                    results.append(model({key: value.to(model.network.bias.device) for key, value in batch.items()}))
            scores = {f"val_{name}": float(np.mean([float(r[name]) for r in results])) for name in ("loss", "found")}
        FILES.save(model.network, path, scores)
        return scores
