"""Choosing where, and in what precision, to compute."""

import torch

from pagenerator.errors import InputError


def choose_device(name: str) -> torch.device:
    """The device called `name`; "auto" is a GPU when there is one."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    kind, _, index = name.partition(":")
    present = kind == "cuda" and (index or "0") in map(str, range(torch.cuda.device_count()))
    if name != "cpu" and not present:
        raise InputError(f"There is no device {name!r} here. Use the device 'cpu' or 'auto'.")
    return torch.device(name)


def uses_bf16(precision: str, device: torch.device) -> bool:
    """Whether training multiplies in bf16. "auto" never takes an emulation, which is slower."""
    if precision != "auto":
        return precision == "bf16"
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported() and torch.ops.mkldnn._is_mkldnn_bf16_supported()
