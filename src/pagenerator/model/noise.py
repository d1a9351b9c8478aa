"""Random numbers that are a function of a key for each row.

No generator holds state, so a row's noise does not depend on its batch, its process, or on whether
the run was resumed.
"""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def key(*parts: object) -> int:
    """A 64-bit hash of numbers and strings that is the same in every process."""
    return int.from_bytes(hashlib.blake2b(ascii(parts).encode(), digest_size=8).digest())


def _mix(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """SplitMix64's output function."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@dataclass(frozen=True)
class Noise:
    """A source of noise for each row. Draws for different purposes are independent.

    Attributes:
        origin: What the rows' keys were derived from, along with their numbers.
    """

    keys: NDArray[np.uint64]
    origin: int = 0

    @classmethod
    def of(cls, keys: Iterable[int]) -> Self:
        """One row for each key."""
        return cls(np.fromiter(keys, dtype=np.uint64))

    @classmethod
    def of_examples(cls, seed: int, step: int, examples: NDArray[np.int64]) -> Self:
        """One row for each example of a training step."""
        return cls.numbered(key(seed, step), examples)

    @classmethod
    def numbered(cls, origin: int, numbers: NDArray[np.int64]) -> Self:
        """One row for each number."""
        return cls(_mix(numbers.astype(np.uint64) * _GOLDEN + np.uint64(origin)), origin)

    def uniform(self, purpose: str, size: int) -> NDArray[np.float32]:
        """(rows, size) draws, strictly between 0 and 1."""
        starts = _mix(self.keys ^ np.uint64(key(purpose)))
        bits = _mix(starts[:, None] + np.arange(size, dtype=np.uint64) * _GOLDEN)
        return ((bits >> np.uint64(41)).astype(np.float32) + np.float32(0.5)) * np.float32(2**-23)

    def normal(self, purpose: str, size: int) -> Tensor:
        """(rows, size) standard normal draws."""
        return torch.special.ndtri(torch.from_numpy(self.uniform(purpose, size)))


@dataclass(frozen=True)
class Dropout:
    """Dropout with one mask for each example, shared by its time steps (Gal and Ghahramani)."""

    rate: float = 0.0
    noise: Noise | None = None

    def __call__(self, purpose: str, values: Tensor) -> Tensor:
        """`values`, of shape (..., rows, width), with a share of each row's units zeroed."""
        if self.noise is None or self.rate == 0:
            return values
        kept = torch.from_numpy(self.noise.uniform(purpose, values.shape[-1]) >= self.rate)
        return values * (kept / (1 - self.rate)).to(values)

    def of_tokens(self, tokens: Tensor) -> "Dropout":
        """Dropout with one mask for each of these tokens, wherever in the step they stand."""
        if self.noise is None or self.rate == 0:
            return self
        return Dropout(self.rate, Noise.numbered(self.noise.origin, tokens.cpu().numpy()))


NO_DROPOUT = Dropout()
