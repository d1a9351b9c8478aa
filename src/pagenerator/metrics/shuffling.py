"""Mismatching examples, for the controls that use another example's speaker or reference."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import chain

import numpy as np


def derangement(labels: Sequence[Hashable], random: np.random.Generator) -> list[int]:
    """A random permutation that gives each position one with another label, as far as possible.

    Only a label that fills more than half of the positions meets itself. Since this is a
    permutation, a constant reply scores exactly the same against a control that is built on it.
    """
    positions = defaultdict(list)
    for position, label in enumerate(labels):
        positions[label].append(position)
    ordered = list(chain.from_iterable(positions.values()))
    commonest = max(map(len, positions.values()))
    partners = dict(zip(ordered, ordered[commonest:] + ordered[:commonest], strict=True))
    for a, b in random.integers(len(labels), size=(5 * len(labels), 2)).tolist():
        if labels[a] != labels[partners[b]] and labels[b] != labels[partners[a]]:
            partners[a], partners[b] = partners[b], partners[a]
    return [partners[position] for position in range(len(labels))]
