"""Attribution: can a classifier of real replies tell whose voice a reply is in?"""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pagenerator.corpus import Corpus
from pagenerator.evaluation.examples import Examples, Split
from pagenerator.metrics.classifier import Features, SpeakerClassifier, character_ngrams, credit
from pagenerator.metrics.names import personal_names
from pagenerator.metrics.statistics import Floats, Statistics, mean, share
from pagenerator.metrics.words import Integers, encode_words, words

Evidence = Literal["words", "chars", "nameless"]

_LINEUPS_A_REAL_REPLY = 8
_BANDS = 4


class SpeakerAttribution(NamedTuple):
    """How well one speaker is recognised.

    Attributes:
        value: The share of their replies that are given to them.
        mistaken: The share of their rivals' replies that are given to them too. A speaker whom
            the classifier merely favours has a `value` no higher than this.
        replies: How many replies `value` rests on.
    """

    value: float
    mistaken: float
    replies: int


class Attribution(NamedTuple):
    """The attribution of some replies. `positions` has each statistics row's held-out pair."""

    statistics: Statistics
    positions: Integers
    speakers: dict[str, SpeakerAttribution]

    @property
    def value(self) -> float:
        """The share of the replies that are given to the right speaker."""
        return self.statistics.value


class AttributionTask:
    """A trained classifier and fixed prompts, against which replies can be scored many times.

    Attributes:
        prompts: What to answer: for each query, one prompt for each speaker of its group.
        chance: What any speaker-blind system scores.
    """

    def __init__(self, examples: Examples, evidence: Evidence = "words") -> None:
        examples.require_eligible(2)
        self._examples = examples
        self._numbers = {speaker: number for number, speaker in enumerate(examples.eligible)}
        training = [pair for pair in examples.training if pair.speaker in self._numbers]
        self._classifier = SpeakerClassifier(
            [pair.reply for pair in training],
            [self._numbers[pair.speaker] for pair in training],
            _features(evidence, examples),
        )
        self.chance = 1 / examples.group_size
        self.prompts = [prompt for group in examples.groups for prompt in group]
        groups = np.array([[self._numbers[str(p.speaker)] for p in g] for g in examples.groups])
        turns = [np.roll(groups, -place, axis=1) for place in range(examples.group_size)]
        self._lineups = np.stack(turns, axis=1).reshape(len(self.prompts), 1, -1)

    def score(self, replies: Sequence[str]) -> Attribution:
        """The attribution of one reply for each of `prompts`."""
        if len(replies) != len(self.prompts):
            raise ValueError(f"Expected {len(self.prompts)} replies, and got {len(replies)}.")
        positions = np.repeat(self._examples.sample, self._examples.group_size)
        return self._attribute(replies, self._lineups, positions, 1)

    @cached_property
    def real(self) -> Attribution | None:
        """The yardstick: the attribution of all real held-out replies, if there are any."""
        return self.score_real(_LINEUPS_A_REAL_REPLY)

    def score_real(self, draws: int) -> Attribution | None:
        """The same, with each reply set against this many draws of rivals."""
        examples = self._examples
        if not examples.real_replies:
            return None
        positions = np.concatenate(list(examples.real_replies.values()))
        speakers = np.array([self._numbers[examples.held_out[i].speaker] for i in positions])
        weights = _real_weights(speakers, len(self._numbers))

        lineups = np.empty((len(speakers), draws, examples.group_size), np.int64)
        lineups[..., 0] = speakers[:, None]
        random = examples.random("rivals")
        for lineup in lineups.reshape(-1, examples.group_size):
            steps = 1 + random.choice(len(self._numbers) - 1, len(lineup) - 1, replace=False)
            lineup[1:] = (lineup[0] + steps) % len(self._numbers)
        replies = [examples.held_out[i].reply for i in positions]
        return self._attribute(replies, lineups, positions, weights)

    def _attribute(
        self, replies: Sequence[str], lineups: Integers, positions: Integers, weights: ArrayLike
    ) -> Attribution:
        """`lineups` is (replies, draws, k), with each reply's own speaker in the first place."""
        scores = self._classifier.scores(replies, lineups.reshape(len(replies), -1))
        credits = credit(scores.reshape(-1, lineups.shape[2])).reshape(lineups.shape)
        right = credits[..., 0].mean(axis=1)
        values, counts = self._by_speaker(lineups[:, 0, 0], right, 1)
        rival_weights = np.reshape(weights, (-1, 1, 1))
        mistaken, _ = self._by_speaker(lineups[..., 1:], credits[..., 1:], rival_weights)
        speakers = {
            speaker: SpeakerAttribution(float(values[n]), float(mistaken[n]), int(counts[n]))
            for speaker, n in self._numbers.items()
            if counts[n]
        }
        return Attribution(mean(right, weights), positions, speakers)

    def _by_speaker(
        self, speakers: Integers, credits: Floats, weights: ArrayLike
    ) -> tuple[Floats, Floats]:
        """Each speaker's mean credit, and total weight."""
        sums, totals = np.zeros((2, len(self._numbers)))
        np.add.at(sums, speakers, credits * np.asarray(weights))
        np.add.at(totals, speakers, np.asarray(weights))
        return share(sums, totals), totals


def attribution_task(
    corpus: Corpus, split: Split = "valid", limit: int | None = None, speakers: int | None = None
) -> AttributionTask | None:
    """The task on at most `limit` queries, or None with too few speakers or no held-out pairs.

    `speakers`, at least a group of them, keeps only those who say most.
    """
    if not any(pair.split == split for pair in corpus.pairs):
        return None
    examples = Examples(corpus, split, limit)
    examples.eligible = examples.eligible[:speakers]
    return AttributionTask(examples) if examples.groups else None


def _real_weights(speakers: Integers, eligible: int) -> Floats:
    """Weights for real replies, so that speakers count as they do in groups: uniformly.

    A speaker's replies share one weight. Those with no held-out reply are mostly the ones who say
    least, and are hardest to recognise, so dropping them would flatter the yardstick. Their weight
    goes to the others in their band of training replies, which is the order of `speakers`' numbers.
    """
    present, which, counts = np.unique(speakers, return_inverse=True, return_counts=True)
    band = np.arange(len(present)) * _BANDS // len(present)
    nearest = ((present[1:] + present[:-1]) / 2).searchsorted(np.arange(eligible))
    return (np.bincount(band[nearest])[band] / np.bincount(band)[band] / counts)[which]


def _features(evidence: Evidence, examples: Examples) -> Features:
    if evidence == "words":
        return words
    if evidence == "chars":
        return character_ngrams
    replies = [pair.reply for pair in examples.training]
    vocabulary, _ = encode_words(replies)
    speaker_names = [speaker.name for speaker in examples.corpus.speakers]
    names = personal_names(replies, speaker_names, list(vocabulary))
    return lambda chunk: [word for word in words(chunk) if word not in names]
