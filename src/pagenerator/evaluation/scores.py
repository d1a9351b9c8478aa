"""The scores of an evaluation, and the tests between its systems."""

from dataclasses import dataclass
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
class Scores:
    """Scores by system and metric."""

    results: dict[str, Result]
    signature: str
    speakers: dict[str, str]
    """The eligible speakers' labels by id, those with most training replies first."""

    def __getitem__(self, system: str) -> dict[str, Score]:
        return self.results[system].scores

    def p_value(self, metric: str, first: str, second: str) -> float:
        """The paired bootstrap test that two systems differ on a metric."""
        return p_value(self[first][metric].estimate, self[second][metric].estimate)

    def p_control(self, metric: str, system: str) -> float | None:
        """The same test between a system's score and its control, if it has one."""
        control = self[system].get(control_of(metric))
        return p_value(self[system][metric].estimate, control.estimate) if control else None

    def best(self, metric: str) -> str | None:
        """The system that beats every other at p <= 0.01. The fixed rows do not compete."""
        rivals = [name for name in self.having(metric) if name not in FIXED_ROWS]
        better = METRICS[metric].better
        if len(rivals) < 2 or not better:
            return None
        *others, leader = sorted(rivals, key=lambda name: better * self[name][metric].value)
        wins = all(self.p_value(metric, leader, other) <= SIGNIFICANT for other in others)
        return leader if wins else None

    def having(self, metric: str) -> list[str]:
        """The systems that have a score on a metric."""
        return [name for name in self.results if metric in self[name]]
