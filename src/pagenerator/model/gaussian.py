"""The diagonal Gaussians of the prior and the posterior."""

import math
from typing import NamedTuple

from torch import Tensor


class Gaussian(NamedTuple):
    """A diagonal Gaussian for each row; both fields have shape (..., latent)."""

    mean: Tensor
    log_variance: Tensor

    @property
    def variance(self) -> Tensor:
        """The square of sigma."""
        return self.log_variance.exp()

    @property
    def deviation(self) -> Tensor:
        """The paper's sigma."""
        return (0.5 * self.log_variance).exp()

    def draw(self, noise: Tensor) -> Tensor:
        """z by reparametrisation of standard normal `noise`."""
        return self.mean + self.deviation * noise.to(self.mean)

    def log_density(self, z: Tensor) -> Tensor:
        """log N(z), summed over the last dimension."""
        squared = (z - self.mean).square() / self.variance
        return -0.5 * (squared + self.log_variance + math.log(2 * math.pi)).sum(-1)


def kl_divergence(posterior: Gaussian, prior: Gaussian) -> Tensor:
    """KL(posterior || prior), summed over the last dimension."""
    log_ratio = posterior.log_variance - prior.log_variance
    shift = (posterior.mean - prior.mean).square() / prior.variance
    return 0.5 * (log_ratio.exp() + shift - 1 - log_ratio).sum(-1)
