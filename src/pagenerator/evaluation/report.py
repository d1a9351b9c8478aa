"""The results of an evaluation, the tests between its systems, and their form as JSON."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from pagenerator.evaluation.attribution import SpeakerAttribution
from pagenerator.evaluation.catalogue import METRICS, control_of
from pagenerator.evaluation.systems import FIXED_ROWS
from pagenerator.metrics.statistics import SIGNIFICANT, Estimate, p_value


class Score(BaseModel):
    """One metric of one system, with its 95% interval."""

    value: float
    low: float
    high: float
    signature: str
    examples: int
    examples_left_out: int
    speakers_left_out: int
    conversations: int
    resampled: list[float] = Field(repr=False)
    seeds: list[float] | None = None
    """Where `value` is a mean over training seeds, each seed's own."""

    @property
    def estimate(self) -> Estimate:
        """The score as the paired tests take it."""
        return Estimate(self.value, np.array(self.resampled), self.conversations)


def estimate_fields(estimate: Estimate) -> dict[str, Any]:
    """The fields of a `Score` that an estimate gives."""
    low, high = estimate.interval
    fields = {"value": estimate.value, "low": low, "high": high}
    return {**fields, "conversations": estimate.conversations, "resampled": [*estimate.resampled]}


class Result(BaseModel):
    """All that was measured of one system."""

    scores: dict[str, Score] = {}
    omitted: dict[str, str] = {}
    """Why each metric that has no score has none."""
    speakers: dict[str, SpeakerAttribution] = {}
    """Attribution for each speaker."""


@dataclass(frozen=True, repr=False)
class Report:
    """Scores by system and metric: `report["family"]["bleu1"].value`. Print it for the tables."""

    results: dict[str, Result]
    signature: str
    speakers: dict[str, str]
    """The eligible speakers' labels by id, those with most training replies first."""

    def __getitem__(self, system: str) -> dict[str, Score]:
        return self.results[system].scores

    def __repr__(self) -> str:
        from pagenerator.evaluation.tables import as_text

        return as_text(self)

    def p_value(self, metric: str, first: str, second: str) -> float:
        """The paired bootstrap test that two systems differ on a metric."""
        return p_value(self[first][metric].estimate, self[second][metric].estimate)

    def p_control(self, metric: str, system: str) -> float | None:
        """The same test between a system's score and its control, if it has one."""
        control = self[system].get(control_of(metric))
        return p_value(self[system][metric].estimate, control.estimate) if control else None

    def best(self, metric: str) -> str | None:
        """The system that beats every other at p <= 0.01. The fixed rows do not compete."""
        rivals = [name for name in self._having(metric) if name not in FIXED_ROWS]
        better = METRICS[metric].better
        if len(rivals) < 2 or not better:
            return None
        *others, leader = sorted(rivals, key=lambda name: better * self[name][metric].value)
        wins = all(self.p_value(metric, leader, other) <= SIGNIFICANT for other in others)
        return leader if wins else None

    def as_dict(self) -> dict[str, Any]:
        """What `pagenerator evaluate --json` prints."""
        results = self.results.items()
        return {
            "systems": {
                name: {metric: self._described(name, metric) for metric in result.scores}
                for name, result in results
            },
            "signature": self.signature,
            "best": {metric: best for metric in METRICS if (best := self.best(metric))},
            "tests": [
                {"metric": metric, "systems": [a, b], "p": self.p_value(metric, a, b)}
                for metric in METRICS
                for a, b in combinations(self._having(metric), 2)
                if a not in FIXED_ROWS or b not in FIXED_ROWS
            ],
            "omitted": {name: result.omitted for name, result in results if result.omitted},
            "speakers": {
                name: {speaker: score._asdict() for speaker, score in result.speakers.items()}
                for name, result in results
                if result.speakers
            },
        }

    def _having(self, metric: str) -> list[str]:
        return [name for name in self.results if metric in self[name]]

    def _described(self, system: str, metric: str) -> dict[str, Any]:
        fields = self[system][metric].model_dump(exclude={"resampled"}, exclude_none=True)
        p = self.p_control(metric, system)
        return fields if p is None else {**fields, "p_control": p}
