"""The speakers' bigram language models, which uPPL scores replies under."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from pagenerator.metrics.counts import Counts
from pagenerator.metrics.statistics import Floats, share
from pagenerator.metrics.words import Encoded, Integers, Vocabulary, Words

# Chosen by the perplexity of validation replies.
DISCOUNT = 0.8
UNIGRAM_WEIGHT = 0.06
PRIOR_STRENGTH = 1000.0


class SpeakerBigrams:
    """One Kneser-Ney model of all training replies, adapted to each speaker's own.

    With v the word before w, and c_u the counts in speaker u's replies:

        start_u(w | v) = (1 - UNIGRAM_WEIGHT) * shared(w | v) + UNIGRAM_WEIGHT * c_u(w) / c_u
        P_u(w | v)     = (c_u(v, w) + PRIOR_STRENGTH * start_u(w | v)) / (c_u(v) + PRIOR_STRENGTH)

    All unseen words are one more word, rarer than any other. Only counts above zero are stored.
    """

    def __init__(self, vocabulary: Vocabulary, replies: Encoded, speakers: ArrayLike) -> None:
        """Count `replies`, each of which has the number of its speaker in `speakers`."""
        self._vocabulary = vocabulary
        self._size = size = len(vocabulary) + 2  # With the unseen word, and the end of a reply.
        speaker, before, word = self._bigrams(replies, speakers)
        self._shared = Counts.of(before * size + word)
        self._contexts = np.bincount(before, minlength=size)
        self._followers = np.bincount(self._shared.keys // size, minlength=size)
        continuations = np.bincount(self._shared.keys % size, minlength=size) + 1
        self._continuation = continuations / continuations.sum()
        self._own_bigrams = Counts.of((speaker * size + before) * size + word)
        # Each reply has one start and one end, so these are the counts as contexts too.
        self._own_words = Counts.of(speaker * size + word)
        self._own_totals = np.bincount(speaker)

    def probability(self, speaker: Integers, before: Integers, word: Integers) -> Floats:
        """P_speaker(word | before), for arrays of ids. The last id is a reply's start and end."""
        size, contexts = self._size, self._contexts[before]
        seen = share(np.maximum(self._shared[before * size + word] - DISCOUNT, 0), contexts)
        spare = np.where(contexts > 0, share(DISCOUNT * self._followers[before], contexts), 1)
        shared = seen + spare * self._continuation[word]
        unigram = self._own_words[speaker * size + word] / self._own_totals[speaker]
        start = (1 - UNIGRAM_WEIGHT) * shared + UNIGRAM_WEIGHT * unigram
        own = self._own_bigrams[(speaker * size + before) * size + word]
        own_contexts = self._own_words[speaker * size + before]
        return (own + PRIOR_STRENGTH * start) / (own_contexts + PRIOR_STRENGTH)

    def log_likelihood(self, replies: Sequence[Words], speakers: ArrayLike) -> Floats:
        """Each reply's log-probability under its speaker's model, end included."""
        encoded = self._vocabulary.encode(replies)
        logs = np.log(self.probability(*self._bigrams(encoded, speakers)))
        sizes = encoded.lengths + 1
        return np.add.reduceat(logs, sizes.cumsum() - sizes)

    def _bigrams(self, texts: Encoded, speakers: ArrayLike) -> tuple[Integers, Integers, Integers]:
        word = np.insert(texts.ids, texts.lengths.cumsum(), self._size - 1)
        return np.repeat(speakers, texts.lengths + 1), np.roll(word, 1), word
