"""From messages to turns: who answers whom, and where a conversation ends."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from pagenerator.corpus.messages import Message, Split

DISTINCTIVE_BYTES = 24  # a shorter text, such as "see you tomorrow", recurs by chance
_MOST_REPLIES = 10  # a query with more replies than this is a stock phrase, not one message


@dataclass(slots=True, eq=False)
class Turn:
    """One speaker's consecutive messages, a line each.

    Attributes:
        query: What the turn answers, if anything.
        parent: The turn that holds the query.
    """

    speaker: str
    text: str
    query: str | None = None
    parent: "Turn | None" = None
    split: Split | None = None


def cut_at_silences(messages: list[Message], silence: float) -> list[list[Message]]:
    """One chat's conversations. A reply link outlasts any silence, which is given in seconds."""
    if all(message.time is None for message in messages):
        return [messages]
    conversations: list[list[Message]] = []
    by_id: dict[str | None, list[Message]] = {}
    latest: dict[str | None, tuple[float | None, list[Message]]] = {}
    for message in messages:
        before, conversation = latest.get(message.thread, (None, None))
        time = before if message.time is None else message.time
        if message.reply_to is not None and message.reply_to in by_id:
            conversation = by_id[message.reply_to]
        elif conversation is None or (
            time is not None and before is not None and abs(time - before) > silence
        ):
            conversations.append(conversation := [])
        conversation.append(message)
        by_id[message.id] = conversation
        latest[message.thread] = time, conversation
    return conversations


def merge_turns(messages: Iterable[Message]) -> list[Turn]:
    """One conversation's turns, each with its query: by reply link, else by adjacency.

    A link back to an earlier message picks out that message, not the whole of its turn.
    """
    turns: list[Turn] = []
    by_id: dict[str | None, tuple[Message, Turn]] = {}
    latest: dict[str | None, tuple[Message, Turn]] = {}
    later_lines: dict[Turn, list[str]] = {}
    for message in messages:
        previous = latest.get(message.thread)
        answered = previous if message.reply_to is None else by_id.get(message.reply_to)
        turn = Turn(message.speaker, message.text, None, None, message.split)
        if answered and answered[1].speaker != message.speaker:
            turn.parent = answered[1]
            turn.query = None if answered is previous else answered[0].text
            turns.append(turn)
        elif answered and answered is previous and answered[1].split == message.split:
            turn = answered[1]
            later_lines.setdefault(turn, []).append(message.text)
        else:
            turns.append(turn)
        latest[message.thread] = by_id[message.id] = message, turn
    for turn, lines in later_lines.items():
        turn.text = "\n".join([turn.text, *lines])
    for turn in turns:
        if turn.parent and turn.query is None:
            turn.query = turn.parent.text
    return turns


def chain_pairs(pairs: list[Message]) -> Iterator[list[Turn]]:
    """Ready pairs as conversations, so that pairs which share a message stay in one split.

    A pair follows the pair whose reply is its query: the one above it, or any other if that reply
    is distinctive. Copies of a pair, and the replies to one distinctive query, share a parent.
    """
    turns = [Turn(pair.speaker, pair.text, pair.query, None, pair.split) for pair in pairs]
    said: dict[str | None, Turn] = {turn.text: turn for turn in reversed(turns)}
    copies = {(turn.query, turn.text): turn for turn in reversed(turns)}
    asked = Counter(query for query, _ in copies)
    children: dict[Turn | None, list[Turn]] = {}
    above = None
    for turn in turns:
        query = turn.query or ""
        first = copies[query, turn.text]
        if first is not turn:
            turn.parent = first.parent
        elif above and above.text == query:
            turn.parent = above
        elif asked[query] == 1 and query in said:
            turn.parent = said[query]
        elif asked[query] <= _MOST_REPLIES and len(query.encode()) >= DISTINCTIVE_BYTES:
            turn.parent = said.setdefault(query, Turn("", query))
        else:
            turn.parent = Turn("", query)
        children.setdefault(turn.parent, []).append(turn)
        above = turn
    # Openings come first; whatever is left over then lies on a circle of replies.
    openings = [parent for parent in children if parent and not parent.speaker]
    for start in openings + turns:
        if start in children:
            conversation = children.pop(start)
            for turn in conversation:
                conversation += children.pop(turn, ())
            yield conversation
