"""Joining exports of the same chat, so that what they share counts once."""

from collections import Counter
from collections.abc import Hashable, Mapping

from pagenerator.corpus.messages import Conversation, Message

_FEWEST_SHARED = 3  # two messages in a row, such as greetings, can recur by chance
_FEWEST_SHARED_AT_ANOTHER_TIME = 12  # a daily routine is a true repeat
_MOST_TRIED = 8


def merge_exports(
    exports: list[list[Conversation]], ids: Mapping[str, str | None]
) -> list[Conversation]:
    """All conversations. One that repeats or continues an earlier export's is joined to it.

    Repeats inside one export are true repeats, and stay.

    Args:
        ids: The final id of each speaker, whom two exports can spell differently.
    """
    merged: list[Conversation] = []
    holders: dict[int, tuple[int, ...]] = {}
    earlier_pairs: Counter[Hashable] = Counter()
    for export in exports:
        pairs: Counter[Hashable] = Counter()
        changed = set()
        for name, messages in export:
            if messages[0].query is not None:
                merged.append(Conversation(name, _new_pairs(messages, ids, earlier_pairs, pairs)))
                continue
            home = len(merged)
            merged.append(Conversation(name, messages))
            keys = _keys(messages) if holders else ()
            votes = Counter(held for key in keys for held in holders.get(key, ()))
            for held in sorted(votes, key=lambda held: (-votes[held], held))[:_MOST_TRIED]:
                earlier, later = merged[held].messages, merged[home].messages
                if earlier and (
                    joined := _join_by_time(earlier, later) or _join_by_text(earlier, later, ids)
                ):
                    earlier[:] = joined
                    later.clear()
                    home = held
            changed.add(home)
        if export is not exports[-1]:
            earlier_pairs |= pairs
            for place in sorted(changed):
                for key in _keys(merged[place].messages):
                    if place not in (known := holders.get(key, ())):
                        holders[key] = (*known[1 - _MOST_TRIED :], place)
    return [conversation for conversation in merged if conversation.messages]


def _new_pairs(
    pairs: list[Message],
    ids: Mapping[str, str | None],
    earlier: Counter[Hashable],
    seen: Counter[Hashable],
) -> list[Message]:
    new = []
    for pair in pairs:
        key = (pair.query, pair.text, ids[pair.speaker], pair.split)
        seen[key] += 1
        if seen[key] > earlier[key]:
            new.append(pair)
    return new


def _keys(messages: list[Message]) -> set[int]:
    """Hashes of which two overlapping conversations are sure to share some."""
    texts = [message.text for message in messages]
    keys = {hash(tuple(texts)), *map(hash, zip(texts, texts[1:], texts[2:], strict=False))}
    return keys | {hash((m.time // 60, m.text)) for m in messages if m.time is not None}


def _join_by_time(first: list[Message], second: list[Message]) -> list[Message] | None:
    """The two as one, if they mostly agree over the time that both cover.

    Two exports of a chat can differ in their time zone, in the seconds and in people's names.
    """
    one, two = (
        [(int(m.time // 60), m.text) for m in messages if m.time is not None]
        for messages in (first, second)
    )
    if len(one) < len(first) or len(two) < len(second):
        return None
    shift = _zone_shift(one, two)
    two = [(minute + shift, text) for minute, text in two]
    start, end = max(min(one)[0], min(two)[0]), min(max(one)[0], max(two)[0])
    covered = max(sum(start <= minute <= end for minute, _ in stamps) for stamps in (one, two))
    shared = (Counter(one) & Counter(two)).total()
    # One shared message can be a greeting sent to two chats at once.
    same_people = {m.speaker for m in first} == {m.speaker for m in second}
    if 2 * shared <= covered or (shared < 2 and not same_people):
        return None
    for message in second:
        message.time = (message.time or 0) + 60 * shift

    # Both run in order, so a new message goes just before the next one that both hold.
    places: dict[tuple[int, str], list[int]] = {}
    for place in reversed(range(len(one))):
        places.setdefault(one[place], []).append(place)
    joined: list[Message] = []
    waiting: list[Message] = []
    taken = 0
    for stamp, message in zip(two, second, strict=True):
        if not places.get(stamp):
            waiting.append(message)
        elif (place := places[stamp].pop()) >= taken:
            joined += [*_interleave(first[taken:place], waiting), first[place]]
            taken, waiting = place + 1, []
    return joined + _interleave(first[taken:], waiting)


def _interleave(first: list[Message], second: list[Message]) -> list[Message]:
    return sorted(first + second, key=lambda m: m.time or 0) if first and second else first + second


def _zone_shift(one: list[tuple[int, str]], two: list[tuple[int, str]]) -> int:
    """The minutes by which the second export's clock is behind the first's."""
    if not set(one).isdisjoint(two):
        return 0
    minutes = {text: minute for minute, text in one}
    shifts = Counter(minutes[text] - minute for minute, text in two if text in minutes)
    shift, count = shifts.most_common(1)[0] if shifts else (0, 0)
    return shift if count > 1 and shift % 15 == 0 and abs(shift) < 24 * 60 else 0


def _join_by_text(
    first: list[Message], second: list[Message], ids: Mapping[str, str | None]
) -> list[Message] | None:
    """The two as one, if one holds the other or starts with the other's end."""
    # With each message as a number between commas, string search finds runs in linear time.
    codes: dict[tuple[str | None, str], int] = {}
    one, two = (
        "," + "".join(f"{codes.setdefault((ids[m.speaker], m.text), len(codes))}," for m in each)
        for each in (first, second)
    )
    timed = first[0].time is not None and second[0].time is not None
    if one == two and not timed:
        return first
    fewest = _FEWEST_SHARED_AT_ANOTHER_TIME if timed else _FEWEST_SHARED
    for early, late, head, tail in ((first, second, one, two), (second, first, two, one)):
        if len(late) < fewest:
            continue
        if tail in head:
            return early
        opening = ",".join(tail.split(",", fewest + 1)[: fewest + 1]) + ","
        place = -1
        for _ in range(_MOST_TRIED):
            if (place := head.find(opening, place + 1)) < 0:
                break
            if tail.startswith(head[place:]):
                return early + late[head.count(",", place + 1) :]
    return None
