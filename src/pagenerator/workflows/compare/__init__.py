"""Trains several models alike, scores them alike, and writes the paper's tables."""

from pagenerator.workflows.compare.run import compare

__all__ = ["compare"]
