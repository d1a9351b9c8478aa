"""The fastest way to multiply matrices on the hardware at hand."""

import platform

import torch
from torch import Tensor
from torch.nn import functional

# MKL, torch's default for fp32, leaves half of an AMD processor idle; oneDNN does not.
_ONEDNN = torch.backends.mkldnn.is_available() and platform.machine() in ("x86_64", "AMD64")


def _suits_onednn(weight: Tensor) -> bool:
    return _ONEDNN and weight.is_cpu and weight.dtype == torch.float32 and weight.numel() > 0


def in_whole_blocks(rows: Tensor) -> Tensor:
    """(rows, width) with rows of zeros added up to a multiple of 128.

    oneDNN compiles, and keeps, a kernel for each new shape. Without this, nearly every training
    step would bring several.
    """
    return functional.pad(rows, (0, 0, 0, -len(rows) % 128))


class FrozenLinear:
    """An fp32 linear layer for inference, perhaps under a tanh, with its weights packed once."""

    def __init__(self, weight: Tensor, bias: Tensor | None = None, tanh: bool = False) -> None:
        self._packed, self._tanh = _suits_onednn(weight), tanh
        self._weight = weight.detach().contiguous()
        self._bias = None if bias is None else bias.detach()
        if self._packed:
            self._weight = torch.ops.mkldnn._reorder_linear_weight(self._weight, 64)

    def __call__(self, inputs: Tensor) -> Tensor:
        """(..., outputs) from (..., inputs)."""
        if self._packed:
            linear = torch.ops.mkldnn._linear_pointwise.default
            return linear(
                inputs, self._weight, self._bias, "tanh" if self._tanh else "none", [], ""
            )
        outputs = functional.linear(inputs, self._weight, self._bias)
        return outputs.tanh_() if self._tanh else outputs


class RoughLinear:
    """A linear layer in int8 where that is faster: good enough to shortlist tokens.

    Each row of the weights and of the inputs has its own scale, so that a row's result does not
    depend on the rest of its batch.
    """

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        weight, self._bias = weight.detach(), bias.detach()
        self._exact = None if _suits_onednn(weight) else FrozenLinear(weight, bias)
        if self._exact is None:
            # Weights take 7 bits: without VNNI, the sum of two 8-bit products can overflow.
            self._scales = weight.abs().amax(1).clamp_(min=1e-12) / 63
            rounded = (weight / self._scales[:, None]).round_().to(torch.int8)
            self._weight = torch.ops.onednn.qlinear_prepack(rounded, None)
            self._zeros = torch.zeros(len(weight), dtype=torch.int64)

    def __call__(self, inputs: Tensor) -> Tensor:
        """(rows, outputs) from (rows, inputs)."""
        if self._exact is not None:
            return self._exact(inputs)
        scales = inputs.abs().amax(1, keepdim=True).add_(1e-12)
        rounded = (inputs / scales).mul_(127).add_(128.5).to(torch.uint8)
        products = torch.ops.onednn.qlinear_pointwise.default(
            *(rounded, 1 / 127, 128),
            *(self._weight, self._scales, self._zeros, None),
            *(1.0, 0, torch.float32, "none", [], ""),
        )
        return torch.addcmul(self._bias, products, scales, out=products)
