"""Any object-detection model of Hugging Face's transformers as a Detector."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import nn
from torchvision.ops import batched_nms

from mottrack import Detections, Detector, Frame
from mottrack.errors import InputError, missing_extra, require
from mottrack.learning.checkpoint import weights_digest
from mottrack.learning.device import select_device, select_precision

_MIN_SHORT_SIDE = 480


@dataclass
class HubDetector(Detector):
    """Loads a model by its name on the hub, or from a folder. No code is ever taken from either."""

    gives_classes = True

    model: str = "facebook/detr-resnet-50"
    short_side: int | None = None  # frames are scaled to it; null: the model's own, but small frames stay small
    min_score: float = 0.3
    max_iou: float = 0.7  # of two boxes of one class that overlap by more, the weaker is dropped
    device: str = "auto"
    precision: str = "auto"

    def __post_init__(self) -> None:
        require(0 <= self.min_score <= 1 and 0 <= self.max_iou <= 1, "min_score and max_iou must be from 0 to 1.")
        require(self.short_side is None or 32 <= self.short_side <= 4096, "short_side must be from 32 to 4096.")
        self._device = select_device(self.device)
        self._dtype = select_precision(self.precision, self._device)
        self._processor, self._network = _load(self.model)
        self.revision = weights_digest(self._network)
        self._network.eval().requires_grad_(False).to(self._device, memory_format=torch.channels_last)
        _keep_heads_exact(self._network, self._device)
        self.class_names = {int(number): name for number, name in self._network.config.id2label.items()}
        self.batch_size = 4 if self._device.type == "cuda" else 1

    def detect(self, frames: list[Frame]) -> list[Detections]:
        # Padding to a common size would make a frame's boxes depend on the rest of its batch.
        if len(frames) > 1 and (self.batch_size == 1 or len({frame.pixels.shape for frame in frames}) > 1):
            return [found for frame in frames for found in self.detect([frame])]
        images = [
            torch.tensor(frame.pixels[..., ::-1].copy(), device=self._device).permute(2, 0, 1) for frame in frames
        ]
        side, own = self.short_side, self._processor.size.get("shortest_edge")
        if side is None and own and own > (enough := max(min(frames[0].pixels.shape[:2]), _MIN_SHORT_SIDE)):
            side = enough  # enlarging further costs much and shows nothing new
        options = {"size": {"shortest_edge": side, "longest_edge": 3 * side}} if side else {}
        with torch.inference_mode():
            inputs = self._processor(images=images, return_tensors="pt", input_data_format="channels_first", **options)
            with torch.autocast(self._device.type, self._dtype, enabled=self._dtype != torch.float32):
                outputs = self._network(**inputs.to(self._device))
            sizes = [frame.pixels.shape[:2] for frame in frames]
            results = self._processor.post_process_object_detection(outputs, self.min_score, sizes)
        return [self._suppress(result) for result in results]

    def _suppress(self, result: dict[str, torch.Tensor]) -> Detections:
        kept = batched_nms(result["boxes"].float(), result["scores"].float(), result["labels"], self.max_iou)
        return Detections.from_torchvision({key: values[kept] for key, values in result.items()})


def _load(name: str) -> tuple[Any, Any]:
    try:
        import transformers
    except ModuleNotFoundError:
        raise missing_extra("detector=hub", "transformers", "hub") from None
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    source = str(Path(name).expanduser()) if name.startswith("~") else name
    try:
        processor = transformers.AutoImageProcessor.from_pretrained(source, trust_remote_code=False)
        network, loading = transformers.AutoModelForObjectDetection.from_pretrained(
            source, trust_remote_code=False, dtype=torch.float32, output_loading_info=True
        )
    except (OSError, ValueError, RuntimeError) as error:
        cause = " ".join(str(error).split())[:300]
        raise InputError(f"Cannot load {name} as an object-detection model: {cause}") from None
    missing = sorted(loading["missing_keys"])
    require(not missing, f"The model {name} lacks {len(missing)} weights, such as {''.join(missing[:1])}.")
    return processor, network


def _keep_heads_exact(network: nn.Module, device: torch.device) -> None:
    """Exempt the layers that give boxes and scores from autocast: bfloat16 would round a box to several pixels."""

    def exact(forward: Any) -> Any:
        return torch.autocast(device.type, enabled=False)(lambda features: forward(features.float()))

    for name, layer in network.named_modules():
        if isinstance(layer, nn.Linear) and ("bbox" in name or "class" in name):
            layer.forward = exact(layer.forward)  # type: ignore[method-assign]
