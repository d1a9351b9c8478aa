"""Scores systems on one set of examples: replies, then statistics, then intervals."""

import hashlib
import json
import logging
from collections.abc import Mapping, Sequence
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

import numpy as np

from pagenerator.evaluation.catalogue import OTHER_SEED, control_of
from pagenerator.evaluation.examples import Examples, Unmeasurable
from pagenerator.evaluation.measures import Measured, Measures
from pagenerator.evaluation.probabilities import NOT_FINITE, Probabilities, check_reference
from pagenerator.evaluation.report import Report
from pagenerator.evaluation.scores import Result, Score, estimate_fields
from pagenerator.evaluation.systems import System
from pagenerator.metrics.statistics import RESAMPLES, Floats
from pagenerator.metrics.vectors import read_vectors
from pagenerator.metrics.words import words
from pagenerator.responder import Prompt, Scorer

logger = logging.getLogger(__name__)

_NEED_VECTORS = {"average", "extrema", "greedy", "vector_coverage"}


class Evaluator:
    """The chosen metrics, ready to be applied to any number of systems."""

    def __init__(
        self,
        examples: Examples,
        metrics: Sequence[str],
        vectors: str | Path | None = None,
        reference: object = None,
        other_seed: object = None,
    ) -> None:
        if other_seed is not None:
            check_reference(other_seed, "--other-seed")
        self.examples = examples
        self._metrics = metrics
        self._vectors = vectors if _NEED_VECTORS.intersection(metrics) else None
        self._other_seed = other_seed
        self._probabilities = Probabilities(examples, reference)
        self._measures = Measures(examples, self._probabilities)

    @cached_property
    def prompts(self) -> list[Prompt]:
        """What a system must answer for these metrics."""
        examples = self.examples
        kinds = {metric.split("_")[0].rstrip("12") for metric in self._metrics}
        own = (
            examples.prompts if kinds - {"urank", "perplexity", "attribution", "udistinct"} else []
        )
        groups = examples.groups if kinds & {"attribution", "udistinct"} else []
        repeats = examples.repeats if "udistinct" in kinds else []
        return list(dict.fromkeys(p for group in (own, *groups, *repeats) for p in group))

    @cached_property
    def signature(self) -> str:
        """The settings that all scores share. Scores compare only where this is the same."""
        examples = self.examples
        pairs = [pair[:3] for pair in examples.pairs]
        digest = hashlib.sha256(json.dumps([pairs, examples.eligible]).encode()).hexdigest()
        fields = {
            "version": version("pagenerator"),
            "split": examples.split,
            "examples": f"{len(pairs)}#{digest[:8]}",
            "training": len(examples.training),
            "seed": examples.seed,
            "words": "lower+jieba",
            "bootstrap": f"{RESAMPLES}x{examples.unit}",
            "vectors": self._vectors and Path(self._vectors).name,
        }
        return "|".join(f"{key}:{value}" for key, value in fields.items() if value is not None)

    def score(self, systems: Sequence[System]) -> dict[str, Result]:
        """Every chosen metric that each system supports."""
        vectors = None
        if self._vectors is not None:
            wanted = {word for pair in self.examples.pairs for word in words(pair.reply)}
            wanted.update(w for s in systems for p in self.examples.prompts for w in s.words[p])
            vectors = read_vectors(self._vectors, wanted)
        return {system.name: self._result(system, vectors) for system in systems}

    def report(self, results: dict[str, Result]) -> Report:
        """The report of what `score` gave."""
        find = self.examples.corpus.speakers.find
        labels = {speaker: find(speaker).label for speaker in self.examples.eligible}
        return Report(results, self.signature, labels)

    def _result(self, system: System, vectors: Mapping[str, Floats] | None) -> Result:
        result = Result()
        for metric in self._metrics:
            try:
                measured = self._measures.measure(metric, system, vectors)
                scores = [self._score(side, system.signature) for side in measured]
            except Unmeasurable as reason:
                result.omitted[metric] = str(reason)
                continue
            result.scores.update(zip((metric, control_of(metric)), scores, strict=False))
            if metric == "attribution" and measured[0].attribution:
                result.speakers = measured[0].attribution.speakers
            if metric == "urank" and self._other_seed_score:
                result.scores[OTHER_SEED] = self._other_seed_score
        return result

    @cached_property
    def _other_seed_score(self) -> Score | None:
        if not isinstance(self._other_seed, Scorer):
            return None
        speakers = [pair.speaker for pair in self.examples.pairs]
        try:
            statistics, settings = self._probabilities.urank(self._other_seed, speakers, 1)
        except Unmeasurable as reason:
            logger.info("Left out %s: %s.", OTHER_SEED, reason)
            return None
        return self._score(Measured(statistics, self.examples.scored, settings), "")

    def _score(self, measured: Measured, decoding: str) -> Score:
        examples = self.examples
        positions = np.asarray(measured.positions)
        with np.errstate(all="ignore"):
            estimate = examples.bootstrap.estimate(
                measured.statistics, examples.conversations[positions]
            )
        if not np.isfinite([estimate.value, *estimate.resampled]).all():
            raise Unmeasurable(NOT_FINITE)
        used = set(positions.tolist())
        if measured.grouped:
            speakers_left_out = len(examples.corpus.speakers) - len(examples.eligible)
        else:
            everyone = {examples.held_out[i].speaker for i in examples.sample}
            speakers_left_out = len(everyone - {examples.held_out[i].speaker for i in used})
        return Score(
            **estimate_fields(estimate),
            signature="|".join(filter(None, [self.signature, measured.settings, decoding])),
            examples=len(used),
            examples_left_out=len(set(examples.sample) - used),
            speakers_left_out=speakers_left_out,
        )
