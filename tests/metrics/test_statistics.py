from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from pagenerator.metrics.shuffling import derangement
from pagenerator.metrics.statistics import Bootstrap, average, mean, p_value

N = 400
BOOTSTRAP = Bootstrap(N)


def estimate(values):
    return BOOTSTRAP.estimate(mean(values), np.arange(len(values)))


def test_a_resample_in_which_no_example_counts_is_no_score_of_zero():
    one_long_reply = mean([1, 0, 0], [1, 0, 0])
    assert Bootstrap(3).estimate(one_long_reply, [0, 1, 2]).interval == (1, 1)


def test_interval_agrees_with_the_t_interval():
    values = np.random.default_rng(0).normal(size=N)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert estimate(values).interval == pytest.approx(expected, abs=0.01)


def test_copies_within_a_conversation_do_not_narrow_the_interval():
    values = np.random.default_rng(0).normal(size=N)
    tenfold = BOOTSTRAP.estimate(mean(values.repeat(10)), np.arange(N).repeat(10))
    assert tenfold.interval == pytest.approx(estimate(values).interval)


@pytest.mark.parametrize("shift", [0, 0.005, 0.01, 0.05])
def test_p_value_agrees_with_the_paired_t_test(shift):
    first, noise = np.random.default_rng(1).normal(size=(2, N))
    second = first + 0.1 * noise + shift
    expected = stats.ttest_rel(first, second).pvalue
    assert p_value(estimate(first), estimate(second)) == pytest.approx(expected, abs=0.03)


def test_equal_scores_and_tiny_samples_are_never_significant():
    assert p_value(estimate([0.1] * N), estimate([0.1 + 1e-12] * N)) == 1
    assert p_value(estimate([1, 1, 1]), estimate([0, 0, 0])) == 1 / 4
    assert estimate([1, 1, 1]).interval == (1, 1)


def test_averaging_estimates_equals_estimating_the_average():
    values = np.random.default_rng(2).normal(size=(3, N))
    joined, direct = average([estimate(row) for row in values]), estimate(values.mean(axis=0))
    assert (joined.value, *joined.interval) == pytest.approx((direct.value, *direct.interval))


@given(st.lists(st.integers(0, 3), min_size=1))
def test_derangement_mismatches_as_many_as_any_permutation_could(labels):
    order = derangement(labels, np.random.default_rng(0))
    assert sorted(order) == list(range(len(labels)))
    unavoidable = max(0, 2 * max(Counter(labels).values()) - len(labels))
    assert sum(labels[i] == label for i, label in zip(order, labels, strict=True)) == unavoidable
