"""Batching, the optimiser, schedules, checkpoints and the training loop."""
