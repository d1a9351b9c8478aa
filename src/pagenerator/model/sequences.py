"""Token sequences of different lengths as one tensor."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pagenerator.model.tokenizer import END


def as_query(ids: list[int], most: int) -> list[int]:
    """The end of a query, which is what gets answered, closed by `END`."""
    return [*ids[-most:], END]


def as_reply(ids: list[int], most: int | None = None) -> list[int]:
    """A reply closed by `END`, unless it is cut: the model must not learn to stop mid-sentence."""
    return [*ids, END] if most is None or len(ids) <= most else ids[:most]


@dataclass(frozen=True)
class Padded:
    """Sequences padded on the right.

    Attributes:
        tokens: (batch, time).
        mask: (batch, time), true at real tokens.
    """

    tokens: Tensor
    mask: Tensor

    @classmethod
    def of(cls, sequences: Sequence[Sequence[int]], device: torch.device) -> Self:
        """Pad lists of ids."""
        lengths = np.fromiter(map(len, sequences), dtype=np.int64)
        return cls.from_flat(np.fromiter(chain(*sequences), dtype=np.int64), lengths, device)

    @classmethod
    def from_flat(
        cls, ids: NDArray[np.integer], lengths: NDArray[np.int64], device: torch.device
    ) -> Self:
        """Pad sequences that lie end to end in `ids`."""
        mask = np.arange(lengths.max()) < lengths[:, None]
        tokens = np.full(mask.shape, END, dtype=np.int64)
        tokens[mask] = ids
        return cls(torch.from_numpy(tokens).to(device), torch.from_numpy(mask).to(device))

    @cached_property
    def lengths(self) -> Tensor:
        """(batch,)."""
        return self.mask.sum(1)

    @cached_property
    def places(self) -> tuple[Tensor, Tensor]:
        """The row and the time step of each real token, row by row."""
        rows, steps = self.mask.nonzero().unbind(1)
        return rows, steps

    @cached_property
    def flat(self) -> Tensor:
        """The real tokens, row by row."""
        return self.tokens[self.places]
