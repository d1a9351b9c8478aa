"""`evaluate`: from models, files of replies and data to a report."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from pagenerator.corpus import Corpus, Provenance, Reading, read_corpus
from pagenerator.errors import InputError
from pagenerator.evaluation.catalogue import choose_metrics
from pagenerator.evaluation.evaluator import Evaluator
from pagenerator.evaluation.examples import Examples, Split
from pagenerator.evaluation.replies import all_prompts, read_replies, save_prompts
from pagenerator.evaluation.report import Report
from pagenerator.evaluation.scores import Result
from pagenerator.evaluation.systems import (
    FIXED_ROWS,
    REAL,
    System,
    ask,
    decoding_for,
    fixed_rows,
    unique_names,
)
from pagenerator.metrics.vectors import read_vectors
from pagenerator.responder import HasSpeakers, Prompt, Responder

logger = logging.getLogger(__name__)

Source = str | Path
AnyModel = Responder | Source
Models = AnyModel | Sequence[AnyModel] | Mapping[str, AnyModel]
Data = Corpus | Source | Sequence[Source]


def evaluate(
    models: Models = (),
    data: Data = (),
    *,
    replies: Source | Sequence[Source] = (),
    reference: AnyModel | None = None,
    other_seed: AnyModel | None = None,
    vectors: Source | None = None,
    metrics: str | Iterable[str] | None = None,
    split: Split = "test",
    limit: int | None = None,
    seed: int = 0,
    reading: Reading | None = None,
    **decoding: Any,
) -> Report:
    """Score models and files of replies on the same held-out pairs, beside three fixed rows.

    Args:
        models: A Responder or a model's folder, several, or a mapping from their names.
        data: The chats: a source, several, or a Corpus. No model is scored on a conversation that
            it, or any of the others, trained on.
        replies: Files of pair lines, which answer the split's pairs or `write_prompts`' lines.
        reference: A trained s2sa, for uRank.
        other_seed: An s2sa of another seed, whose uRank is the control for mere difference.
        vectors: A GloVe or word2vec text file, for the embedding metrics.
        metrics: Names of metrics, "default" or "all".
        split: "valid" while tuning, "test" for results.
        limit: Score a random sample of this many pairs.
        seed: Fixes the sample, the groups, the replies' randomness and the bootstrap.
        reading: How to read `data`, over the settings that the models store.
        **decoding: Fields of `Decoding`. They change each model's `evaluation_decoding`, which is
            greedy search with repeats allowed for a model that has none.

    Raises:
        InputError: For a bad option, source, folder or file.
    """
    chosen = choose_metrics(metrics)
    decoding_for(None, decoding)  # What is quick to refuse comes before what is slow to do.
    if vectors is not None:
        read_vectors(vectors, (), lines=10)
    given, files = _listed(models), _listed(replies)
    names = unique_names([*given, *files], list(models) if isinstance(models, Mapping) else ())
    responders = [load_responder(model) for model in given]
    references = [
        model if model is None else load_responder(model) for model in (reference, other_seed)
    ]
    examples = load_examples(data, reading, responders, references, split, limit, seed)
    examples, answers = read_files(files, examples)

    evaluator = Evaluator(examples, chosen, vectors, *references)
    from_files = map(System, names[len(given) :], answers)
    from_models = [
        ask(name, responder, evaluator.prompts, decoding_for(responder, decoding))
        for name, responder in zip(names, responders, strict=False)
    ]
    results = evaluator.score([*from_models, *from_files, *fixed_rows(examples, evaluator.prompts)])
    explain_omissions(results)
    return evaluator.report(results)


def write_prompts(
    path: Source,
    data: Data,
    models: Models = (),
    *,
    split: Split = "test",
    limit: int | None = None,
    seed: int = 0,
    reading: Reading | None = None,
) -> int:
    """Write every (query, speaker) that `evaluate` wants answered, and return their number."""
    responders = [load_responder(model) for model in _listed(models)]
    prompts = all_prompts(load_examples(data, reading, responders, [], split, limit, seed))
    save_prompts(path, prompts)
    return len(prompts)


def explain_omissions(results: Mapping[str, Result]) -> None:
    """Log why metrics are left out, once for each reason."""
    shown = [name for name in results if name not in FIXED_ROWS] or [REAL]
    metrics, systems = defaultdict(list), defaultdict(list)
    for name in shown:
        for metric, reason in results[name].omitted.items():
            metrics[reason].append(metric)
            systems[reason].append(name)
    for reason in metrics:
        which, whose = (", ".join(dict.fromkeys(group[reason])) for group in (metrics, systems))
        logger.info("Left out %s for %s: %s.", which, whose, reason)
    coverage = results[REAL].scores.get("vector_coverage")
    if coverage and coverage.value < 0.5:
        logger.warning(
            "--vectors has only %.0f%% of the real replies' words.", coverage.value * 100
        )


def load_examples(
    data: Data,
    reading: Reading | None,
    responders: Sequence[Responder],
    references: Sequence[Responder | None],
    split: Split,
    limit: int | None,
    seed: int,
) -> Examples:
    """The pairs that no model trained on, by the speakers whom all of `responders` know."""
    stored = (getattr(model, "provenance", None) for model in (*responders, *references))
    provenance = [found for found in stored if isinstance(found, Provenance)]
    if isinstance(data, Corpus):
        corpus = data.respecting(provenance)
    elif sources := _listed(data):
        corpus = read_corpus(sources, reading, provenance)
    else:
        raise InputError("Give --data (data= in Python) the chats to take held-out pairs from.")
    known = [model.speakers for model in responders if isinstance(model, HasSpeakers)]
    return _announced(Examples(corpus, split, limit, seed, known))


def read_files(
    paths: Sequence[Source], examples: Examples
) -> tuple[Examples, list[dict[Prompt, str]]]:
    """The examples that every file of replies answers, and each file's replies."""
    answers = [read_replies(path, examples) for path in paths]
    if not all(prompt in replies for replies in answers for prompt in examples.prompts):
        corpus, known = examples.corpus, [*examples.known, examples.corpus.speakers]
        narrowed = Examples(corpus, examples.split, len(examples.sample), examples.seed, known)
        examples = _announced(narrowed)
    return examples, answers


def _announced(examples: Examples) -> Examples:
    if unseen := set(examples.sample) - set(examples.scored):
        logger.info(
            "Left out %s of %s %s pairs, by %s speaker(s) that a system never saw.",
            f"{len(unseen):,}",
            f"{len(examples.sample):,}",
            examples.split,
            f"{len({examples.held_out[i].speaker for i in unseen}):,}",
        )
    return examples


def _listed(given: object) -> list[Any]:
    if isinstance(given, Mapping):
        return list(given.values())
    several = isinstance(given, Iterable) and not isinstance(given, str | Responder)
    return list(given) if several else [given]  # type: ignore[call-overload]


def load_responder(model: object) -> Responder:
    """The model in a folder, or `model` itself if it is a Responder."""
    if isinstance(model, str | Path):
        if Path(model).is_file():
            raise InputError(
                f"{model} is a file, not a model's folder. Put --replies before each file of "
                "replies, and --data before each source."
            )
        from pagenerator.decoding.model import Model  # Only now is torch needed.

        return Model.load(model)
    if not isinstance(model, Responder):
        raise InputError(
            f"A {type(model).__name__} is neither a model's folder nor a Responder. "
            "Give it a method respond(prompts, decoding) that returns a list of replies."
        )
    return model
