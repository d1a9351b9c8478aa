import numpy as np
import torch
from scipy import stats

from pagenerator.model.noise import Dropout, Noise


def test_draws_are_standard_normal_and_uncorrelated():
    noise = Noise.of_examples(seed=1, step=2, examples=np.arange(2000))
    draws = noise.normal("z", 8).numpy()
    assert stats.kstest(draws.ravel(), "norm").pvalue > 0.01
    others = [
        noise.normal("other", 8),
        Noise.of_examples(1, 3, np.arange(2000)).normal("z", 8),
        Noise.of_examples(2, 2, np.arange(2000)).normal("z", 8),
        Noise.of_examples(1, 2, np.arange(1, 2001)).normal("z", 8),
    ]
    assert np.abs(np.corrcoef(np.hstack([draws, *others]).T) - np.eye(40)).max() < 0.1


def test_an_examples_noise_does_not_depend_on_its_batch():
    together = Noise.of_examples(0, 5, np.array([7, 3, 9])).uniform("z", 4)
    assert (together[1] == Noise.of_examples(0, 5, np.array([3])).uniform("z", 4)[0]).all()


def test_dropout_keeps_the_mean_and_one_mask_over_time():
    dropped = Dropout(0.25, Noise.of(range(100)))("words", torch.ones(3, 100, 200))
    assert abs(dropped.mean() - 1) < 0.02
    assert abs((dropped == 0).float().mean() - 0.25) < 0.02
    assert torch.equal(dropped[0], dropped[2])


def test_a_tokens_mask_depends_on_the_step_but_not_on_the_batch():
    def mask(step, examples, tokens):
        dropout = Dropout(0.5, Noise.of_examples(0, step, np.array(examples)))
        return dropout.of_tokens(torch.tensor(tokens))("words", torch.ones(len(tokens), 64))[-1]

    assert torch.equal(mask(1, [0, 1], [3, 9]), mask(1, [5], [9]))
    assert not torch.equal(mask(1, [5], [9]), mask(2, [5], [9]))
    assert not torch.equal(mask(1, [5], [9]), mask(1, [5], [3]))
