"""Fused AdamW that visits only the rows of a table that a step used."""

from collections import defaultdict
from collections.abc import Mapping

import torch
from torch import Tensor

BETAS = 0.9, 0.99
EPSILON = 1e-8


class LazyAdam:
    """AdamW, with clipping. Where a gradient is sparse, other rows and their moments stay as is.

    A step therefore costs the same for any number of speakers, and for any vocabulary under the
    sampled softmax.

    Attributes:
        moments: The state to save: "first.NAME" and "second.NAME" for each parameter.
    """

    def __init__(
        self,
        parameters: Mapping[str, Tensor],
        weight_decay: float,
        clip_norm: float,
        rate_factors: Mapping[str, float] | None = None,
    ) -> None:
        """`rate_factors` multiply the rate of the parameters that they name."""
        self._parameters, self._weight_decay, self._clip_norm = parameters, weight_decay, clip_norm
        self._rate_factors = rate_factors or {}
        self.moments = {
            f"{moment}.{name}": torch.zeros_like(parameter)
            for name, parameter in parameters.items()
            for moment in ("first", "second")
        }

    @torch.no_grad()
    def step(self, number: int, rate: float) -> float:
        """Take the step with this number, counted from 1, and clear the gradients.

        Returns:
            The gradient's norm. If it is not finite, nothing has changed.
        """
        groups, gathered, squares = defaultdict(list), [], []
        for name, parameter in self._parameters.items():
            gradient, parameter.grad = parameter.grad, None
            if gradient is None:
                continue
            state = [parameter, self.moments[f"first.{name}"], self.moments[f"second.{name}"]]
            if gradient.is_sparse:
                gradient = gradient.coalesce()
                rows, gradient = gradient.indices()[0], gradient.values()
                tables, state = state, [table.index_select(0, rows) for table in state]
                gathered += [(table, rows, part) for table, part in zip(tables, state, strict=True)]
            gradient = gradient.contiguous()
            squares.append(gradient.view(-1) @ gradient.view(-1))
            kind = parameter.dim() > 1, self._rate_factors.get(name, 1.0)  # biases do not decay
            groups[kind].append((gradient, *state))

        norm = torch.stack(squares).sum().sqrt()
        if not norm.isfinite():
            return float(norm)
        count = norm.new_tensor(number)
        for (decayed, factor), group in groups.items():
            gradients, weights, firsts, seconds = zip(*group, strict=True)
            torch._fused_adamw_(
                *(weights, gradients, firsts, seconds, (), (count,) * len(group)),
                lr=rate * factor,
                beta1=BETAS[0],
                beta2=BETAS[1],
                weight_decay=self._weight_decay * decayed,
                eps=EPSILON,
                amsgrad=False,
                maximize=False,
                grad_scale=norm / self._clip_norm if norm > self._clip_norm else None,
            )
        for table, rows, part in gathered:
            table.index_copy_(0, rows, part)
        return float(norm)
