"""Sparse counts, which are looked up by bisection however they are spread over rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pagenerator.metrics.statistics import Floats
from pagenerator.metrics.words import Integers


@dataclass(frozen=True)
class Counts:
    """How often each of `keys`, which rise, occurs. Any other integer has the count 0."""

    keys: Integers
    counts: Integers

    @classmethod
    def of(cls, occurrences: Integers) -> Self:
        """The counts of the integers in an array."""
        return cls(*np.unique(occurrences, return_counts=True))

    def __getitem__(self, keys: Integers) -> Floats:
        found = np.minimum(self.keys.searchsorted(keys), len(self.keys) - 1)
        return np.where(self.keys[found] == keys, self.counts[found], 0.0)
