"""What an evaluation returns."""

from itertools import combinations
from typing import Any

from pagenerator.evaluation.catalogue import METRICS
from pagenerator.evaluation.scores import Scores
from pagenerator.evaluation.systems import FIXED_ROWS
from pagenerator.evaluation.tables import as_text


class Report(Scores):
    """Scores by system and metric: `report["family"]["bleu1"].value`. Print it for the tables."""

    def __repr__(self) -> str:
        return as_text(self)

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
                for a, b in combinations(self.having(metric), 2)
                if a not in FIXED_ROWS or b not in FIXED_ROWS
            ],
            "omitted": {name: result.omitted for name, result in results if result.omitted},
            "speakers": {
                name: {speaker: score._asdict() for speaker, score in result.speakers.items()}
                for name, result in results
                if result.speakers
            },
        }

    def _described(self, system: str, metric: str) -> dict[str, Any]:
        fields = self[system][metric].model_dump(exclude={"resampled"}, exclude_none=True)
        p = self.p_control(metric, system)
        return fields if p is None else {**fields, "p_control": p}
