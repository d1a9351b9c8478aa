"""Making a study: test queries, each system's replies to them, and the speakers' lines."""

import logging
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pagenerator.corpus import Reading
from pagenerator.errors import InputError
from pagenerator.evaluation.examples import Examples
from pagenerator.evaluation.replies import read_replies
from pagenerator.evaluation.run import AnyModel, Data, Source, load_examples, load_responder
from pagenerator.evaluation.systems import System, ask, decoding_for, unique_names
from pagenerator.study.protocol import MOST_LINES, Case, Plan, Profile
from pagenerator.study.store import Study, require_new

logger = logging.getLogger(__name__)


def create_study(
    out: Source,
    data: Data,
    models: Sequence[AnyModel] = (),
    replies: Sequence[Source] = (),
    plan: Plan | None = None,
    reading: Reading | None = None,
    **decoding: Any,
) -> Study:
    """Sample test pairs that none of `models` trained on, and write the study to `out`.

    `data`, `models`, `replies`, `reading` and `decoding` are as for `evaluate`, and with the same
    seed the raters see the very replies that it scores.

    Raises:
        InputError: For a bad option, source, folder or file, or if `out` exists.
    """
    plan = plan or Plan()
    require_new(Path(out))
    if not models and not replies:
        raise InputError("Give a model's folder, or a file with --replies, for the raters to rate.")
    names = unique_names([*models, *replies])
    responders = [load_responder(model) for model in models]
    examples = load_examples(data, reading, responders, [], "test", None, plan.seed)
    prompts = {position: examples.prompt(position) for position in _sample(examples, plan)}

    from_files = [
        System(name, read_replies(path, examples))
        for name, path in zip(names[len(models) :], replies, strict=True)
    ]
    from_models = [
        ask(name, responder, list(prompts.values()), decoding_for(responder, decoding))
        for name, responder in zip(names, responders, strict=False)
    ]
    cases = [
        Case(
            prompt.query,
            examples.held_out[position].speaker,
            int(examples.conversations[position]),
            {system.name: system.replies[prompt] for system in (*from_models, *from_files)},
        )
        for position, prompt in prompts.items()
    ]
    signature = [f"data:{examples.corpus.fingerprint}|seed:{plan.seed}|resampled:{examples.unit}"]
    signature += [f"{system.name}: {system.signature}" for system in from_models]
    return Study.create(out, cases, _profiles(examples, cases), plan, "\n".join(signature))


def _sample(examples: Examples, plan: Plan) -> list[int]:
    """Positions in the test split, drawn uniformly among the pairs of well-known speakers."""
    known = {s.id for s in examples.corpus.speakers if s.replies >= plan.min_lines}
    counts = Counter(pair.speaker for pair in examples.pairs if pair.speaker in known)
    chosen = dict(counts.most_common(plan.speakers))
    positions = [i for i in examples.scored if examples.held_out[i].speaker in chosen]
    if not positions:
        raise InputError(
            f"No test pair has a speaker with {plan.min_lines} training replies for the raters to "
            "read. Add more chats, or lower --min-lines."
        )
    if len(positions) < plan.queries:
        logger.warning("Only %d test pairs qualify, so the study takes them all.", len(positions))
    return examples.random("study").permutation(positions)[: plan.queries].tolist()


def _profiles(examples: Examples, cases: Sequence[Case]) -> dict[str, Profile]:
    """For each speaker in `cases`, a random sample of their different training replies."""
    said: dict[str, list[str]] = {case.speaker: [] for case in cases}
    for pair in examples.training:
        if pair.speaker in said:
            said[pair.speaker].append(pair.reply)
    random, profiles = examples.random("lines"), {}
    for speaker, lines in said.items():
        shuffled = dict.fromkeys(lines[i] for i in random.permutation(len(lines)))
        name = examples.corpus.speakers.find(speaker).name
        profiles[speaker] = Profile(name, list(shuffled)[:MOST_LINES])
    return profiles
