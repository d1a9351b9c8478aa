from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pagenerator import Decoding
from pagenerator.decoding.search import Candidates, beam_search, nucleus, single_search
from pagenerator.model.tokenizer import END

TOKENS, LONGEST = 4, 4


def distribution(prompt, prefix):
    rng = np.random.default_rng([prompt, len(prefix), *prefix])
    return np.log(rng.dirichlet(np.ones(TOKENS)))


class ToyStep:
    """A random model with state of its own, which goes wrong unless the search keeps it in step."""

    def __init__(self, prompts):
        self.states = [[(prompt, ())] for prompt in prompts]

    def __call__(self, history, count):
        if history.shape[2]:
            self.states = [
                [(p, (*prefix, token)) for (p, prefix), token in zip(row, last, strict=True)]
                for row, last in zip(self.states, history[:, :, -1], strict=True)
            ]
        scores = np.array([[distribution(*state) for state in row] for row in self.states])
        tokens = np.argsort(scores)[:, :, -count:]
        return Candidates(np.take_along_axis(scores, tokens, 2), tokens)

    def keep(self, rows):
        self.states = [self.states[row] for row in rows]

    def reorder(self, parents):
        self.states = [[row[p] for p in own] for row, own in zip(self.states, parents, strict=True)]


def exhaustive(prompt):
    def total(reply):
        tokens = [*reply, END][:LONGEST]
        return sum(distribution(prompt, tokens[:time])[t] for time, t in enumerate(tokens))

    every = (product(range(1, TOKENS), repeat=length) for length in range(LONGEST + 1))
    return sorted((list(reply) for replies in every for reply in replies), key=total, reverse=True)


@pytest.mark.parametrize("count", [1, 7])
def test_a_wide_beam_finds_what_exhaustive_search_finds(count):
    prompts = range(12)
    found = beam_search(ToyStep(prompts), len(prompts), LONGEST, width=81, count=count)
    assert found == [exhaustive(prompt)[:count] for prompt in prompts]


@given(st.lists(st.integers(0, 999), min_size=1, max_size=5), st.integers(1, 4))
def test_a_narrow_beam_does_not_depend_on_its_batch(prompts, width):
    together = beam_search(ToyStep(prompts), len(prompts), 6, width, width)
    assert together == [beam_search(ToyStep([p]), 1, 6, width, width)[0] for p in prompts]


def test_greedy_search_takes_the_likeliest_token_until_the_end():
    expected = []
    for prompt in range(30):
        reply = []
        while len(reply) < 6 and (token := distribution(prompt, reply).argmax()) != END:
            reply.append(token)
        expected.append(reply)
    assert single_search(ToyStep(range(30)), 30, 6) == expected


@pytest.mark.parametrize(
    ("options", "weights"),
    [
        ({"top_p": 1}, [0.1, 0.5, 0, 0.4]),
        ({"top_p": 0.8}, [0, 0.5, 0, 0.4]),
        ({"top_p": 0.3}, [0, 1, 0, 0]),
        ({"top_p": 1, "top_k": 2}, [0, 0.5, 0, 0.4]),
        ({"top_p": 1, "temperature": 0.5}, [0.01, 0.25, 0, 0.16]),
    ],
)
def test_sampling_follows_the_tempered_and_truncated_distribution(options, weights):
    scores = np.tile([np.log(0.1), np.log(0.5), -np.inf, np.log(0.4)], (1000, 1))
    chosen = nucleus(scores, (np.arange(1000) + 0.5) / 1000, Decoding(**options))
    shares = np.bincount(chosen, minlength=4) / 1000
    assert shares == pytest.approx(np.array(weights) / sum(weights), abs=0.002)
