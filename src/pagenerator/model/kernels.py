"""The fastest way to multiply matrices on the hardware at hand."""

import platform
import warnings
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

Linear = Callable[[Tensor], Tensor]

# MKL, torch's default for fp32, leaves half of an AMD processor idle; oneDNN does not.
_ONEDNN = torch.backends.mkldnn.is_available() and platform.machine() in ("x86_64", "AMD64")


def _is_packable(weight: Tensor) -> bool:
    return weight.is_cpu and weight.dtype == torch.float32 and weight.numel() > 0


def _suits_fbgemm(weight: Tensor) -> bool:
    present = hasattr(torch, "quantize_per_channel")
    return present and torch.backends.quantized.engine in ("x86", "fbgemm") and _is_packable(weight)


def in_whole_blocks(rows: Tensor) -> Tensor:
    """(rows, width) with rows of zeros added up to a multiple of 128.

    oneDNN compiles, and keeps, a kernel for each new shape. Without this, nearly every training
    step would bring several.
    """
    return functional.pad(rows, (0, 0, 0, -len(rows) % 128))


class FrozenLinear:
    """An fp32 linear layer for inference, with its weights packed once."""

    def __init__(self, weight: Tensor, bias: Tensor | None = None) -> None:
        self._packed = _ONEDNN and _is_packable(weight)
        self._weight = weight.detach().contiguous()
        self._bias = None if bias is None else bias.detach()
        if self._packed:
            self._weight = torch.ops.mkldnn._reorder_linear_weight(self._weight, 64)

    def __call__(self, inputs: Tensor) -> Tensor:
        """(..., outputs) from (..., inputs)."""
        if self._packed:
            linear = torch.ops.mkldnn._linear_pointwise.default
            return linear(inputs, self._weight, self._bias, "none", [], "")
        return functional.linear(inputs, self._weight, self._bias)


def half_linear(weight: Tensor, bias: Tensor | None = None) -> Linear:
    """A linear layer that computes in fp32 from fp16 weights, where that is faster.

    With few rows, the time goes to reading the weights.
    """
    if not _suits_fbgemm(weight):
        return FrozenLinear(weight, bias)
    packed = torch.ops.quantized.linear_prepack_fp16(weight.detach().contiguous(), bias)
    linear = torch.ops.quantized.linear_dynamic_fp16.default._op  # skips slow checks for tracing
    return lambda inputs: linear(inputs, packed)


def rough_linear(weight: Tensor, bias: Tensor) -> Linear:
    """A linear layer of (rows, inputs) in int8, where that is faster: enough to shortlist tokens.

    Each row of the weights and of the inputs has its own scale, so that a row's result does not
    depend on the rest of its batch.
    """
    if not _suits_fbgemm(weight):
        return FrozenLinear(weight, bias)
    # Weights take 7 bits: without VNNI, the sum of two 8-bit products can overflow.
    weight, bias = weight.detach(), bias.detach()
    scales = weight.abs().amax(1).clamp_(min=1e-12) / 63
    with warnings.catch_warnings(action="ignore"):  # deprecated, and `_suits_fbgemm` checks for it
        rounded = torch.quantize_per_channel(weight, scales, scales.long() * 0, 0, torch.qint8)
    packed = torch.ops.quantized.linear_prepack(rounded, None)
    linear = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32.default._op

    def rough(inputs: Tensor) -> Tensor:
        sizes = inputs.abs().amax(1, keepdim=True).add_(1e-12)
        products = linear(inputs / sizes, 1 / 127, 128, packed)
        return torch.addcmul(bias, products, sizes, out=products)

    return rough
