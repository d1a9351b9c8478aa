"""The rows of a table: models, files of replies, and the three fixed rows."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pagenerator.errors import InputError
from pagenerator.evaluation.examples import Examples
from pagenerator.metrics.words import words
from pagenerator.responder import Decoding, Prompt, Responder

logger = logging.getLogger(__name__)

REAL, COMMONEST, ECHO = FIXED_ROWS = "real replies", "commonest reply", "query echoed"
PAPER_DECODING = Decoding(search="greedy", repeats=True)


@dataclass(frozen=True)
class System:
    """Replies to be scored, with the responder that made them if there is one."""

    name: str
    replies: Mapping[Prompt, str]
    responder: Responder | None = None
    signature: str = ""

    @cached_property
    def words(self) -> dict[Prompt, list[str]]:
        """The words of each reply."""
        tokenized = {reply: words(reply) for reply in set(self.replies.values())}
        return {prompt: tokenized[reply] for prompt, reply in self.replies.items()}


def decoding_for(responder: object, options: Mapping[str, Any]) -> Decoding:
    """The responder's `evaluation_decoding`, or else the paper's, with `options` changed."""
    preferred = getattr(responder, "evaluation_decoding", PAPER_DECODING)
    given = Decoding.create(**options).model_dump(exclude_unset=True)
    return Decoding.create(**preferred.model_dump() | given)


def ask(name: str, responder: Responder, prompts: Sequence[Prompt], decoding: Decoding) -> System:
    """Have `responder` answer `prompts`."""
    replies = []
    if prompts:
        logger.info("%s: replying to %s prompts", name, f"{len(prompts):,}")
        replies = list(responder.respond(prompts, decoding))
    if len(replies) != len(prompts) or not all(isinstance(reply, str) for reply in replies):
        raise InputError(
            f"{name}: respond() must return one string for each prompt, but it returned "
            f"{sum(isinstance(reply, str) for reply in replies):,} for {len(prompts):,}."
        )
    settings = ("own" if value is None else value for value in decoding.model_dump().values())
    signature = "|".join(map("{}:{}".format, Decoding.model_fields, settings)).lower()
    return System(name, dict(zip(prompts, replies, strict=True)), responder, signature)


def fixed_rows(examples: Examples, prompts: Sequence[Prompt]) -> list[System]:
    """The real replies, the commonest training reply, and the query echoed."""
    real = dict(zip(examples.prompts, (pair.reply for pair in examples.pairs), strict=True))
    counts = Counter(pair.reply for pair in examples.training or examples.held_out)
    [(commonest, _)] = counts.most_common(1)
    return [
        System(REAL, real),
        System(COMMONEST, dict.fromkeys(prompts, commonest)),
        System(ECHO, {prompt: prompt.query for prompt in prompts}),
    ]


def unique_names(sources: Sequence[object], chosen: Sequence[str] = ()) -> list[str]:
    """A different name for each folder, file or responder, and none that a fixed row has.

    A path gives its last part, after its parent's where two would be alike. A responder gives
    its `name`, or else its class's. What is still alike is numbered. `chosen` names the first few.
    """
    choices = [[name] for name in chosen] + list(map(_possible_names, sources[len(chosen) :]))
    uses = Counter(name for names in choices for name in set(names))
    taken = list(FIXED_ROWS)
    for names in choices:
        name = stem = next((name for name in names if uses[name] == 1), names[0])
        number = 1
        while name in taken:
            number += 1
            name = f"{stem} ({number})"
        taken.append(name)
    return taken[len(FIXED_ROWS) :]


def _possible_names(source: object) -> list[str]:
    if not isinstance(source, str | Path):
        return [str(getattr(source, "name", None) or type(source).__name__)]
    path = Path(source).absolute()
    name = path.resolve().name if path.name == ".." else path.name
    stem = name if path.is_dir() else path.stem
    return [stem, name, f"{path.parent.name}/{stem}"]
