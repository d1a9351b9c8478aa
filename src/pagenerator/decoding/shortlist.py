"""Finding the likeliest next tokens without computing or sorting all logits exactly."""

from functools import cached_property

import torch
from torch import Tensor

from pagenerator.model.kernels import FrozenLinear, RoughLinear
from pagenerator.model.softmax import OutputLayer

_GROUP = 32


class FrozenOutput:
    """A trained output layer, prepared for replying and scoring."""

    def __init__(self, layer: OutputLayer) -> None:
        self._weight, self._bias = layer.weight().detach(), layer.bias.detach()

    @cached_property
    def rough(self) -> RoughLinear:
        """All logits, to about two decimal places."""
        return RoughLinear(self._weight, self._bias)

    @cached_property
    def exact(self) -> FrozenLinear:
        """All logits, in fp32."""
        return FrozenLinear(self._weight, self._bias)

    def at(self, features: Tensor, tokens: Tensor) -> Tensor:
        """The fp32 (rows, branches, count) logits of (rows, count) tokens.

        `features` is (rows, branches, width).
        """
        weights = torch.embedding(self._weight, tokens)
        return torch.baddbmm(self._bias[tokens].unsqueeze(1), features, weights.mT)


def top_tokens(logits: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The `count` largest values in each row of (rows, vocabulary), unsorted, and their columns.

    `topk` visits every value one at a time, while a maximum is vectorised. The largest values lie
    in the groups with the largest maxima, so only those groups are searched.
    """
    rows, size = logits.shape
    groups = size // _GROUP
    if groups < 4 * count:
        return logits.topk(min(count, size), sorted=False)
    whole = groups * _GROUP
    maxima = logits[:, :whole].view(rows, _GROUP, groups).amax(1)
    best_groups = maxima.topk(count, sorted=False).indices
    offsets = torch.arange(0, whole, groups, device=logits.device)
    columns = (best_groups.unsqueeze(2) + offsets).view(rows, -1)
    if whole < size:
        rest = torch.arange(whole, size, device=logits.device)
        columns = torch.cat([columns, rest.expand(rows, -1)], dim=1)
    values, places = logits.gather(1, columns).topk(count, sorted=False)
    return values, columns.gather(1, places)
