"""Byte-level BPE: there is no unknown token, so case, emoji and any script survive."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Self

import tokenizers
from tokenizers import decoders, models, pre_tokenizers, trainers

from pagenerator.corpus.masking import PLACEHOLDERS

END = 0
"""The token that ends a text. It also starts the decoder, and pads."""

_PLACEHOLDER = re.compile("|".join(map(re.escape, PLACEHOLDERS)))
_SAMPLE_CHARACTERS = 20_000_000  # more text than this no longer changes the vocabulary much
_LONGEST_SAMPLE = 1000
_LONGEST_TOKEN = 18  # bytes; keeps whole Chinese sentences from becoming tokens


class Tokenizer:
    """Turns text into token ids and back."""

    def __init__(self, bpe: tokenizers.Tokenizer) -> None:
        self._bpe = bpe
        self._bpe.encode_special_tokens = True  # a typed "<end>" is only text

    @classmethod
    def train(cls, texts: Sequence[str], size: int, min_count: int = 2) -> Self:
        """Learn up to `size` tokens, each seen at least `min_count` times."""
        bpe = tokenizers.Tokenizer(models.BPE())
        bpe.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=True)
        bpe.decoder = decoders.ByteLevel()
        trainer = trainers.BpeTrainer(
            vocab_size=size - len(PLACEHOLDERS),
            min_frequency=min_count,
            special_tokens=["<end>"],
            initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
            max_token_length=_LONGEST_TOKEN,
            show_progress=False,
        )
        stride = 1 + sum(map(len, texts)) // _SAMPLE_CHARACTERS
        sample = (_PLACEHOLDER.sub(" ", text[:_LONGEST_SAMPLE]) for text in texts[::stride])
        bpe.train_from_iterator(sample, trainer)
        bpe.add_tokens([tokenizers.AddedToken(text, lstrip=True) for text in PLACEHOLDERS])
        return cls(bpe)

    @classmethod
    def from_json(cls, text: str) -> Self:
        """The tokenizer that `to_json` wrote."""
        return cls(tokenizers.Tokenizer.from_str(text))

    def to_json(self) -> str:
        """The content of `tokenizer.json`."""
        return self._bpe.to_str()

    def __len__(self) -> int:
        return self._bpe.get_vocab_size()

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        """The ids of each text, without `END`."""
        if len(texts) == 1:  # waking the thread pool costs more than one text does
            return [self._bpe.encode(texts[0]).ids]
        return [encoding.ids for encoding in self._bpe.encode_batch_fast(list(texts))]

    def decode(self, ids: Sequence[int]) -> str:
        """The text of `ids`, without placeholders, incomplete characters or outer whitespace."""
        spellings = self.spellings
        return b"".join([spellings[id_] for id_ in ids]).decode(errors="ignore").strip()

    @cached_property
    def spellings(self) -> list[bytes]:
        """The bytes of each token; empty for `END` and the placeholders, which are not speech."""
        # Byte-level BPE writes a visible byte as itself, and the n-th other byte as U+0100 + n.
        symbols = sorted(map(ord, pre_tokenizers.ByteLevel.alphabet()))
        hidden = [byte for byte in range(256) if byte not in symbols]
        to_byte = dict(enumerate(hidden, start=256))
        reserved = self._bpe.get_added_tokens_decoder()
        spellings = [b""] * len(self)
        for token, id_ in self._bpe.get_vocab().items():
            if id_ not in reserved:
                spellings[id_] = token.translate(to_byte).encode("latin-1")
        return spellings
