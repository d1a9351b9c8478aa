"""The prompts of `reply --input`."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from pagenerator.errors import InputError
from pagenerator.responder import Prompt
from pagenerator.speakers import Speakers


def read_prompts(
    path: str, known: Speakers, voices: Sequence[str | None], seed: int
) -> Iterator[Prompt]:
    """The prompts of a file. `voices` answer the lines that name no speaker."""
    from pagenerator.corpus import read_json_lines

    number = 0
    for number, record in read_json_lines(path):
        try:
            query, name, own_seed = _fields(record, seed)
            for voice in voices if name is None else [known.voice(name)]:
                yield Prompt(query, voice, own_seed)
        except InputError as error:
            raise InputError(f"{path}, line {number}: {error}") from None
    if not number:
        raise InputError(f'{path} is empty. Write one {{"query": ..., "speaker": ...}} a line.')


def _fields(record: dict[str, Any], seed: int) -> tuple[str, str | None, int]:
    fields = {name.strip().lower(): value for name, value in record.items() if value is not None}
    query, name, seed = fields.get("query"), fields.get("speaker"), fields.get("seed", seed)
    if not isinstance(query, str):
        raise InputError('Give it a "query" that is text.')
    if not (isinstance(name, str | int | None) and isinstance(seed, int)):
        raise InputError('Make "speaker" a name, and "seed" a whole number.')
    return query, None if name in (None, "") else str(name), seed


def reseed_repeats(prompts: Iterable[Prompt]) -> list[Prompt]:
    """Asking the same thing again draws again, with the next seed."""
    seen: Counter[Prompt] = Counter()
    reseeded = []
    for prompt in prompts:
        reseeded.append(prompt._replace(seed=prompt.seed + seen[prompt]))
        seen[prompt] += 1
    return reseeded
