"""Runs the metrics over any Responder or file of replies, and reports them."""

from pagenerator.evaluation.attribution import Attribution, AttributionTask, attribution_task
from pagenerator.evaluation.report import Report
from pagenerator.evaluation.run import evaluate, write_prompts
from pagenerator.evaluation.scores import Score

__all__ = [
    "Attribution",
    "AttributionTask",
    "Report",
    "Score",
    "attribution_task",
    "evaluate",
    "write_prompts",
]
