"""The output layer and its loss, which are most of training's arithmetic."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from pagenerator.model.kernels import in_whole_blocks

_CHUNK = 2**25  # logits held at once


class TokenSample(NamedTuple):
    """The part of the vocabulary that stands in for all of it during one step.

    Attributes:
        tokens: (size,) in rising order. It holds every target of the step.
        log_weights: (size,), minus the log of each token's chance to be included, which makes the
            softmax's denominator an unbiased estimate of the exact one.
    """

    tokens: Tensor
    log_weights: Tensor


class OutputLayer(NamedTuple):
    """logits = features @ weight.T + bias, where `tables` are the weight's blocks of columns."""

    tables: tuple[Tensor, ...]
    bias: Tensor

    def weight(self, tokens: Tensor | None = None) -> Tensor:
        """The rows of `tokens`, with sparse gradients, or else the whole weight."""
        blocks = [
            table if tokens is None else functional.embedding(tokens, table, sparse=True)
            for table in self.tables
        ]
        return blocks[0] if len(blocks) == 1 else torch.cat(blocks, dim=1)

    def loss(
        self,
        features: Tensor,
        targets: Tensor,
        sample: TokenSample | None = None,
        rows: Tensor | None = None,
    ) -> Tensor:
        """The summed negative log-probability of `targets`.

        Args:
            features: (rows, width).
            targets: (targets,) tokens.
            sample: Normalise over these tokens only.
            rows: (targets,) in rising order, the row that predicts each. Default: one row each.
        """
        if sample is None:
            weight, bias = self.weight(), self.bias
        else:
            weight = self.weight(sample.tokens)
            bias = self.bias.index_select(0, sample.tokens) + sample.log_weights
            targets = torch.searchsorted(sample.tokens, targets)
        if rows is None:
            features = in_whole_blocks(features)
        return _SoftmaxLoss.apply(features, weight.to(features), bias, targets, rows)


class _SoftmaxLoss(torch.autograd.Function):
    """Projection, softmax and their gradients in one pass, in one buffer of bounded size.

    The loss is a sum, so its gradients are known up to a factor before `backward` is called. Taking
    them at once means that the logits are never stored, copied or visited again.
    """

    @staticmethod
    def forward(
        ctx: Any,
        features: Tensor,
        weight: Tensor,
        bias: Tensor,
        targets: Tensor,
        rows: Tensor | None,
    ) -> Tensor:
        wanted, learns_weight, learns_bias = ctx.needs_input_grad[:3]
        counts = None if rows is None else rows.bincount(minlength=len(features))
        if rows is None:
            rows = torch.arange(len(targets), device=features.device)
        size = max(1, _CHUNK // len(weight) // 128) * 128
        loss = torch.zeros((), device=features.device)
        feature_gradients, weight_gradient = [], None
        bias_gradient = torch.zeros_like(bias) if learns_bias else None
        for start in range(0, len(features), size):
            chunk = features[start : start + size]
            inside = (rows >= start) & (rows < start + size)
            places = rows[inside] - start, targets[inside]
            buffer = functional.linear(chunk, weight, bias.to(chunk))
            torch.softmax(buffer, -1, out=buffer)
            loss -= buffer[places].float().clamp_(min=1e-37).log_().sum()
            if not wanted:
                continue
            if counts is None:
                buffer[len(places[0]) :] = 0
            else:
                buffer *= counts[start : start + size, None].to(buffer)
            buffer.index_put_(places, buffer.new_tensor(-1.0), accumulate=True)
            feature_gradients.append(buffer @ weight)
            if weight_gradient is not None:
                weight_gradient.addmm_(buffer.T, chunk.to(buffer))
            elif learns_weight:
                weight_gradient = buffer.T @ chunk
            if bias_gradient is not None:
                bias_gradient += buffer.new_ones(len(chunk)) @ buffer
        if wanted:
            ctx.save_for_backward(torch.cat(feature_gradients), weight_gradient, bias_gradient)
        return loss

    @staticmethod
    def backward(ctx: Any, factor: Tensor) -> tuple[Tensor | None, ...]:
        gradients = (each if each is None else each.mul_(factor) for each in ctx.saved_tensors)
        return *gradients, None, None
