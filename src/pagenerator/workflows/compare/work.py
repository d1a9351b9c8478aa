"""What one worker does: time a step, train a run, or score a run."""

import hashlib
import json
import tempfile
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from pagenerator.corpus import Corpus
from pagenerator.evaluation.evaluator import Evaluator
from pagenerator.evaluation.examples import Examples, Split
from pagenerator.evaluation.run import load_responder
from pagenerator.evaluation.scores import Result
from pagenerator.evaluation.systems import ask, decoding_for, fixed_rows
from pagenerator.model.settings import Settings
from pagenerator.responder import Prompt
from pagenerator.workflows.compare.folder import Folder, Run, Scored, write_whole

_TIMING_MINUTES = 0.25
_SAMPLE_QUERIES = 6
_SAMPLE_VOICES = 2
_MAPPED_SPEAKERS = (20, 300)  # The eligible ones, within these bounds.


@dataclass(frozen=True)
class Scoring:
    """The options of `evaluate` that all runs are scored with."""

    metrics: list[str]
    vectors: str | Path | None
    split: Split
    limit: int | None
    decoding: dict[str, Any]


@dataclass
class Work:
    """One comparison's data and options. Every worker process gets a copy."""

    corpus: Corpus
    folder: Folder
    settings: Settings
    scoring: Scoring

    @cached_property
    def references(self) -> list[Run]:
        """uRank's reference, and the s2sa of another seed that is its control."""
        first = self.settings.seed
        return (
            [Run("s2sa", first), Run("s2sa", first + 1)] if "urank" in self.scoring.metrics else []
        )

    @cached_property
    def examples(self) -> Examples:
        """The pairs that every run is scored on."""
        speakers = self.corpus.speakers
        return Examples(self.corpus, self.scoring.split, self.scoring.limit, known=[speakers])

    @cached_property
    def key(self) -> str:
        """Differs whenever the scores of the same models could."""
        path = self.scoring.vectors and Path(self.scoring.vectors)
        vectors = path and (path.name, path.is_file() and path.stat().st_size)
        options = [version("pagenerator"), vars(self.scoring) | {"vectors": vectors}]
        return hashlib.sha256(json.dumps(options, sort_keys=True).encode()).hexdigest()[:8]

    @cached_property
    def samples(self) -> list[list[Prompt]]:
        """Some random queries for the report, each for its own speaker and for a few others."""
        examples = self.examples
        groups = dict(zip(examples.sample, examples.groups, strict=False))
        samples = []
        for position in examples.random("shown").permutation(examples.scored)[:_SAMPLE_QUERIES]:
            own = examples.prompt(int(position))
            others = [
                prompt for prompt in groups.get(position, ()) if prompt.speaker != own.speaker
            ]
            samples.append([own, *others[:_SAMPLE_VOICES]])
        return samples

    def steps_a_minute(self, model: str) -> float:
        """How fast `model` trains, by a short run that is then thrown away."""
        minutes = min(_TIMING_MINUTES, self.settings.minutes or _TIMING_MINUTES)
        with tempfile.TemporaryDirectory() as scratch:
            out = Path(scratch) / model
            self._train(out, model=model, steps=None, minutes=minutes, log_every=1)
            last = [line for line in read_log(out) if "nll" in line][-1]
        return 60 * last["step"] / max(last["seconds"], 1e-3)

    def train(self, run: Run, steps: int) -> None:
        """Train a run for exactly `steps`, or continue it."""
        self._train(self.folder.model(run), **run._asdict(), steps=steps, minutes=None)

    def score(self, run: Run) -> None:
        """Score a trained run, and store what the report needs."""
        model = load_responder(self.folder.model(run))
        shown = [prompt for prompts in self.samples for prompt in prompts]
        prompts = list(dict.fromkeys([*self._evaluator.prompts, *shown]))
        system = ask(str(run), model, prompts, decoding_for(model, self.scoring.decoding))
        scored = Scored(
            result=self._evaluator.score([system])[system.name],
            samples=[system.replies[prompt] for prompt in shown],
            speaker_map=_speaker_map(model, len(self.examples.eligible)),
        )
        write_whole(self.folder.scores(run, self.key), scored.model_dump_json())

    def fixed_rows(self) -> tuple[Evaluator, dict[str, Result]]:
        """The scores of the rows that need no model."""
        evaluator = Evaluator(self.examples, self.scoring.metrics, self.scoring.vectors)
        return evaluator, evaluator.score(fixed_rows(self.examples, evaluator.prompts))

    @cached_property
    def _evaluator(self) -> Evaluator:
        references = [load_responder(self.folder.model(run)) for run in self.references]
        return Evaluator(self.examples, self.scoring.metrics, self.scoring.vectors, *references)

    def _train(self, out: Path, **changes: Any) -> None:
        from pagenerator.workflows.training import train_on

        train_on(self.corpus, out, self.settings.model_copy(update=changes), resume=True)


def read_log(model_folder: Path) -> list[dict[str, float]]:
    """The lines of a model's training log."""
    text = (model_folder / "log.jsonl").read_text(encoding="utf-8")
    return [json.loads(line) for line in text.splitlines()]


def _speaker_map(model: Any, eligible: int) -> dict[str, tuple[float, float]]:
    """The first two principal components of the embeddings of those who say most."""
    embeddings = model.speaker_embeddings()
    if embeddings is None or min(embeddings.shape) < 2:
        return {}
    embeddings = embeddings[: np.clip(eligible, *_MAPPED_SPEAKERS)]
    centred = embeddings - embeddings.mean(axis=0)
    points = centred @ np.linalg.svd(centred, full_matrices=False).Vh[:2].T
    return {s.id: (x, y) for s, (x, y) in zip(model.speakers, points.tolist(), strict=False)}
