"""Pairs as tokens, in a memory-mapped file."""

import tempfile
from collections.abc import Sequence
from itertools import chain

import numpy as np
import torch
from numpy.typing import NDArray

from pagenerator.corpus import Pair
from pagenerator.memory import without_collection
from pagenerator.model.network import UNKNOWN
from pagenerator.model.sequences import Padded, as_query, as_reply
from pagenerator.model.settings import Settings
from pagenerator.model.tokenizer import Tokenizer
from pagenerator.speakers import Speakers

QUERY, REPLY = 0, 1
_PAIRS_AT_ONCE = 50_000


class Examples:
    """The tokens and the speaker of each pair.

    Attributes:
        lengths: (pairs, 2), at `QUERY` and `REPLY`.
        speakers: (pairs,) rows of the speaker table.
        counts: (vocabulary,), how often each token stands in a reply.
    """

    def __init__(
        self, pairs: Sequence[Pair], tokenizer: Tokenizer, speakers: Speakers, settings: Settings
    ) -> None:
        rows = {speaker.id: row for row, speaker in enumerate(speakers, start=1)}
        self.speakers = np.fromiter((rows.get(pair.speaker, UNKNOWN) for pair in pairs), np.int64)
        self.lengths = np.empty((len(pairs), 2), dtype=np.int64)
        self.counts = np.zeros(len(tokenizer), dtype=np.int64)
        dtype = np.min_scalar_type(len(tokenizer))
        # The file has no name, so no message is left behind, however the run ends.
        with tempfile.TemporaryFile() as file, without_collection():
            for start in range(0, len(pairs), _PAIRS_AT_ONCE):
                chunk = pairs[start : start + _PAIRS_AT_ONCE]
                # Most turns are both a reply and the next query.
                texts = list({text for pair in chunk for text in (pair.query, pair.reply)})
                ids = dict(zip(texts, tokenizer.encode(texts), strict=True))
                sides = []
                for pair in chunk:
                    sides.append(as_query(ids[pair.query], settings.query_tokens))
                    sides.append(as_reply(ids[pair.reply], settings.reply_tokens))
                self.lengths.flat[2 * start : 2 * start + len(sides)] = list(map(len, sides))
                replies = np.fromiter(chain.from_iterable(sides[REPLY::2]), dtype)
                self.counts += np.bincount(replies, minlength=len(tokenizer))
                file.write(np.fromiter(chain.from_iterable(sides), dtype).data)
            file.flush()
            self._tokens = np.asarray(np.memmap(file, dtype, mode="r"))
        self._starts = self.lengths.cumsum().reshape(-1, 2) - self.lengths

    def __len__(self) -> int:
        return len(self.lengths)

    def tokens(self, examples: NDArray[np.int64], side: int) -> NDArray[np.integer]:
        """The queries or replies of `examples`, end to end."""
        lengths = self.lengths[examples, side]
        shifts = self._starts[examples, side] - (lengths.cumsum() - lengths)
        return self._tokens[shifts.repeat(lengths) + np.arange(lengths.sum())]

    def padded(self, examples: NDArray[np.int64], side: int, device: torch.device) -> Padded:
        """The queries or replies of `examples`."""
        return Padded.from_flat(self.tokens(examples, side), self.lengths[examples, side], device)
