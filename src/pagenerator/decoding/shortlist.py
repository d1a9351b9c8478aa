"""Finding the likeliest next tokens without computing or sorting all logits exactly."""

import math
from functools import cached_property

import torch
from torch import Tensor
from torch.nn import functional

from pagenerator.model.kernels import FrozenLinear, Linear, rough_linear
from pagenerator.model.softmax import OutputLayer

COMMON_TOKENS = 8192
"""BPE numbers tokens by falling frequency, so the commonest are the first rows of the layer."""

_GROUP = 16
_FEW_LOGITS = 8192  # one call over these costs less than the several that groups take


class FrozenOutput:
    """A trained output layer, prepared for replying and scoring."""

    def __init__(self, layer: OutputLayer) -> None:
        self._weight, self._bias = layer.weight().detach(), layer.bias.detach()
        self._rough: dict[int, Linear] = {}

    def rough(self, features: Tensor, rare_tokens: bool) -> Tensor:
        """The logits of the common tokens, or of all, to about two decimal places."""
        size = len(self._bias) if rare_tokens else min(len(self._bias), COMMON_TOKENS)
        if size not in self._rough:
            self._rough[size] = rough_linear(self._weight[:size], self._bias[:size])
        return self._rough[size](features)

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
    groups = -(-size // _GROUP)
    if groups < 4 * count or rows * size <= _FEW_LOGITS:
        return logits.topk(min(count, size), sorted=False)
    if size % _GROUP:
        logits = functional.pad(logits, (0, -size % _GROUP), value=-math.inf)
    maxima = logits.view(rows, _GROUP, groups).amax(1)
    best_groups = maxima.topk(count, sorted=False).indices
    offsets = torch.arange(0, groups * _GROUP, groups, device=logits.device)
    columns = (best_groups.unsqueeze(2) + offsets).view(rows, -1)
    values, places = logits.gather(1, columns).topk(count, sorted=False)
    return values, columns.gather(1, places).clamp_(max=size - 1)
