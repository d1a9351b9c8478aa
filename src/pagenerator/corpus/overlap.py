"""Joining exports of the same chat, so that what they share counts once."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping
from itertools import pairwise

from pagenerator.corpus.messages import Conversation, Message

_FEWEST_SHARED = 3  # two untimed messages in a row, such as greetings, can recur by chance
_MOST_TRIED = 8

_Line = tuple[str | None, str]


def merge_exports(
    exports: list[list[Conversation]], ids: Mapping[str, str | None], dropped: Counter[str]
) -> list[Conversation]:
    """The chats of all exports. One that repeats or continues an earlier export's is joined to it.

    Args:
        ids: The final id of each speaker, which can be spelt differently in each export.
    """
    if len(exports) == 1:
        return exports[0]
    merger = _Merger(ids)
    for chats in exports:
        merger.add(chats)
    chats = [chat for chat in merger.chats if chat.messages]
    if repeats := merger.read - sum(len(chat.messages) for chat in chats):
        dropped["already in another source"] += repeats
    return chats


class _Merger:
    def __init__(self, ids: Mapping[str, str | None]) -> None:
        self.chats: list[Conversation] = []
        self.read = 0
        self._ids = ids
        self._pairs: Counter[Hashable] = Counter()
        self._holders: defaultdict[int, list[int]] = defaultdict(list)

    def add(self, chats: list[Conversation]) -> None:
        """Add one export. Repeats inside it are true repeats, and stay."""
        first = len(self.chats)
        pairs: Counter[Hashable] = Counter()
        keys = []
        for name, messages in chats:
            self.read += len(messages)
            if messages[0].query is not None:
                self.chats.append(Conversation(name, self._new_pairs(messages, pairs)))
                keys.append(set[int]())
                continue
            keys.append(own := self._keys(messages))
            votes = Counter(held for key in own for held in self._holders.get(key, ()))
            for held, _ in votes.most_common(_MOST_TRIED):
                earlier = self.chats[held].messages
                if earlier and (
                    joined := _join_timed(earlier, messages) or self._join_runs(earlier, messages)
                ):
                    own |= self._keys(earlier)
                    name, messages = self.chats[held].name, joined
                    self.chats[held] = Conversation(name, [])
            self.chats.append(Conversation(name, messages))
        self._pairs |= pairs
        for place, own in enumerate(keys, first):
            for key in own:
                self._holders[key] = [*self._holders[key][1 - _MOST_TRIED :], place]

    def _new_pairs(self, messages: list[Message], seen: Counter[Hashable]) -> list[Message]:
        new = []
        for message in messages:
            key = (message.query, message.text, self._ids[message.speaker], message.split)
            seen[key] += 1
            if seen[key] > self._pairs[key]:
                new.append(message)
        return new

    def _keys(self, messages: list[Message]) -> set[int]:
        """Hashes that two exports of one chat are sure to have some of in common."""
        texts = [message.text for message in messages]
        keys = set(map(hash, pairwise(texts))) | {hash(tuple(texts))}
        return keys | {hash(_stamp(message)) for message in (messages[0], messages[-1])}

    def _join_runs(self, first: list[Message], second: list[Message]) -> list[Message] | None:
        """The two as one, if one holds the other or starts with the other's end."""
        codes: dict[_Line, int] = {}
        one, two = (
            "".join(
                f"{codes.setdefault((self._ids[m.speaker], m.text), len(codes)):x},"
                for m in messages
            )
            for messages in (first, second)
        )
        timed = first[0].time is not None and second[0].time is not None
        fewest = 4 * _FEWEST_SHARED if timed else _FEWEST_SHARED
        if one == two and not timed:
            return first
        for early, late, head, tail in ((first, second, one, two), (second, first, two, one)):
            if len(late) < fewest:
                continue
            if f",{tail}" in f",{head}":
                return early
            opening = "," + "".join(f"{code}," for code in tail.split(",", fewest)[:fewest])
            place = -1
            for _ in range(_MOST_TRIED):
                if (place := f",{head}".find(opening, place + 1)) < 0:
                    break
                if tail.startswith(head[place:]):
                    return early + late[head.count(",", place) :]
        return None


def _stamp(message: Message) -> tuple[float | None, str]:
    return message.time, message.text


def _join_timed(first: list[Message], second: list[Message]) -> list[Message] | None:
    """The two as one, if they mostly agree over the time that both cover.

    Names play no part, since a contact can be renamed between two exports.
    """
    times = [[m.time for m in messages if m.time is not None] for messages in (first, second)]
    if len(times[0]) < len(first) or len(times[1]) < len(second):
        return None
    start, end = max(map(min, times)), min(map(max, times))
    covered = max(sum(start <= time <= end for time in each) for each in times)
    if min(times[1]) < min(times[0]):
        first, second = second, first
    unmatched = Counter(map(_stamp, first))
    new = []
    for message in second:
        unmatched[_stamp(message)] -= 1
        if unmatched[_stamp(message)] < 0:
            new.append(message)
    shared = len(second) - len(new)
    # One shared message can be a greeting sent to two chats at once.
    same_people = {m.speaker for m in first} == {m.speaker for m in second}
    if 2 * shared <= covered or (shared < 2 and not same_people):
        return None
    if all((message.time or 0) >= end for message in new):
        return first + new
    return sorted(first + new, key=lambda message: message.time or 0)
