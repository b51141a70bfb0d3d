"""Training in several processes, as torchrun starts them. A process on its own is a team of one."""

import os
from collections.abc import Callable
from datetime import timedelta
from typing import Any, TypeVar

import torch
from torch import distributed, nn
from torch.nn.parallel import DistributedDataParallel

from mottrack.errors import InputError
from mottrack.learning.device import select_device

Result = TypeVar("Result")
_PATIENCE = timedelta(hours=24)  # the others wait while the leader labels or validates


class Team:
    """This process's place among those that train together."""

    def __init__(self, device: str) -> None:
        self.device = select_device(device)
        is_launched = distributed.is_available() and distributed.is_torchelastic_launched()
        self.size, self.rank = (int(os.environ["WORLD_SIZE"]), int(os.environ["RANK"])) if is_launched else (1, 0)
        self.is_leader = self.rank == 0
        if self.size > 1:
            if self.device.type == "cuda":
                self.device = select_device(f"cuda:{os.environ['LOCAL_RANK']}")
                torch.cuda.set_device(self.device)
            distributed.init_process_group("nccl" if self.device.type == "cuda" else "gloo", timeout=_PATIENCE)

    def close(self) -> None:
        if self.size > 1:
            distributed.destroy_process_group()

    def by_leader(self, work: Callable[[], Result]) -> Result:
        """Have one process do what touches files. Every process gets its result, or its `InputError`."""
        if self.size == 1:
            return work()
        outcome: list[Any] = [None]
        try:
            outcome = [work()] if self.is_leader else outcome
        except InputError as error:
            outcome = [error]
        distributed.broadcast_object_list(outcome)
        if isinstance(outcome[0], InputError):
            raise outcome[0]
        return outcome[0]

    def synchronised(self, model: nn.Module) -> nn.Module:
        """The model, with its gradients averaged over the team."""
        return model if self.size == 1 else DistributedDataParallel(model, find_unused_parameters=True)

    def mean(self, values: dict[str, torch.Tensor]) -> dict[str, float]:
        stacked = torch.stack([value.detach().float() for value in values.values()])
        if self.size > 1:
            distributed.all_reduce(stacked)
        return dict(zip(values, (stacked / self.size).tolist(), strict=True))
