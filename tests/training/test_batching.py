import numpy as np
import pytest
import torch

from pagenerator import Settings
from pagenerator.corpus import Pair
from pagenerator.model.tokenizer import END, Tokenizer
from pagenerator.speakers import Speaker, Speakers
from pagenerator.training.batching import Batches, sample_tokens
from pagenerator.training.examples import QUERY, REPLY, Examples
from pagenerator.training.team import Team

TOKENIZER = Tokenizer.train(["a b c d"] * 3, 300)
CPU = Team(torch.device("cpu"))


def examples(texts, settings):
    pairs = [Pair(query, reply, "Ana", 0, "train") for query, reply in texts]
    return Examples(pairs, TOKENIZER, Speakers([Speaker("Ana", "Ana", len(pairs))]), settings)


def test_a_long_query_keeps_its_end_and_a_cut_reply_gets_no_end_token():
    a, b, c, d = TOKENIZER.encode(["a b c d"])[0]
    settings = Settings.create(query_tokens=2, reply_tokens=3)
    stored = examples([("a b c d", "a b c d"), ("a", "b c d")], settings)
    assert stored.tokens(np.array([1, 0]), QUERY).tolist() == [a, END, c, d, END]
    assert stored.tokens(np.array([1, 0]), REPLY).tolist() == [b, c, d, END, a, b, c]


def test_an_epoch_has_each_example_once_in_batches_of_like_length():
    lengths = np.random.default_rng(0).integers(1, 30, (16 * 300, 2))
    settings = Settings.create(batch_size=16)
    batches = Batches(examples([("a " * q, "b " * r) for q, r in lengths], settings), settings, CPU)
    epoch = np.array([batches.chosen(step) for step in range(300)])
    assert sorted(epoch.ravel()) == list(range(len(lengths)))
    assert (16 * lengths[epoch].max(axis=1).sum(axis=0) / lengths.sum(axis=0) < 1.15).all()
    assert set(batches.chosen(300)) != set(epoch[0])
    assert (batches.chosen(5) == epoch[5]).all()


def test_a_token_sample_holds_the_targets_and_estimates_any_sum_without_bias():
    rng, weights = np.random.default_rng(0), 1 / np.arange(1.0, 401)
    values, targets, estimates = weights * rng.uniform(0.2, 5, 400), np.array([399, 7, 7, 250]), []
    for _ in range(3000):
        tokens, chances = sample_tokens(targets, weights, 40, rng)
        assert len(set(tokens)) == 40
        assert set(targets) <= set(tokens)
        estimates.append((values[tokens] / chances).sum())
    assert np.mean(estimates) == pytest.approx(values.sum(), rel=0.005)


def test_a_token_sample_grows_to_fit_its_targets_or_gives_way_to_the_exact_softmax():
    rng, weights = np.random.default_rng(0), np.ones(400)
    assert len(sample_tokens(np.arange(100), weights, 40, rng)[0]) > 125
    assert sample_tokens(np.arange(300), weights, 40, rng) is None
