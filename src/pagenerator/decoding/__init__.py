"""Greedy search, sampling, beam search and guidance over one step function; scoring of replies."""
