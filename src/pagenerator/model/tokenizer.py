"""Byte-level BPE: there is no unknown token, so case, emoji and any script survive."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import tokenizers
from tokenizers import decoders, models, pre_tokenizers, trainers

from pagenerator.corpus.masking import PLACEHOLDERS
from pagenerator.model.base import Base

END = 0
"""The token that ends a text. It also starts the decoder, and pads."""

_PLACEHOLDER = re.compile("|".join(map(re.escape, PLACEHOLDERS)))
_BYTE_TOKEN = re.compile(r"<0x([0-9A-F]{2})>")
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
        return _spellings(self._bpe)


class BaseTokenizer(Tokenizer):
    """A pretrained base's tokens, numbered after `END` and the placeholders.

    Attributes:
        base_ids: The base's id for each token. `END` is its line end, and a placeholder its "X".
        opening: The tokens that the base reads before a query.
        turn: Those between a query's end and the reply.
    """

    def __init__(self, base: Base) -> None:
        from transformers import AutoTokenizer

        try:
            loaded: Any = AutoTokenizer.from_pretrained(base.folder, trust_remote_code=False)
            super().__init__(loaded.backend_tokenizer)
        except Exception as error:  # transformers raises all kinds
            raise base.unusable(error) from None
        self.base, self._own = base, 1 + len(PLACEHOLDERS)
        self._bpe.no_padding()
        self._bpe.no_truncation()
        line_end, blank = (self._base_ids([text])[0][-1] for text in ("A\n", "A X"))
        size = self._bpe.get_vocab_size()
        self.base_ids = [line_end, *[blank] * len(PLACEHOLDERS), *range(size)]
        self._space = " " if _is_byte_level(self._bpe) else ""  # SentencePiece adds its own
        start = [id_ for id_ in self._bpe.encode("A").ids[:1] if id_ in loaded.all_special_ids]
        opening, turn = self._base_ids(["A:", "B:"])
        self.opening = [id_ + self._own for id_ in start + opening]
        self.turn = [id_ + self._own for id_ in turn]

    def __len__(self) -> int:
        return len(self.base_ids)

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        parts = [[part.strip(" ") for part in _PLACEHOLDER.split(text)] for text in texts]
        spaced = [part and self._space + part for own in parts for part in own]
        pieces = iter([id_ + self._own for id_ in ids] for ids in self._base_ids(spaced))
        encoded = []
        for text in texts:
            encoded.append(ids := next(pieces))
            for placeholder in _PLACEHOLDER.findall(text):
                ids += [1 + PLACEHOLDERS.index(placeholder), *next(pieces)]
        return encoded

    @cached_property
    def spellings(self) -> list[bytes]:
        return [b""] * self._own + _spellings(self._bpe)

    def _base_ids(self, texts: list[str]) -> list[list[int]]:
        return [one.ids for one in self._bpe.encode_batch_fast(texts, add_special_tokens=False)]


def _is_byte_level(bpe: tokenizers.Tokenizer) -> bool:
    return "ByteLevel" in repr(bpe.decoder)


def _spellings(bpe: tokenizers.Tokenizer) -> list[bytes]:
    # Byte-level BPE writes a visible byte as itself, and the n-th other byte as U+0100 + n.
    symbols = sorted(map(ord, pre_tokenizers.ByteLevel.alphabet()))
    to_byte = dict(enumerate((byte for byte in range(256) if byte not in symbols), start=256))
    byte_level, reserved = _is_byte_level(bpe), bpe.get_added_tokens_decoder()
    spellings = [b""] * bpe.get_vocab_size()
    for token, id_ in bpe.get_vocab().items():
        if id_ in reserved:
            spellings[id_] = token.encode() if token.isspace() else b""
        elif byte_level:
            spellings[id_] = token.translate(to_byte).encode("latin-1")
        elif byte := _BYTE_TOKEN.fullmatch(token):
            spellings[id_] = bytes.fromhex(byte[1])
        else:
            spellings[id_] = token.replace("▁", " ").encode()
    return spellings
