"""Per-example statistics, and the bootstrap that turns them into intervals and paired tests."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

RESAMPLES = 2000
SIGNIFICANT = 0.01


class Statistics(NamedTuple):
    """A metric before it is added up.

    Attributes:
        rows: (examples, columns) counts that can be summed over examples.
        formula: Gives the score from the sums, one argument a column.
    """

    rows: Floats
    formula: Callable[..., Floats]

    @property
    def value(self) -> float:
        """The score over all examples."""
        return float(self.formula(*self.rows.sum(axis=0)))


def columns(*values: ArrayLike) -> Floats:
    """(examples, columns) from each column's values; a single number fills its column."""
    return np.stack(np.broadcast_arrays(*values), axis=1).astype(np.float64)


def share(part: NDArray[np.number], whole: NDArray[np.number]) -> Floats:
    """part / whole, where a share of nothing is 0."""
    return np.divide(part, np.where(whole > 0, whole, np.inf), dtype=np.float64)


def mean(values: ArrayLike, weights: ArrayLike = 1) -> Statistics:
    """The weighted mean of one value an example."""
    return Statistics(columns(np.multiply(values, weights), weights), share)


@dataclass(frozen=True, eq=False)
class Estimate:
    """A score, what it came to in each resample, and how many conversations it rests on."""

    value: float
    resampled: Floats
    conversations: int

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% percentile interval."""
        low, high = np.percentile(self.resampled, [2.5, 97.5])
        return min(float(low), self.value), max(float(high), self.value)


class Bootstrap:
    """One fixed set of resamples of the conversations, so that all its estimates are paired."""

    def __init__(self, conversations: int, seed: int = 0) -> None:
        random = np.random.default_rng(seed)
        self._counts = np.empty((RESAMPLES, conversations), np.uint8)
        for counts in self._counts:
            drawn = random.integers(conversations, size=conversations)
            counts[:] = np.bincount(drawn, minlength=conversations)

    def estimate(self, statistics: Statistics, conversations: ArrayLike) -> Estimate:
        """Resample `statistics`, given the number of the conversation that each row is from."""
        # A resample of nothing but empty rows says nothing, and must not count as a score of 0.
        rows = columns(statistics.rows.any(axis=1), *statistics.rows.T)
        totals = np.zeros((self._counts.shape[1], rows.shape[1]))
        np.add.at(totals, np.asarray(conversations), rows)
        drawn, *sums = np.concatenate([part @ totals for part in np.split(self._counts, 20)]).T
        value = statistics.value
        resampled = np.where(drawn > 0, statistics.formula(*sums), value)
        return Estimate(value, resampled, len(np.unique(conversations)))


def average(estimates: Sequence[Estimate]) -> Estimate:
    """The mean of paired estimates, such as one model's over its training seeds."""
    return Estimate(
        float(np.mean([estimate.value for estimate in estimates])),
        np.mean([estimate.resampled for estimate in estimates], axis=0),
        min(estimate.conversations for estimate in estimates),
    )


def p_value(first: Estimate, second: Estimate) -> float:
    """The two-sided paired bootstrap test that two scores differ."""
    difference = first.value - second.value
    if np.isclose(first.value, second.value, rtol=1e-6, atol=1e-12):  # Rounding, not a difference.
        return 1.0
    extreme = np.abs(first.resampled - second.resampled - difference) >= abs(difference)
    # A few conversations can all lean one way by luck, which no resample of them will reveal.
    luck = 2.0 ** (1 - min(first.conversations, second.conversations))
    return max(float(extreme.sum() + 1) / (len(extreme) + 1), luck)
