"""Dividing pairs into train, valid and test, and recognising them when they are read again.

A conversation is known by its content alone, never by a file's name, a speaker or a position.
Its *marks* are 32-bit hashes: one for each pair, of the two lines that meet there, and one of its
longest line. Any one of them recognises it after it has grown, lost its start or lost a line.
"""

import base64
import struct
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple
from zlib import crc32

from pagenerator.corpus.masking import mask
from pagenerator.corpus.messages import Split
from pagenerator.corpus.turns import DISTINCTIVE_BYTES, Turn

SPLITS: tuple[Split, ...] = ("train", "valid", "test")
FEWEST_PAIRS = 10
_HELD_OUT_SHARE, _HELD_OUT_PAIRS = 0.1, 2500
_ENDLESS_PAIRS = 200
_BLOCK_PAIRS = 24  # a block has between this many pairs and twice as many


class Pair(NamedTuple):
    """A query, and the reply of the speaker with this id."""

    query: str
    reply: str
    speaker: str
    conversation: str
    split: Split


@dataclass(slots=True, eq=False)
class Block:
    """What falls in one split as a whole: a conversation, or a stretch of an endless one.

    Attributes:
        replies: The turns that answer a query, with `marks` beside them.
        before: The block that holds the first reply's query, where a conversation was cut.
        onward: The marks of the pairs that lead from this block into later ones.
        label: The split that the source asks for.
    """

    name: str
    label: Split | None
    before: "Block | None" = None
    replies: list[Turn] = field(default_factory=list)
    marks: list[int] = field(default_factory=list)
    onward: tuple[int, ...] = ()

    @property
    def own_marks(self) -> list[int]:
        """The marks of the pairs that lie wholly inside the block."""
        return self.marks[1:] if self.before else self.marks


Assignment = dict[Block, Split]


class Splitter:
    """Cuts conversations into blocks, and gives each block a split."""

    def __init__(
        self, conversations: Sequence[tuple[str, list[Turn]]], public: Callable[[str], str]
    ) -> None:
        """Take the named conversations' replies. Only `public(text)` is ever hashed."""
        self._public = public
        self._total = total = sum(len(replies) for _, replies in conversations)
        longest = max(20, min(_ENDLESS_PAIRS, total // 5))
        if len(conversations) < len(SPLITS) and total >= FEWEST_PAIRS:
            longest = 0
        spacing = max(2, min(_BLOCK_PAIRS, total // 15))
        self._blocks: list[Block] = []
        for name, replies in conversations:
            marks = [_mark(reply, public) for reply in replies]
            label = replies[0].split
            if len(replies) <= longest and all(reply.split == label for reply in replies):
                self._blocks.append(Block(name, label, None, replies, marks))
            else:
                cuts = _cuts(marks, spacing) if len(replies) > longest else set()
                self._blocks += _blocks(name, replies, marks, cuts)

    def assign(self, histories: Sequence[Mapping[Split, str]] = ()) -> Assignment:
        """Give every block a split. `histories` hold the `marks` of models' training data."""
        known = [{split: unpack(history[split]) for split in SPLITS} for history in histories]
        splits: Assignment = {}
        free: defaultdict[int, list[Block]] = defaultdict(list)
        spare: defaultdict[int, list[Block]] = defaultdict(list)
        held = dict.fromkeys(SPLITS, 0)
        for block in self._blocks:
            past = {self._past_split(block, marks) for marks in known} - {None} if known else ()
            splits[block] = next((s for s in SPLITS if s in past or s == block.label), "train")
            if not (size := len(block.own_marks)):
                continue
            if not past and not block.label:
                free[_rank(block)].append(block)
                continue
            held[splits[block]] += size
            if not past and block.label == "train" and self._total >= FEWEST_PAIRS:
                spare[_rank(block)].append(block)
        if len(free) < len(SPLITS) and self._total >= FEWEST_PAIRS:
            # A chat that repeats itself throughout can only be split between its repeats.
            alike = (block for rank in sorted(free) for block in free[rank])
            free = defaultdict(list, {rank: [block] for rank, block in enumerate(alike)})
        labels = {block.label for block in self._blocks}
        quota = max(1, min(_HELD_OUT_PAIRS, round(_HELD_OUT_SHARE * self._total)))
        for split in SPLITS[:0:-1]:
            wanted = 0 if split in labels and held[split] else quota - held[split]
            if len(free) > (0 if held["train"] else 1):
                splits |= _hold_out(free, split, wanted, keep_one=not held["train"])
            elif not held[split] and len(spare) > 1:
                splits |= _hold_out(spare, split, wanted, keep_one=True)
        return splits

    def pairs(self, splits: Assignment) -> Iterator[Pair]:
        """Every pair but those whose query lies in another split."""
        for block, split in splits.items():
            crosses = block.before and splits[block.before] != split
            for reply in block.replies[1:] if crosses else block.replies:
                yield Pair(reply.query or "", reply.text, reply.speaker, block.name, split)

    def marks(self, splits: Assignment) -> dict[Split, str]:
        """The marks in each split, packed as text."""
        marks: dict[Split, list[int]] = {split: [] for split in SPLITS}
        for block, split in splits.items():
            marks[split] += [*block.marks, *block.onward]
            longest = max(self._lines(block), key=len, default=b"")
            if len(longest) >= DISTINCTIVE_BYTES:
                marks[split].append(crc32(longest))
        return {split: pack(values) for split, values in marks.items()}

    def _lines(self, block: Block) -> list[bytes]:
        texts = [reply.text for reply in block.replies]
        if not block.before:
            texts.append(block.replies[0].query or "")
        return self._public("\n".join(texts)).encode().split(b"\n")

    def _past_split(self, block: Block, known: Mapping[Split, set[int]]) -> Split | None:
        """The split that a block had for one model, or "train" if any part of it was used."""
        train, valid, test = (known[split] for split in SPLITS)
        marks = [*block.marks, *block.onward]
        # A held-out conversation can share a stock exchange with the training data.
        if not train.issuperset(block.own_marks):
            if valid.issuperset(marks):
                return "valid"
            if test.issuperset(marks):
                return "test"
        marks += map(crc32, self._lines(block))
        return None if train.isdisjoint(marks) and valid.isdisjoint(marks) else "train"


def _cuts(marks: list[int], spacing: int) -> set[int]:
    """Where blocks start: at the lowest marks, `spacing` apart, so that cuts move with the text."""
    cuts: set[int] = set()
    near_a_cut = bytearray(len(marks))
    for place in sorted(range(spacing, len(marks) - spacing + 1), key=marks.__getitem__):
        if not near_a_cut[place]:
            cuts.add(place)
            near_a_cut[place - spacing + 1 : place + spacing] = b"\1" * (2 * spacing - 1)
    return cuts


def _blocks(name: str, replies: list[Turn], marks: list[int], cuts: set[int]) -> list[Block]:
    """A reply joins the block of its query, unless a cut or a label starts a new one."""
    blocks = [Block(name, replies[0].split)]
    home: dict[Turn | None, Block] = {}
    for place, (reply, mark) in enumerate(zip(replies, marks, strict=True)):
        before = home.get(reply.parent)
        block = before or blocks[-1]
        if place in cuts or reply.split != block.label:
            before = before if reply.split == block.label else None
            if before:
                before.onward += (mark,)
            blocks.append(block := Block(f"{name}/{len(blocks) + 1}", reply.split, before))
        block.replies.append(reply)
        block.marks.append(mark)
        home.setdefault(reply.parent, block)
        home[reply] = block
    return blocks


def _rank(block: Block) -> int:
    """A stable hash of a block. Copies of a conversation share it."""
    return crc32(repr(sorted(set(block.own_marks))).encode())


def _hold_out(
    free: dict[int, list[Block]], split: Split, wanted: int, keep_one: bool
) -> Assignment:
    """Move about `wanted` pairs to `split`: test from the lowest ranks, valid from the highest."""

    def size(rank: int) -> int:
        return sum(len(block.own_marks) for block in free[rank])

    chosen: list[int] = []
    room = wanted
    for rank in sorted(free, reverse=split == "valid"):
        if room <= 0 or len(free) - len(chosen) <= keep_one + (split == "test"):
            break
        if size(rank) <= room + wanted // 5:
            chosen.append(rank)
            room -= size(rank)
    if wanted > 0 and not chosen:
        chosen = [min(sorted(free), key=size)]
    return {block: split for rank in chosen for block in free.pop(rank)}


def marks_of(turn: Turn) -> list[int]:
    """The marks by which one turn gives its conversation away."""
    lines = mask(turn.text).encode().split(b"\n")
    marks = [crc32(line) for line in lines if len(line) >= DISTINCTIVE_BYTES]
    return marks if turn.query is None else [*marks, _mark(turn, mask)]


def _mark(reply: Turn, public: Callable[[str], str]) -> int:
    last = (reply.query or "").rpartition("\n")[2]
    first = reply.text.partition("\n")[0]
    return crc32(f"{public(last)}\n{public(first)}".encode())


def pack(marks: Iterable[int]) -> str:
    """Marks as text."""
    distinct = sorted(set(marks))
    return base64.b64encode(struct.pack(f"<{len(distinct)}I", *distinct)).decode()


def unpack(packed: str) -> set[int]:
    """The marks that `pack` packed."""
    data = base64.b64decode(packed, validate=True)
    return set(struct.unpack_from(f"<{len(data) // 4}I", data))
