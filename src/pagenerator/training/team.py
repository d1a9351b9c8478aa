"""The processes that train one model together, as `torchrun` starts them; usually just one."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import Tensor, distributed

from pagenerator.model.devices import choose_device


@dataclass(frozen=True)
class Team:
    """This process's place among those that train. Alone, every exchange does nothing."""

    device: torch.device
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        """Whether this is the one process that writes and reports."""
        return self.rank == 0

    def total(self, *values: float) -> list[float]:
        """The sum of each value over all processes."""
        if self.size == 1:
            return list(values)
        totals = torch.tensor(values, dtype=torch.float64, device=self.device)
        distributed.all_reduce(totals)
        return totals.tolist()

    def sum_gradients(self, parameters: Iterable[Tensor]) -> None:
        """Give each parameter the sum of all processes' gradients. A sparse one stays sparse."""
        if self.size == 1:
            return
        parts = []
        for parameter in parameters:
            if parameter.grad is not None and parameter.grad.is_sparse:
                parameter.grad = self._on_common_rows(parameter.grad)
                parts.append(parameter.grad.values())
            elif parameter.grad is not None:
                parts.append(parameter.grad)
        totals = torch.cat([part.flatten() for part in parts])
        distributed.all_reduce(totals)
        for part, total in zip(parts, totals.split([part.numel() for part in parts]), strict=True):
            part.copy_(total.view_as(part))

    def _on_common_rows(self, gradient: Tensor) -> Tensor:
        """`gradient` with a row for each row that any process has, since NCCL sums only dense."""
        own = gradient._indices()[0]
        touched = torch.zeros(len(gradient), dtype=torch.uint8, device=self.device)
        distributed.all_reduce(touched.index_fill_(0, own, 1), distributed.ReduceOp.MAX)
        rows = touched.nonzero()[:, 0]
        values = gradient._values().new_zeros(len(rows), gradient.shape[1])
        values.index_add_(0, torch.searchsorted(rows, own), gradient._values())
        return torch.sparse_coo_tensor(
            rows[None], values, gradient.shape, is_coalesced=True, check_invariants=False
        )


@contextmanager
def join_team(device_name: str) -> Iterator[Team]:
    """Join the processes that a launcher started, if one did."""
    device = choose_device(device_name)
    if int(os.environ.get("WORLD_SIZE", "1")) == 1:
        yield Team(device)
        return
    if device.type == "cuda":
        device = choose_device(f"cuda:{os.environ['LOCAL_RANK']}")
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield Team(device, distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()
