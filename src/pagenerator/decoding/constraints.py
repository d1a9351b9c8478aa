"""What a reply may never do: be blank, break a character, hold a placeholder, or loop."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pagenerator.model.tokenizer import END

# States of an automaton over a reply's bytes. The last eight lie inside a UTF-8 character.
_STATES = 11
BLANK, _WHOLE, _DEAD, _NEED_1, _NEED_2, _NEED_3, _C2, _E0, _ED, _F0, _F4 = range(_STATES)
_LEADS = [
    (0x21, 0x7E, _WHOLE),
    (0xC2, 0xDF, _NEED_1),
    (0xC2, 0xC2, _C2),
    (0xE1, 0xEF, _NEED_2),
    (0xE0, 0xE0, _E0),
    (0xED, 0xED, _ED),
    (0xF1, 0xF3, _NEED_3),
    (0xF0, 0xF0, _F0),
    (0xF4, 0xF4, _F4),
]
_MOVES = {  # state: (lowest byte, highest byte, next state); later ranges override earlier ones
    BLANK: [(0x20, 0x20, BLANK), *_LEADS],
    _WHOLE: [(0x09, 0x0A, _WHOLE), (0x20, 0x20, _WHOLE), *_LEADS],
    _NEED_1: [(0x80, 0xBF, _WHOLE)],
    _NEED_2: [(0x80, 0xBF, _NEED_1)],
    _NEED_3: [(0x80, 0xBF, _NEED_2)],
    _C2: [(0xA0, 0xBF, _WHOLE)],  # below that lie control characters
    _E0: [(0xA0, 0xBF, _NEED_1)],
    _ED: [(0x80, 0x9F, _NEED_1)],
    _F0: [(0x90, 0xBF, _NEED_2)],
    _F4: [(0x80, 0x8F, _NEED_2)],
}
_REPLACEMENT = "\N{REPLACEMENT CHARACTER}".encode()


class Spelling:
    """Which tokens keep a reply well-formed text. A reply starts in the state `BLANK`."""

    def __init__(self, spellings: Sequence[bytes], device: torch.device) -> None:
        by_byte = np.full((_STATES, 256), _DEAD)
        for state, moves in _MOVES.items():
            for low, high, following in moves:
                by_byte[state, low : high + 1] = following
        lengths = np.fromiter(map(len, spellings), dtype=np.int64)
        starts, text = lengths.cumsum() - lengths, np.frombuffer(b"".join(spellings), np.uint8)
        self._next = np.arange(_STATES).repeat(len(spellings)).reshape(_STATES, -1)
        for place in range(lengths.max()):
            tokens = np.flatnonzero(lengths > place)
            self._next[:, tokens] = by_byte[self._next[:, tokens], text[starts[tokens] + place]]
        self._next[:, [not bytes_ or _REPLACEMENT in bytes_ for bytes_ in spellings]] = _DEAD
        self._next[_WHOLE, END] = _WHOLE
        allowed = torch.from_numpy(self._next != _DEAD)
        self._penalties = allowed.to(device, torch.float32).log()

    def advance(self, states: NDArray[np.int64], tokens: NDArray[np.int64]) -> NDArray[np.int64]:
        """The states after one more token each."""
        return self._next[states, tokens]

    def penalties(self, states: NDArray[np.int64]) -> Tensor:
        """What to add to (rows, vocabulary) logits: minus infinity at forbidden tokens."""
        if (states == states[0]).all():
            return self._penalties[states[0]]
        return self._penalties[torch.from_numpy(states)]


def repeating_tokens(history: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The (row, token) pairs that would repeat three tokens in a row of (rows, time) `history`."""
    repeats = (history[:, :-2] == history[:, -2:-1]) & (history[:, 1:-1] == history[:, -1:])
    rows, times = repeats.nonzero()
    return rows, history[rows, times + 2]
