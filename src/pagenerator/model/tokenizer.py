"""Byte-level BPE: there is no unknown token, so case, emoji and any script survive."""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import chain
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
        bpe = tokenizers.Tokenizer.from_str(text)
        if max(bpe.get_vocab().values()) >= bpe.get_vocab_size():
            raise ValueError("its tokens are not numbered in a row")
        return cls(bpe)

    def to_json(self) -> str:
        """The content of `tokenizer.json`."""
        return self._bpe.to_str()

    def __len__(self) -> int:
        return self._bpe.get_vocab_size()

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        """The ids of each text, without `END`."""
        if len(texts) == 1:  # waking the thread pool costs more than one text does
            return [self._bpe.encode(texts[0]).ids]
        # No token spans a single space, so each distinct stretch between two is encoded once.
        divided = [parts if " ".join(parts := text.split()) == text else [text] for text in texts]
        distinct = list(set(chain.from_iterable(divided)))
        encodings = zip(distinct, self._bpe.encode_batch_fast(distinct), strict=True)
        ids = {part: encoding.ids for part, encoding in encodings}
        return [[id_ for part in parts for id_ in ids[part]] for parts in divided]

    def decode(self, ids: Sequence[int]) -> str:
        """The text of `ids`, without placeholders, incomplete characters or outer whitespace."""
        spellings = self.spellings
        return b"".join([spellings[id_] for id_ in ids]).decode(errors="ignore").strip()

    @cached_property
    def spellings(self) -> list[bytes]:
        """The bytes of each token; empty for `END` and the placeholders, which are not speech."""
        return _spellings(self._bpe)


class BaseTokenizer(Tokenizer):
    """A pretrained base's tokens, numbered after `END`, `LINE` and the placeholders.

    A real line end would have the base start the next speaker's turn, so a text holds none: it
    reads `LINE` as a slash.

    Attributes:
        read_as: The base's id for each token that it reads.
        written_as: The row of the base's output layer for each token.
        opening: The tokens that the base reads before a query.
        turn: Those between a query's end and the reply.
    """

    LINE = 1
    _OWN = ("", "\n", *PLACEHOLDERS)
    _OWN_PATTERN = re.compile("|".join(map(re.escape, _OWN[1:])))

    def __init__(self, base: Base) -> None:
        from transformers import AutoTokenizer

        try:
            loaded: Any = AutoTokenizer.from_pretrained(base.folder, trust_remote_code=False)
            super().__init__(loaded.backend_tokenizer)
        except Exception as error:  # transformers raises all kinds
            raise base.unusable(error) from None
        self.base = base
        self._bpe.no_padding()
        self._bpe.no_truncation()
        self._space = " " if _is_byte_level(self._bpe) else ""  # SentencePiece adds its own
        line_end, slash, blank = (
            ids[-1] - len(self._OWN) for ids in self._pieces(["A\n", "A /", "A X"])
        )
        rest = [*[blank] * len(PLACEHOLDERS), *range(self._bpe.get_vocab_size())]
        self.read_as, self.written_as = [line_end, slash, *rest], [line_end, line_end, *rest]
        start = [id_ for id_ in self._bpe.encode("A").ids[:1] if id_ in loaded.all_special_ids]
        opening, self.turn = self._pieces(["A:", "B:"])
        self.opening = [id_ + len(self._OWN) for id_ in start] + opening

    def __len__(self) -> int:
        return len(self.read_as)

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        parts = [part.strip(" ") for text in texts for part in self._OWN_PATTERN.split(text)]
        pieces = iter(self._pieces([part and self._space + part for part in parts]))
        encoded = []
        for text in texts:
            encoded.append(ids := next(pieces))
            for own in self._OWN_PATTERN.findall(text):
                ids += [self._OWN.index(own), *next(pieces)]
        return encoded

    def decode(self, ids: Sequence[int]) -> str:
        return super().decode(ids).replace("\n ", "\n")

    @cached_property
    def spellings(self) -> list[bytes]:
        own = [b"", b"\n", *[b""] * len(PLACEHOLDERS)]
        rest = [b"" if b"\n" in bytes_ else bytes_ for bytes_ in _spellings(self._bpe)]
        if rest[slash := self.read_as[self.LINE]] == b" /":
            rest[slash] = b""  # or the base would copy the line breaks that it has read
        return own + rest

    def _pieces(self, texts: list[str]) -> list[list[int]]:
        encodings = self._bpe.encode_batch_fast(texts, add_special_tokens=False)
        return [[id_ + len(self._OWN) for id_ in encoding.ids] for encoding in encodings]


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
