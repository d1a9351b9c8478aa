"""What evaluation, the study and the server know of a model: replies to prompts, on text.

Only `Responder` is required. Each other protocol is an optional ability, found with `isinstance`.
"""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, Protocol, Self, runtime_checkable

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from pagenerator.errors import InputError, describe_invalid
from pagenerator.speakers import Speakers


class Prompt(NamedTuple):
    """One request for a reply. Its result must not depend on the other prompts in its batch.

    Attributes:
        query: The line to answer.
        speaker: The id of the speaker who answers, or None for the neutral voice.
        seed: Fixes all randomness of this reply.
    """

    query: str
    speaker: str | None = None
    seed: int = 0


class Decoding(BaseModel):
    """How replies are chosen."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )

    style: float = Field(1.0, ge=0, le=5)
    """How strongly the speaker shows: 0 is neutral, 1 natural, and more is caricature."""
    search: Literal["greedy", "sample", "beam"] | None = None
    """Default: the model's own, which is a mild sampling if it is guided, and else greedy."""
    temperature: float = Field(1.0, gt=0, le=10)
    """When sampling: below 1 is safer, above 1 wilder."""
    top_p: float = Field(0.9, gt=0, le=1)
    """When sampling: draw from the likeliest tokens that together have this probability."""
    top_k: int = Field(64, ge=1)
    """When sampling: consider no more than this many of the likeliest tokens."""
    beams: int = Field(5, ge=1, le=100)
    """The width of a beam search."""
    noise: float | None = Field(None, ge=0, le=5)
    """Scales the noise of z: 0 takes the prior's mean, 1 the prior. Default: the model's own."""
    min_tokens: int = Field(1, ge=1, le=256)
    """The fewest tokens in a reply."""
    max_tokens: int = Field(48, ge=1, le=256)
    """The most tokens in a reply."""
    repeats: bool = False
    """Let a reply repeat itself freely, as in the paper's tables."""
    rare_tokens: bool = False
    """Also consider tokens beyond the 8,192 commonest, if the model has more. It is slower."""

    @model_validator(mode="after")
    def _lengths_fit(self) -> Self:
        if self.min_tokens > self.max_tokens:
            raise ValueError("min_tokens must not exceed max_tokens")
        return self

    @model_validator(mode="before")
    @classmethod
    def _implied_search(cls, options: Any) -> Any:
        """A sampling option, or `beams`, selects its search."""
        if isinstance(options, dict) and "search" not in options:
            if "beams" in options:
                return options | {"search": "beam"}
            if options.keys() & {"temperature", "top_p", "top_k"}:
                return options | {"search": "sample"}
        return options

    @classmethod
    def create(cls, **options: Any) -> Self:
        """Options as a user typed them.

        Raises:
            InputError: If an option is unknown or invalid.
        """
        try:
            return cls(**options)
        except ValidationError as error:
            raise InputError(f"Invalid decoding option: {describe_invalid(error)}.") from None


@runtime_checkable
class Responder(Protocol):
    """Anything that replies."""

    def respond(self, prompts: Sequence[Prompt], decoding: Decoding) -> list[str]:
        """One reply for each prompt, in order. Any number of prompts may be given."""


@runtime_checkable
class Proposer(Protocol):
    """A responder that lists its best replies, as uRank's reference must."""

    def candidates(self, prompts: Sequence[Prompt], count: int) -> list[list[str]]:
        """For each prompt, up to `count` different beam-search replies, best first."""


@runtime_checkable
class Scorer(Protocol):
    """A responder that scores given replies (uRank)."""

    @property
    def latent(self) -> bool:
        """Whether scores depend on the seed."""

    def score(
        self, prompts: Sequence[Prompt], candidates: Sequence[Sequence[str]]
    ) -> list[list[float]]:
        """The summed log-probability of each prompt's candidates, end token included.

        A latent model scores all of one prompt's candidates under one z from its prior.
        """


@runtime_checkable
class LanguageModel(Protocol):
    """A responder that gives the likelihood of real replies (perplexity)."""

    def log_likelihood(self, prompts: Sequence[Prompt], replies: Sequence[str]) -> list[float]:
        """log p(reply | query, speaker) in nats, end token included and z summed out."""


@runtime_checkable
class HasSpeakers(Protocol):
    """A responder that can answer only as certain speakers."""

    @property
    def speakers(self) -> Speakers:
        """The speakers that it knows."""
