"""An LSTM over whole texts, which multiplies each distinct input by its weights only once.

A batch's tokens repeat about three times each, and the condition is the same at every step. A
library LSTM cannot know that, and spends nearly half of its arithmetic on the repeats.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional


def lstm_states(
    lstm: nn.LSTM, words: Tensor, index: Tensor, condition: Tensor, initial: Tensor | None = None
) -> Tensor:
    """The (time, batch, size) states of `lstm`, whose input is [words[index]; condition].

    Args:
        words: (distinct, word_size) embeddings.
        index: (time, batch) rows of `words`.
        condition: (batch, condition_size), where the size may be 0.
        initial: The (batch, size) first state. Default: zeros, as the first cell always is.
    """
    if words.is_cpu and not torch.is_autocast_enabled("cpu"):
        weight, state_weight, input_bias, state_bias = lstm.parameters()
        word_weight, condition_weight = weight.split([words.shape[1], condition.shape[1]], dim=1)
        word_gates = functional.linear(words, word_weight, input_bias + state_bias)
        constant_gates = condition @ condition_weight.T if condition.numel() else None
        return _Recurrence.apply(word_gates, index, constant_gates, initial, state_weight)
    # On a GPU, or in bf16, products are so cheap that fused kernels gain more.
    words = words.bfloat16() if words.is_cpu else words
    conditions = condition.to(words).expand(len(index), -1, -1)
    inputs = torch.cat([functional.embedding(index, words), conditions], dim=-1)
    first = None if initial is None else initial.to(words)[None]
    with torch.autocast("cuda", enabled=False):  # under which cuDNN may take fp16
        return lstm(inputs, None if first is None else (first, torch.zeros_like(first)))[0]


def advance(gates: Tensor, cell: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """One step: the new state, the new cell and its tanh, from (..., 4 size) summed inputs.

    tanh(x) = 2 sigmoid(2x) - 1, so one call activates all four gates, in place.
    """
    write, forget, candidate, show = gates.chunk(4, dim=-1)
    candidate.add_(candidate)
    gates.sigmoid_()
    cell = (cell * forget).addcmul_(write, candidate, value=2).sub_(write)
    squashed = cell.tanh()
    return squashed * show, cell, squashed


class _Recurrence(torch.autograd.Function):
    """The steps of an LSTM whose inputs are already multiplied by their weights."""

    @staticmethod
    def forward(
        ctx: Any,
        word_gates: Tensor,
        index: Tensor,
        constant_gates: Tensor | None,
        initial: Tensor | None,
        weight: Tensor,
    ) -> Tensor:
        gates = word_gates.new_empty(*index.shape, len(weight))
        state, cell = initial, gates.new_zeros(index.shape[1], weight.shape[1])
        states, ctx.steps = [], []
        for rows, now in zip(index, gates, strict=True):
            torch.index_select(word_gates, 0, rows, out=now)
            if constant_gates is not None:
                now += constant_gates
            if state is not None:
                now.addmm_(state, weight.T)
            last_cell = cell
            state, cell, squashed = advance(now, last_cell)
            states.append(state)
            ctx.steps.append((last_cell, squashed))
        stacked = torch.stack(states)
        ctx.save_for_backward(gates, stacked, index, initial, weight)
        ctx.words = len(word_gates)
        return stacked

    @staticmethod
    def backward(ctx: Any, state_gradients: Tensor) -> tuple[Tensor | None, ...]:
        # Each step's gates are overwritten by their gradients, which `d_` stands for below.
        gates, states, index, initial, weight = ctx.saved_tensors
        d_gates = torch.empty_like(gates[0])
        d_write, d_forget, d_candidate, d_show = d_gates.chunk(4, dim=-1)
        d_state, d_cell = state_gradients[-1], torch.zeros_like(states[0])
        d_words = gates.new_zeros(ctx.words, len(weight))
        for time in reversed(range(len(gates))):
            now, (last_cell, squashed) = gates[time], ctx.steps.pop()
            write, forget, candidate, show = now.chunk(4, dim=-1)
            d_cell.addcmul_(torch.ops.aten.tanh_backward(d_state, squashed), show)
            torch.mul(d_state, squashed, out=d_show)
            torch.mul(d_cell, last_cell, out=d_forget)
            torch.addcmul(-d_cell, d_cell, candidate, value=2, out=d_write)
            torch.mul(d_cell, write, out=d_candidate).mul_(4)
            d_cell *= forget
            torch.ops.aten.sigmoid_backward(d_gates, now, grad_input=now)
            d_words.index_add_(0, index[time], now)
            if time:
                d_state = torch.addmm(state_gradients[time - 1], now, weight)

        _, _, has_constant, has_initial, learns = ctx.needs_input_grad
        d_weight = gates[1:].flatten(0, 1).T @ states[:-1].flatten(0, 1) if learns else None
        if d_weight is not None and initial is not None:
            d_weight.addmm_(gates[0].T, initial)
        d_constant = gates.sum(0) if has_constant else None
        return d_words, None, d_constant, gates[0] @ weight if has_initial else None, d_weight
