"""The one network behind every variant: speakers, prior and posterior, over a backbone."""

from collections.abc import Mapping, Sequence, Sized
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from pagenerator.model.backbone import Backbone, Encoded, table
from pagenerator.model.gaussian import Gaussian
from pagenerator.model.lstm import LstmBackbone
from pagenerator.model.noise import NO_DROPOUT, Dropout
from pagenerator.model.pretrained import PretrainedBackbone
from pagenerator.model.sequences import Padded
from pagenerator.model.settings import Settings
from pagenerator.model.softmax import OutputLayer
from pagenerator.model.tokenizer import BaseTokenizer

UNKNOWN = 0
"""The unknown speaker's row of the speaker table. The model's n-th speaker has row n + 1."""


class GaussianHead(nn.Linear):
    """[mean; log variance] = W [inputs] + b."""

    def __init__(self, input_size: int, latent_size: int) -> None:
        super().__init__(input_size, 2 * latent_size)

    def distribution(self, *inputs: Tensor) -> Gaussian:
        """The fp32 Gaussian for each row of the concatenated `inputs`."""
        return Gaussian(*self(torch.cat(inputs, dim=-1)).float().chunk(2, dim=-1))


class Network(nn.Module):
    """The parts that a variant's switches ask for.

    A *voice* is a speaker's embedding, the paper's e_u. Where a variant has no use for a voice or
    for z, that tensor has width 0, so one code path serves them all.
    """

    def __init__(self, settings: Settings, tokens: Sized, speakers: int) -> None:
        """`tokens` is the tokenizer. A pretrained base's brings that base with it."""
        super().__init__()
        vocabulary = len(tokens)
        self.variant = variant = settings.variant
        self.latent_size = settings.latent_size * variant.latent
        voice_size = settings.bias_rank if variant.speaker_bias else settings.speaker_size
        voice_size *= variant.has_speaker
        condition_size = self.latent_size + voice_size * variant.speaker_in_decoder

        self.backbone: Backbone = (
            PretrainedBackbone(settings, tokens, condition_size)
            if isinstance(tokens, BaseTokenizer)
            else LstmBackbone(settings, vocabulary, condition_size)
        )
        summary_size = self.backbone.summary_size
        spread = 0.0 if variant.speaker_bias else 0.01  # a speaker with few lines keeps this noise
        self.voices = table(speakers + 1, voice_size, spread)
        if variant.speaker_bias:
            self.bias_basis = table(vocabulary, voice_size, 0.1)
        if variant.guided:
            self.voice_output = nn.Linear(voice_size, self.backbone.feature_size, bias=False)
        if variant.latent:
            prior_size = summary_size + voice_size * variant.speaker_in_prior
            self.prior_head = GaussianHead(prior_size, self.latent_size)
            self.posterior_head = GaussianHead(2 * summary_size, self.latent_size)
            self.bow_hidden = nn.Linear(summary_size + condition_size, settings.bow_size)
            self.bow_weight = table(vocabulary, settings.bow_size, 0.03)
            self.bow_bias = nn.Parameter(torch.zeros(vocabulary))

    @classmethod
    def restore(
        cls, settings: Settings, tokens: Sized, speakers: int, weights: Mapping[str, Tensor]
    ) -> Self:
        """A network with saved `weights`, which must fit it and be finite."""
        # "meta" allocates nothing, whatever sizes the settings claim.
        with torch.device("cpu" if settings.base else "meta"), torch.random.fork_rng(devices=[]):
            network = cls(settings, tokens, speakers)
        if differing := weights.keys() ^ network.trained_weights().keys():
            raise ValueError(f"{min(differing)} is missing or unknown")
        state = {name: weight.float() for name, weight in weights.items()}
        network.load_state_dict(state, strict=False, assign=True)
        if not all(weight.sum().isfinite() for weight in weights.values()):
            raise ValueError("some weights are not numbers")
        return network

    def trained_weights(self) -> dict[str, nn.Parameter]:
        """What training changes and a model folder holds: all but a pretrained base."""
        return {name: weight for name, weight in self.named_parameters() if weight.requires_grad}

    @property
    def device(self) -> torch.device:
        """Where the weights are."""
        return self.voices.device

    @torch.no_grad()
    def start_from_unigram(self, counts: Tensor) -> None:
        """Set the output biases to the tokens' log frequencies, which saves learning them."""
        log_frequencies = ((counts + 0.5) / (counts + 0.5).sum()).log()
        self.backbone.start_from_unigram(log_frequencies)
        if self.variant.latent:
            self.bow_bias.copy_(log_frequencies)

    def voice(self, speakers: Tensor) -> Tensor:
        """The (..., voice_size) embeddings at these rows of the speaker table."""
        if not self.variant.has_speaker:
            return self.voices.new_zeros(*speakers.shape, 0)
        return functional.embedding(speakers, self.voices, sparse=True)

    def blend(self, mixtures: Sequence[Mapping[int, float]]) -> Tensor:
        """The (batch, voice_size) weighted sums of rows of the speaker table."""
        entries = [(at, *entry) for at, mixture in enumerate(mixtures) for entry in mixture.items()]
        places, rows, shares = (
            torch.tensor(column, device=self.device) for column in zip(*entries, strict=True)
        )
        voices = self.voices.new_zeros(len(mixtures), self.voices.shape[1])
        return voices.index_add_(0, places, self.voices[rows] * shares[:, None])

    def prior(self, query: Tensor, voice: Tensor) -> Gaussian:
        """p(z | q, u), from (..., summary_size) and (..., voice_size)."""
        inputs = (query, voice) if self.variant.speaker_in_prior else (query,)
        return self.prior_head.distribution(*inputs)

    def posterior(self, query: Tensor, reply: Tensor) -> Gaussian:
        """q(z | q, r), from the two (batch, summary_size) summaries."""
        return self.posterior_head.distribution(query, reply)

    def draw(self, query: Tensor, voice: Tensor, noise: Tensor) -> Tensor:
        """(..., latent_size) z from the prior, given standard normal `noise` that broadcasts."""
        if not self.variant.latent:
            return voice[..., :0]
        return self.prior(query, voice).draw(noise)

    def condition(self, z: Tensor, voice: Tensor) -> Tensor:
        """What the decoder takes at every step."""
        return torch.cat([z, voice], dim=-1) if self.variant.speaker_in_decoder else z

    def accent(self, voice: Tensor) -> Tensor | None:
        """The speaker's constant term of the output features, in variants that have one."""
        if self.variant.guided:
            return self.voice_output(voice)
        if self.variant.speaker_bias:
            return functional.pad(voice, (self.backbone.feature_size, 0))
        return None

    @staticmethod
    def accented(features: Tensor, accent: Tensor) -> Tensor:
        """The backbone's features plus an accent, which may be wider."""
        extra = accent.shape[-1] - features.shape[-1]
        return (functional.pad(features, (0, extra)) if extra else features) + accent.to(features)

    def features(
        self,
        queries: Encoded,
        z: Tensor,
        voice: Tensor,
        replies: Padded,
        dropout: Dropout = NO_DROPOUT,
    ) -> Tensor:
        """The (tokens, width) inputs of `output_layer` that predict `replies.flat`."""
        features = self.backbone.decode(queries, self.condition(z, voice), replies, dropout)
        accent = self.accent(voice)
        if accent is None:
            return features
        return self.accented(features, accent.index_select(0, replies.places[0]))

    def output_layer(self) -> OutputLayer:
        """What turns features into logits.

        The factored speaker bias is a few more columns, which meet the accent's extra features.
        """
        weight, bias = self.backbone.output_layer()
        return OutputLayer(
            (weight, self.bias_basis) if self.variant.speaker_bias else (weight,), bias
        )

    def bow_features(self, query: Tensor, z: Tensor, voice: Tensor) -> Tensor:
        """The (batch, bow_size) hidden layer of the BOW head."""
        return self.bow_hidden(torch.cat([query, self.condition(z, voice)], dim=-1)).tanh()

    def bow_layer(self) -> OutputLayer:
        """What turns `bow_features` into logits."""
        return OutputLayer((self.bow_weight,), self.bow_bias)
