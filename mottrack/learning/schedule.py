"""The optimiser and its learning rate over time."""

import math
from dataclasses import dataclass, field

from mottrack.errors import require


@dataclass
class Schedule:
    """How long and how fast to train. The model decides how many samples make an epoch."""

    epochs: int = 48
    batch_size: int = 8
    optimizer: str = "adamw"  # or sgd, with momentum 0.9
    learning_rate: float = 2e-3
    weight_decay: float = 0.05
    warmup_steps: int = 300
    milestones: list[int] = field(default_factory=list)  # epochs that cut the rate tenfold; none: cosine decay
    geometric_decay: float | None = None  # or the rate falls geometrically, to this share of itself at the end
    averaging: float = 0.999  # decay of the weights' moving average; 0 keeps the last weights
    validate_every: int = 6  # epochs
    save_every: float = 60.0  # seconds between resumable states
    seed: int = 0

    def __post_init__(self) -> None:
        require(self.optimizer in ("adamw", "sgd"), "schedule.optimizer must be adamw or sgd.")
        for name in ("epochs", "batch_size", "learning_rate", "validate_every"):
            require(getattr(self, name) > 0, f"schedule.{name} must be positive.")
        for name in ("weight_decay", "warmup_steps", "seed"):
            require(getattr(self, name) >= 0, f"schedule.{name} can't be negative.")
        require(0 < (self.geometric_decay or 1) <= 1, "schedule.geometric_decay must be from 0 to 1.")
        require(0 <= self.averaging < 1, "schedule.averaging must be at least 0 and below 1.")

    def rate_factor(self, step: int, steps_per_epoch: int) -> float:
        """The share of the full learning rate at a step, counted from 0."""
        warmup = min(1.0, (step + 1) / (self.warmup_steps + 1))
        epoch = step / steps_per_epoch
        if self.geometric_decay is not None:
            return warmup * self.geometric_decay ** (epoch / self.epochs)
        if self.milestones:
            return warmup * 0.1 ** sum(epoch >= milestone for milestone in self.milestones)
        return warmup * (0.02 + 0.98 * (1 + math.cos(math.pi * epoch / self.epochs)) / 2)
