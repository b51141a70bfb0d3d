"""AFOS as a task for the shared training loop."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from torch import nn

from mottrack.errors import require
from mottrack.learning.datasets import DatasetReader, ImageCache, LabelledImage
from mottrack.learning.loop import TrainingTask
from mottrack.learning.surgery import depthwise_layers, early_layers
from mottrack_afos.checkpoint import FILES
from mottrack_afos.grid import grid_for
from mottrack_afos.network import AfosNetwork, Architecture
from mottrack_afos.targets import TargetSettings, assign, centerness
from mottrack_afos.training.augment import Augmentation, Scene, augment, is_upright
from mottrack_afos.training.loss import AfosLoss, LossSettings
from mottrack_afos.training.validation import validate


@dataclass
class AfosTraining(TrainingTask):
    """Trains AFOS to detect and embed people, or one other class."""

    network: Architecture = field(default_factory=Architecture)
    targets: TargetSettings = field(default_factory=TargetSettings)
    loss: LossSettings = field(default_factory=LossSettings)
    augment: Augmentation = field(default_factory=Augmentation)
    pretrained: bool = True  # start from the backbone's ImageNet weights, which timm downloads
    weights: str | None = None  # or from an AFOS checkpoint, or "shipped"; it then decides the architecture
    frozen_stride: int = 4  # the backbone's layers up to this stride keep their starting weights; 0 trains all
    frozen_depthwise: bool = True  # so do its depthwise kernels, whose gradients are slow on a CPU
    backbone_rate: float = 0.25  # a factor on the backbone's learning rate
    category: str = "person"  # in COCO files, and among a teacher's classes
    samples_per_epoch: int | None = None  # null: one pass over the images
    frame_step: int = 3  # of a MOTChallenge sequence, every n-th frame is used
    input_size: list[int] = field(default_factory=lambda: [768, 480])  # for validation
    calibrate: bool = True  # fit the scores to the validation images, so that each is its box's expected IoU
    max_image_side: int = 1088  # larger images are shrunk on loading
    cache_gb: float = 3.0  # of decoded images, per process

    def prepare(self, data: list[str], val: list[str], scratch: Path) -> int:
        require(len(self.input_size) == 2 and min(self.input_size) >= 32, "model.input_size must be [width,height].")
        require((self.samples_per_epoch or 0) >= 0, "model.samples_per_epoch can't be negative.")
        reader = DatasetReader(scratch, self.category, self.frame_step)
        self._training = reader.read(data)
        self._identities = reader.identity_count
        self._validation = reader.read(val)
        # Mosaics and occlusions favour images of standing people, up to a point: tracking is mostly of those.
        weights = np.cumsum([1 + min(is_upright(image.boxes).sum(), 3) * image.is_still for image in self._training])
        self._draw_limits = weights / weights[-1]
        self._images = ImageCache(self.max_image_side, self.cache_gb)
        return self.samples_per_epoch or len(self._training)

    def build(self, fresh: bool, compile: bool) -> nn.Module:
        if self.weights is None:
            network = AfosNetwork(self.network, pretrained=self.pretrained and fresh)
        else:
            network = FILES.load(FILES.path(self.weights))
        frozen = []
        if self.pretrained or self.weights:  # random layers are not worth keeping
            frozen = early_layers(network.backbone, self.frozen_stride)
            frozen += depthwise_layers(network.backbone) if self.frozen_depthwise else []
        return AfosLoss(network, self._identities, self.loss, frozen, compile)

    def rate_scale(self, parameter_name: str) -> float:
        return self.backbone_rate if parameter_name.startswith("network.backbone.") else 1.0

    def sample(self, index: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        def draw() -> Scene:
            return self._load(self._training[np.searchsorted(self._draw_limits, rng.random())])

        first = draw() if self.samples_per_epoch else self._load(self._training[index])
        scene = augment(first, draw, self.augment, rng)
        return {"image": scene.image, **supervision(scene, self.targets)}

    def export(self, model: nn.Module, path: Path) -> dict[str, float]:
        assert isinstance(model, AfosLoss)
        scenes = ((self._load(image), image.is_still) for image in self._validation)
        size = (self.input_size[0], self.input_size[1])
        scores = validate(model.network, scenes, size, self.calibrate) if self._validation else {}
        FILES.save(model.network, path, scores, category=self.category)
        return scores

    def _load(self, labelled: LabelledImage) -> Scene:
        image, zoom = self._images.load(labelled.path)
        return Scene(image, labelled.boxes * zoom, labelled.identities, labelled.ignored * zoom)


def supervision(scene: Scene, settings: TargetSettings) -> dict[str, np.ndarray]:
    """What the loss needs to know about every sample of a scene."""
    grid = grid_for(scene.image.shape[1], scene.image.shape[0])
    owners, centerness_map = assign(grid, scene.boxes, settings)
    positive = owners >= 0
    points, boxes = grid.points[positive], scene.boxes[owners[positive]]
    distances = np.zeros((len(owners), 4), dtype=np.float32)
    distances[positive] = np.hstack([points - boxes[:, :2], boxes[:, 2:] - points])
    identities = np.full(len(owners), -1)
    identities[positive] = scene.identities[owners[positive]]
    # Inside a labelled target the answer is known, even where an ignored region covers it too.
    unknown = centerness(grid.points, scene.ignored).any(axis=1) & (centerness_map == 0) & ~positive
    return {
        "positive": positive,
        "counted": ~unknown,
        "centerness": centerness_map.astype(np.float32),
        "distances": distances,
        "identity": identities,
        "level": grid.levels,
        "targets_per_level": settings.levels_of(scene.boxes).sum(axis=1),
    }
