"""Which examples and tokens each step trains on: a function of the seed and the step alone."""

from collections.abc import Iterator

import numpy as np
import torch
from numpy.typing import NDArray

from pagenerator.model.noise import Noise, key
from pagenerator.model.objective import Batch
from pagenerator.model.settings import Settings
from pagenerator.model.softmax import TokenSample
from pagenerator.training.examples import QUERY, REPLY, Examples
from pagenerator.training.team import Team

Ids = NDArray[np.int64]

_BUCKETS = 24  # of reply lengths; each is cut into as many batches, by query length


def bucketed(order: Ids, lengths: Ids, size: int) -> Ids:
    """`order` rearranged so that each run of `size` examples has like reply and query lengths."""
    arranged = []
    for start in range(0, len(order), size * _BUCKETS**2):
        pool = order[start : start + size * _BUCKETS**2]
        pool = pool[lengths[pool, REPLY].argsort(kind="stable")]
        bucket = np.arange(len(pool)) // (size * int(np.ceil(np.sqrt(len(pool) / size))))
        arranged.append(pool[np.lexsort((lengths[pool, QUERY], bucket))])
    return np.concatenate(arranged)


def sample_tokens(
    targets: NDArray[np.integer], weights: NDArray[np.float64], size: int, rng: np.random.Generator
) -> tuple[Ids, NDArray[np.float64]] | None:
    """The targets and enough other tokens to make `size`, with the chance that each was included.

    The others are drawn by priority sampling (Duffield, Lund and Thorup), which gives a fixed
    number and exact chances. The result is None if a sample would save too little.
    """
    priorities = weights / (1 - rng.random(len(weights)))
    priorities[targets] = np.inf
    while np.isinf(priorities).sum() > 0.75 * size:
        size += max(1, size // 4)
    if 3 * size > 2 * len(weights):
        return None
    order = np.argpartition(-priorities, size)
    tokens, threshold = np.sort(order[:size]), priorities[order[size]]
    chances = np.minimum(1, weights[tokens] / threshold)
    return tokens, np.where(np.isinf(priorities[tokens]), 1, chances)


class Batches:
    """This process's share of each batch of `examples`."""

    def __init__(self, examples: Examples, settings: Settings, team: Team) -> None:
        self.examples, self._settings, self._team = examples, settings, team
        self.size = min(settings.batch_size, len(examples))
        self.steps_an_epoch = len(examples) // self.size
        self._rarity = (1 / np.bincount(examples.speakers).clip(min=1)).astype(np.float32)
        self._token_weights = (examples.counts + 1.0) ** 0.75
        self._epoch, self._order = -1, np.empty((0, self.size), dtype=np.int64)

    def chosen(self, step: int) -> Ids:
        """The examples of a training step, over all processes."""
        epoch, place = divmod(step, self.steps_an_epoch)
        if epoch != self._epoch:
            rng = np.random.default_rng(key(self._settings.seed, "epoch", epoch))
            order = rng.permutation(len(self.examples))[: self.steps_an_epoch * self.size]
            batches = bucketed(order, self.examples.lengths, self.size).reshape(-1, self.size)
            self._epoch, self._order = epoch, rng.permutation(batches)
        return self._order[place]

    def at(self, step: int) -> Batch:
        """The batch of a training step."""
        chosen, team = self.chosen(step), self._team
        batch = self._batch(chosen[team.rank :: team.size], step)
        if not self._settings.sampled_tokens:
            return batch
        rng = np.random.default_rng(key(self._settings.seed, "tokens", step))
        targets = self.examples.tokens(chosen, REPLY)
        sample = sample_tokens(targets, self._token_weights, self._settings.sampled_tokens, rng)
        if sample is None:
            return batch
        tokens, chances = map(self._tensor, sample)
        return batch._replace(sample=TokenSample(tokens, -chances.log().float()))

    def in_turn(self, step: int = -1) -> Iterator[Batch]:
        """Every example once over all processes, with that step's noise and the exact softmax."""
        order = bucketed(np.arange(len(self.examples)), self.examples.lengths, self.size)
        starts = range(0, len(order), self.size)
        for start in starts[self._team.rank :: self._team.size]:
            yield self._batch(order[start : start + self.size], step)

    def _batch(self, chosen: Ids, step: int) -> Batch:
        speakers = self.examples.speakers[chosen]
        return Batch(
            self.examples.padded(chosen, QUERY, self._team.device),
            self.examples.padded(chosen, REPLY, self._team.device),
            self._tensor(speakers),
            self._tensor(self._rarity[speakers]),
            Noise.of_examples(self._settings.seed, step, chosen),
        )

    def _tensor(self, array: NDArray[np.generic]) -> torch.Tensor:
        return torch.from_numpy(array).to(self._team.device)
