"""The seam between the persona model and whatever reads and writes text."""

from abc import ABC, abstractmethod
from typing import NamedTuple, Protocol

import torch
from torch import Tensor, nn

from pagenerator.model.noise import NO_DROPOUT, Dropout
from pagenerator.model.sequences import Padded


def table(rows: int, width: int, deviation: float) -> nn.Parameter:
    """A table of random vectors, one for each token or speaker."""
    bound = deviation * 3**0.5
    return nn.Parameter(torch.empty(rows, width).uniform_(-bound, bound))


class Encoded(NamedTuple):
    """Encoded texts.

    Attributes:
        summary: (batch, summary_size), the paper's h_q or h_r.
        memory: (batch, time, ...), what a decoder attends over.
        mask: (batch, time), true at real tokens.
    """

    summary: Tensor
    memory: Tensor
    mask: Tensor

    def take(self, rows: Tensor) -> "Encoded":
        """The texts at `rows`, which may repeat."""
        return Encoded(*(field[rows] for field in self))


class Decoder(Protocol):
    """A decoder in mid-reply, with `width` hypotheses for each query."""

    def step(self, tokens: Tensor) -> Tensor:
        """Read (batch, width) tokens and give (batch, width, feature_size) output features."""

    def keep(self, rows: Tensor) -> None:
        """Go on with only these queries."""

    def reorder(self, parents: Tensor) -> None:
        """Go on with copies of each query's hypotheses at (batch, new width) `parents`."""


class Backbone(nn.Module, ABC):
    """Encodes text, and decodes under a condition made of z and the speaker's embedding.

    Attributes:
        summary_size: The width of an encoded text's summary.
        feature_size: The width of the features that the output layer turns into logits.
        longest_reply: The most tokens of a reply that it can read, if there is a limit.
    """

    summary_size: int
    feature_size: int
    longest_reply: int | None = None

    @abstractmethod
    def output_layer(self) -> tuple[Tensor, Tensor]:
        """The (vocabulary, feature_size) weight and (vocabulary,) bias that give logits."""

    @abstractmethod
    def start_from_unigram(self, log_frequencies: Tensor) -> None:
        """Take from the tokens' log frequencies whatever the weights do not know yet."""

    @abstractmethod
    def encode(self, texts: Padded, dropout: Dropout = NO_DROPOUT) -> Encoded:
        """Read queries or replies."""

    @abstractmethod
    def decode(
        self, queries: Encoded, condition: Tensor, replies: Padded, dropout: Dropout = NO_DROPOUT
    ) -> Tensor:
        """Teacher forcing: the (tokens, feature_size) features that predict `replies.flat`."""

    @abstractmethod
    def start(self, queries: Encoded, condition: Tensor) -> Decoder:
        """Begin to reply, with one hypothesis for each of (batch, branches, size) conditions.

        However they are reordered, hypothesis i must stay under condition i modulo `branches`.
        The weights must not change after this is first called.
        """
