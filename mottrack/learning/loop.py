"""The training loop that every trainable plugin shares."""

import json
import math
import time
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset, default_collate

from mottrack.errors import InputError, require
from mottrack.io.files import write_text
from mottrack.io.tensors import TensorFormat
from mottrack.learning.checkpoint import Tensors, load_weights, read_tensors, write_tensors
from mottrack.learning.device import select_precision
from mottrack.learning.distributed import Team
from mottrack.learning.schedule import Schedule
from mottrack.learning.surgery import keep_depthwise_in_fp32

STATE_FILE = "state.safetensors"
WEIGHTS_FILE = "weights.safetensors"
_LATEST_FILE, _LOG_FILE = "latest.safetensors", "log.jsonl"
RUN_FILES = (STATE_FILE, WEIGHTS_FILE, _LATEST_FILE, _LOG_FILE)
_STATE_FORMAT = TensorFormat("mottrack-training-state", 1)
_MAX_GRADIENT_NORM = 35.0


class TrainingTask(ABC):
    """What a plugin gives the loop. Registered in the entry-point group `mottrack.model`."""

    @abstractmethod
    def prepare(self, data: list[str], val: list[str], scratch: Path) -> int:
        """Read the datasets, and return the number of samples in an epoch."""

    @abstractmethod
    def build(self, fresh: bool, compile: bool) -> nn.Module:
        """Return a module that maps a batch to named losses, `loss` among them.

        Unless `fresh`, the loop overwrites its weights, so pretrained ones need not be fetched.
        """

    @abstractmethod
    def sample(self, index: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """One augmented sample. All randomness comes from `rng`, so that a resumed run continues exactly."""

    @abstractmethod
    def export(self, model: nn.Module, path: Path) -> dict[str, float]:
        """Validate `model`, write its weights for inference to `path`, and return its scores."""

    def rate_scale(self, parameter_name: str) -> float:
        """A factor on one parameter's learning rate."""
        return 1.0


class PartlyFrozen(nn.Module):
    """A base for a task's module, whose frozen layers keep both their weights and their batch statistics."""

    def __init__(self, frozen: list[nn.Module]) -> None:
        super().__init__()
        self._frozen = [layer.requires_grad_(False) for layer in frozen]

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for layer in self._frozen:
            layer.eval()
        return self


@dataclass(frozen=True)
class Progress:
    """The state of a run after a step. `record` is set at the end of an epoch."""

    step: int
    steps: int
    record: dict[str, float] | None


class _Batches(Dataset[Tensors | InputError]):
    """This process's share of each step's batch, as a function of the seed and the step alone."""

    def __init__(self, task: TrainingTask, size: int, schedule: Schedule, team: Team) -> None:
        require(
            schedule.batch_size % team.size == 0, f"schedule.batch_size must be a multiple of {team.size} processes."
        )
        self.task, self.size, self.schedule, self.rank, self.ranks = task, size, schedule, team.rank, team.size
        self.per_epoch = math.ceil(size / schedule.batch_size)

    def __getitem__(self, step: int) -> Tensors | InputError:
        epoch, batch = divmod(step, self.per_epoch)
        order = np.random.default_rng([self.schedule.seed, 0, epoch]).permutation(self.size)
        places = np.arange(self.rank, self.schedule.batch_size, self.ranks) + batch * self.schedule.batch_size
        rng = np.random.default_rng([self.schedule.seed, 1 + self.rank, step])
        try:
            return default_collate([self.task.sample(int(index), rng) for index in order[places % self.size]])
        except InputError as error:
            return error  # raised in a worker, it would come back wrapped in a traceback


class Trainer:
    """Trains a task into a folder, continuing from the state there if there is one."""

    def __init__(
        self,
        task: TrainingTask,
        epoch_size: int,
        schedule: Schedule,
        output: Path,
        team: Team,
        precision: str = "auto",
        compile: bool = False,
    ) -> None:
        self._task, self._schedule, self._output = task, schedule, output
        self._team, self._device = team, team.device
        self._dtype = select_precision(precision, self._device)
        self._batches = _Batches(task, epoch_size, schedule, team)
        resumed = (output / STATE_FILE).exists()
        torch.manual_seed(schedule.seed)
        self._model = task.build(fresh=not resumed, compile=compile).to(self._device)
        self._average = task.build(fresh=False, compile=False).to(self._device).eval()
        self._average.load_state_dict(self._model.state_dict())
        if self._device.type == "cpu":
            keep_depthwise_in_fp32(self._model)
        self._optimizer = self._build_optimizer()
        self._scaler = torch.amp.GradScaler(self._device.type, enabled=self._dtype == torch.float16)
        self._history: list[dict[str, float]] = []
        self.step = 0
        if resumed:
            self._restore()
        self._losses_of = team.synchronised(self._model)

    def run(self, workers: int = 0) -> Iterator[Progress]:
        """Train to the end of the schedule, yielding after every step."""
        schedule, per_epoch = self._schedule, self._batches.per_epoch
        steps = schedule.epochs * per_epoch
        loader = DataLoader(
            self._batches,
            batch_size=None,
            sampler=range(self.step, steps),
            num_workers=workers,
            pin_memory=self._device.type == "cuda",
        )
        averaged, current = _distinct_tensors(self._average), _distinct_tensors(self._model)
        losses: dict[str, list[float]] = defaultdict(list)
        saved_at = time.monotonic()
        self._model.train()
        for batch in loader:
            if isinstance(batch, InputError):
                raise batch
            for name, value in self._learn_from(batch).items():
                losses[name].append(value)
            self.step += 1
            # The average follows closely at first, or it would remember the untrained weights.
            decay = min(schedule.averaging, self.step / (self.step + 10))
            torch._foreach_lerp_(averaged, current, 1 - decay)
            record = None
            if self.step % per_epoch == 0:
                record = self._team.by_leader(lambda: self._end_epoch(self.step // per_epoch, losses))
                losses.clear()
            if self._team.is_leader and (self.step == steps or time.monotonic() - saved_at >= schedule.save_every):
                self._save()
                saved_at = time.monotonic()
            yield Progress(self.step, steps, record)

    def _learn_from(self, batch: Tensors) -> dict[str, float]:
        factor = self._schedule.rate_factor(self.step, self._batches.per_epoch)
        for group in self._optimizer.param_groups:
            group["lr"] = self._schedule.learning_rate * group["scale"] * factor
        with torch.autocast(self._device.type, self._dtype, enabled=self._dtype != torch.float32):
            losses = self._losses_of({key: value.to(self._device, non_blocking=True) for key, value in batch.items()})
        values = self._team.mean(losses)
        require(math.isfinite(values["loss"]), f"Training diverged at step {self.step}. Lower schedule.learning_rate.")
        self._optimizer.zero_grad()
        self._scaler.scale(losses["loss"]).backward()
        self._scaler.unscale_(self._optimizer)
        nn.utils.clip_grad_norm_(self._model.parameters(), _MAX_GRADIENT_NORM, foreach=True)
        self._scaler.step(self._optimizer)
        self._scaler.update()
        return values

    def _end_epoch(self, epoch: int, losses: dict[str, list[float]]) -> dict[str, float]:
        record = {"epoch": epoch, **{name: float(np.mean(values)) for name, values in losses.items()}}
        if epoch % self._schedule.validate_every == 0 or epoch == self._schedule.epochs:
            # The weights' own name is kept for a finished run.
            name = WEIGHTS_FILE if epoch == self._schedule.epochs else _LATEST_FILE
            record |= self._task.export(self._average, self._output / name)
        self._history.append(record)
        write_text(self._output / _LOG_FILE, "".join(json.dumps(entry) + "\n" for entry in self._history))
        return record

    def _build_optimizer(self) -> torch.optim.Optimizer:
        members = defaultdict(list)
        for name, parameter in self._model.named_parameters():
            if parameter.requires_grad:
                decay = self._schedule.weight_decay if parameter.ndim > 1 and "loss_weights" not in name else 0.0
                members[self._task.rate_scale(name), decay].append(parameter)
        groups = [{"params": group, "scale": key[0], "weight_decay": key[1]} for key, group in members.items()]
        if self._schedule.optimizer == "sgd":
            return torch.optim.SGD(groups, momentum=0.9)
        return torch.optim.AdamW(groups, fused=True)

    def _save(self) -> None:
        tensors = {f"model/{key}": value for key, value in self._model.state_dict().items()}
        tensors |= {f"average/{key}": value for key, value in self._average.state_dict().items()}
        for index, moments in self._optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer/{index}/{key}": value for key, value in moments.items()}
        fields = {"step": self.step, "history": self._history, "scaler": self._scaler.state_dict()}
        write_tensors(_STATE_FORMAT, self._output / STATE_FILE, tensors, **fields)

    def _restore(self) -> None:
        path = self._output / STATE_FILE
        tensors, fields = read_tensors(_STATE_FORMAT, path)
        parts: dict[str, Tensors] = defaultdict(dict)
        for key, value in tensors.items():
            part, _, name = key.rpartition("/")
            parts[part][name] = value
        load_weights(self._model, parts["model"], path)
        load_weights(self._average, parts["average"], path)
        state = self._optimizer.state_dict()
        for index, parameter in enumerate(p for group in self._optimizer.param_groups for p in group["params"]):
            # Fused optimisers need each moment in its parameter's memory layout.
            state["state"][index] = {
                name: torch.empty_like(parameter).copy_(value) if value.shape == parameter.shape else value
                for name, value in parts[f"optimizer/{index}"].items()
            }
        self._optimizer.load_state_dict(state)
        if fields["scaler"]:
            self._scaler.load_state_dict(fields["scaler"])
        self.step, self._history = fields["step"], fields["history"]


def _distinct_tensors(model: nn.Module) -> list[torch.Tensor]:
    return [tensor.data for tensor in (*model.parameters(), *model.buffers()) if tensor.is_floating_point()]
