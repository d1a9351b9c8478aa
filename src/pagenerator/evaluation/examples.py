"""What every system is asked: the held-out pairs, and the groups of speakers for each query."""

from collections import defaultdict
from collections.abc import Container, Sequence
from functools import cached_property
from typing import Literal
from zlib import crc32

import numpy as np

from pagenerator.corpus import Corpus, Pair
from pagenerator.errors import InputError
from pagenerator.metrics.statistics import Bootstrap
from pagenerator.responder import Prompt

Split = Literal["test", "valid"]

ELIGIBLE_REPLIES = 30
GROUP_SIZE = 5
FEWEST_CONVERSATIONS = 10
_SEEDS_AN_EXAMPLE = 32


class Unmeasurable(Exception):
    """A metric cannot be computed. The message says why."""


class Examples:
    """The examples of one evaluation. The same arguments always give the same prompts.

    Attributes:
        held_out: Every pair of the split.
        sample: The positions in `held_out` that `limit` keeps.
        scored: Those of `sample` whose speaker every system knows.
        pairs: The pairs at `scored`.
        prompts: The prompts of `pairs`.
        eligible: The known speakers with enough training replies, most first.
        conversations: For each of `held_out`, the number of the unit that a bootstrap resamples.
        unit: "conversations", or "examples" where those are too few to resample.
    """

    def __init__(
        self,
        corpus: Corpus,
        split: Split = "test",
        limit: int | None = None,
        seed: int = 0,
        known: Sequence[Container[str]] = (),
    ) -> None:
        """Take at most `limit` pairs. `known` has the speakers of each system that limits them."""
        if split not in ("test", "valid"):
            raise InputError(f"--split must be test or valid, not {split!r}.")
        if limit is not None and limit < 1:
            raise InputError(f"--limit must be at least 1, not {limit}.")
        if seed < 0:
            raise InputError(f"--seed must be at least 0, not {seed}.")
        self.corpus, self.split, self.seed, self.known = corpus, split, seed, known
        self.held_out = corpus.split(split)
        self._first_seed = int(self.random("seeds").integers(2**31))
        self.sample = sorted(self.random("sample").permutation(len(self.held_out))[:limit].tolist())
        self.scored = [i for i in self.sample if all(self.held_out[i].speaker in k for k in known)]
        if not self.scored:
            raise InputError(
                f"No {split} pair has a speaker that every model knows. "
                "Give --data the chats that the models were trained on."
            )
        self.pairs = [self.held_out[i] for i in self.scored]
        self.prompts = [self.prompt(i) for i in self.scored]
        self.eligible = [
            speaker.id
            for speaker in corpus.speakers
            if speaker.replies >= ELIGIBLE_REPLIES and all(speaker.id in k for k in known)
        ]
        self.group_size = min(GROUP_SIZE, len(self.eligible))

        numbers: dict[object, int] = {}
        units = [numbers.setdefault(pair.conversation, len(numbers)) for pair in self.held_out]
        enough = len(numbers) >= FEWEST_CONVERSATIONS
        self.unit = "conversations" if enough else "examples"
        self.conversations = np.array(units) if enough else np.arange(len(units))

    def random(self, purpose: str) -> np.random.Generator:
        """A random stream for one purpose, so that no metric's draws depend on another's."""
        return np.random.default_rng([self.seed, crc32(purpose.encode())])

    def prompt(self, position: int, speaker: str | None = None, repeat: int = 0) -> Prompt:
        """The query at `position` of `held_out`, for its own speaker unless another is given.

        Each (position, repeat) has its own seed. Repeat 0 is the pair itself, 1 to 5 its group,
        6 to 9 the group's first speaker again, and 10 on the rounds of uRank.
        """
        pair = self.held_out[position]
        seed = (self._first_seed + position * _SEEDS_AN_EXAMPLE + repeat) % 2**31
        return Prompt(pair.query, pair.speaker if speaker is None else speaker, seed)

    @cached_property
    def groups(self) -> list[list[Prompt]]:
        """For each query of `sample`, different eligible speakers, drawn uniformly."""
        if self.group_size < 2:
            return []
        random = self.random("groups")
        draws = (random.choice(len(self.eligible), self.group_size, False) for _ in self.sample)
        return [
            [self.prompt(i, self.eligible[s], repeat) for repeat, s in enumerate(drawn, start=1)]
            for i, drawn in zip(self.sample, draws, strict=True)
        ]

    @cached_property
    def repeats(self) -> list[list[Prompt]]:
        """The controls of `groups`: each group's first speaker in every place, with new seeds."""
        return [
            [first, *(self.prompt(i, first.speaker, GROUP_SIZE + 1 + n) for n in range(len(rest)))]
            for i, (first, *rest) in zip(self.sample, self.groups, strict=False)
        ]

    @cached_property
    def real_replies(self) -> dict[str, list[int]]:
        """The positions in `held_out` of each eligible speaker's pairs, where they have any."""
        eligible, positions = set(self.eligible), defaultdict(list)
        for position, pair in enumerate(self.held_out):
            if pair.speaker in eligible:
                positions[pair.speaker].append(position)
        return dict(positions)

    @cached_property
    def training(self) -> list[Pair]:
        """The training pairs: all that a metric may learn from."""
        return [pair for pair in self.corpus.pairs if pair.split == "train"]

    @cached_property
    def bootstrap(self) -> Bootstrap:
        """The resamples that every score of this evaluation shares."""
        return Bootstrap(int(self.conversations.max()) + 1, self.seed)

    def require_eligible(self, count: int) -> None:
        """Raise `Unmeasurable` if fewer speakers are eligible."""
        if len(self.eligible) < count:
            raise Unmeasurable(
                f"{count} or more speakers need {ELIGIBLE_REPLIES} training replies each, "
                f"and the data has {len(self.eligible)}"
            )
