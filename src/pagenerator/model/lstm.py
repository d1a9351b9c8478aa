"""The paper's backbone: a bidirectional LSTM encoder, and an LSTM decoder with attention."""

from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from pagenerator.model.backbone import Backbone, Decoder, Encoded, table
from pagenerator.model.kernels import Linear, half_linear, in_whole_blocks
from pagenerator.model.noise import NO_DROPOUT, Dropout
from pagenerator.model.recurrence import advance, lstm_states
from pagenerator.model.sequences import Padded
from pagenerator.model.settings import Settings
from pagenerator.model.tokenizer import END

_WORD_GAIN = 6  # torch initialises an LSTM for inputs much larger than these embeddings


def attend(states: Tensor, keys: Tensor, memory: Tensor, penalty: Tensor) -> Tensor:
    """Luong attention: (batch, width, memory_size) averages of `memory`.

    Args:
        states: (batch, width, size) decoder states.
        keys: (batch, size, time).
        memory: (batch, time, memory_size).
        penalty: (batch, 1, time), minus infinity at padding and 0 elsewhere.
    """
    scores = torch.baddbmm(penalty, states, keys, alpha=states.shape[-1] ** -0.5)
    return torch.bmm(scores.softmax(-1), memory)


def _attended(queries: Encoded, key: Linear) -> tuple[Tensor, Tensor, Tensor]:
    """The arguments of `attend` that are constant over a reply, in fp32."""
    penalty = queries.mask[:, None].float().log()
    return key(queries.memory).float().mT, queries.memory.float(), penalty


class _WordGates:
    """Each token's part of the decoder's gates, computed when a reply first holds that token."""

    def __init__(self, words: Tensor, weight: Tensor) -> None:
        self._words, self._layer = words, half_linear(weight)
        self._gates = words.new_empty(len(words), len(weight))  # unused rows take no memory
        self._known: set[int] = set()

    def __call__(self, tokens: Tensor) -> Tensor:
        if new := list(set(tokens.flatten().tolist()) - self._known):
            self._gates[new] = self._layer(self._words[new])
            self._known.update(new)
        return torch.embedding(self._gates, tokens)


class _StepLayers(NamedTuple):
    """The decoder's weights, laid out for one step at a time. The first three sum to the gates."""

    word: _WordGates
    state: Linear
    condition: Linear  # biases included
    combine: Linear
    key: Linear


class LstmBackbone(Backbone):
    """One layer each way in the encoder, one in the decoder, and no input feeding."""

    def __init__(self, settings: Settings, vocabulary: int, condition_size: int) -> None:
        super().__init__()
        words, size = settings.word_size, settings.decoder_size
        self.summary_size = 2 * settings.encoder_size
        self.feature_size = words if settings.tie_embeddings else size

        self.words = table(vocabulary, words, 0.1)
        self.rightward = nn.LSTM(words, settings.encoder_size)
        self.leftward = nn.LSTM(words, settings.encoder_size)
        same_size = self.summary_size == size
        self.bridge = nn.Identity() if same_size else nn.Linear(self.summary_size, size)
        self.decoder = nn.LSTM(words + condition_size, size)
        self.key = nn.Linear(self.summary_size, size, bias=False)
        self.combine = nn.Linear(size + self.summary_size, self.feature_size)
        self.output_weight = None if settings.tie_embeddings else table(vocabulary, size, 0.03)
        self.output_bias = nn.Parameter(torch.zeros(vocabulary))
        with torch.no_grad():
            for lstm in (self.rightward, self.leftward, self.decoder):
                next(lstm.parameters())[:, :words] *= _WORD_GAIN

    def output_layer(self) -> tuple[Tensor, Tensor]:
        return self.words if self.output_weight is None else self.output_weight, self.output_bias

    def start_from_unigram(self, log_frequencies: Tensor) -> None:
        self.output_bias.copy_(log_frequencies)

    def encode(self, texts: Padded, dropout: Dropout = NO_DROPOUT) -> Encoded:
        # Reversing each text within its own length keeps padding at the end in both directions.
        # That allows a dense LSTM, which is several times faster than a packed one.
        batch, time = texts.tokens.shape
        rows = torch.arange(batch, device=texts.tokens.device)
        last = texts.lengths - 1
        mirror = ((last - torch.arange(time, device=rows.device)[:, None]) % time) * batch + rows

        def mirrored(values: Tensor) -> Tensor:
            return values.flatten(0, 1).index_select(0, mirror.flatten()).view_as(values)

        words, index = self._embed(texts.tokens, dropout)
        unconditioned = words.new_zeros(batch, 0)
        rightward = lstm_states(self.rightward, words, index, unconditioned)
        leftward = mirrored(lstm_states(self.leftward, words, mirrored(index), unconditioned))
        ends = rightward.flatten(0, 1).index_select(0, mirror[0])
        summary = torch.cat([ends, leftward[0]], dim=-1)
        memory = torch.cat([rightward.transpose(0, 1), leftward.transpose(0, 1)], dim=-1)
        return Encoded(summary, memory, texts.mask)

    def decode(
        self, queries: Encoded, condition: Tensor, replies: Padded, dropout: Dropout = NO_DROPOUT
    ) -> Tensor:
        inputs = self._embed(functional.pad(replies.tokens[:, :-1], (1, 0), value=END), dropout)
        states = lstm_states(self.decoder, *inputs, condition, self.bridge(queries.summary))
        attended = _attended(queries, self.key)
        with torch.autocast(states.device.type, enabled=False):  # too small to gain from bf16
            context = attend(states.transpose(0, 1).float(), *attended).to(states)
        outputs = dropout("outputs", torch.cat([states, context.transpose(0, 1)], dim=-1))
        rows, steps = replies.places
        unpadded = outputs.flatten(0, 1).index_select(0, steps * len(condition) + rows)
        return self.combine(in_whole_blocks(unpadded))[: len(rows)].tanh()

    def start(self, queries: Encoded, condition: Tensor) -> Decoder:
        state = self.bridge(queries.summary)[:, None].expand(-1, condition.shape[1], -1)
        layers = self._step_layers
        return _LstmDecoder(layers, state, condition, _attended(queries, layers.key))

    def _embed(self, tokens: Tensor, dropout: Dropout) -> tuple[Tensor, Tensor]:
        """The distinct embeddings of (batch, time) tokens, and the (time, batch) row of each."""
        distinct, index = tokens.T.unique(return_inverse=True)
        words = functional.embedding(distinct, self.words, sparse=True)
        return dropout.of_tokens(distinct)("words", words), index.contiguous()

    @cached_property
    def _step_layers(self) -> _StepLayers:
        input_weight, state_weight, input_bias, state_bias = self.decoder.parameters()
        words = self.words.shape[1]
        return _StepLayers(
            _WordGates(self.words, input_weight[:, :words]),
            half_linear(state_weight),
            half_linear(input_weight[:, words:], input_bias + state_bias),
            half_linear(self.combine.weight, self.combine.bias),
            half_linear(self.key.weight),
        )


class _LstmDecoder:
    """`LstmBackbone.decode`, one token at a time. All tensors are (batch, width, ...)."""

    def __init__(
        self,
        layers: _StepLayers,
        state: Tensor,
        condition: Tensor,
        attended: tuple[Tensor, ...],
    ) -> None:
        self._layers, self._attended = layers, attended
        self._state, self._cell = state, state.new_zeros(state.shape)
        self._constant_gates = layers.condition(condition).unsqueeze(1)

    def step(self, tokens: Tensor) -> Tensor:
        gates = self._layers.state(self._state).add_(self._layers.word(tokens))
        gates.view(len(gates), -1, *self._constant_gates.shape[2:]).add_(self._constant_gates)
        self._state, self._cell, _ = advance(gates, self._cell)
        context = attend(self._state, *self._attended)
        return self._layers.combine(torch.cat([self._state, context], dim=-1)).tanh_()

    def keep(self, rows: Tensor) -> None:
        self._state, self._cell = self._state[rows], self._cell[rows]
        self._constant_gates = self._constant_gates[rows]
        self._attended = tuple(tensor[rows] for tensor in self._attended)

    def reorder(self, parents: Tensor) -> None:
        rows = torch.arange(len(parents), device=parents.device)[:, None]
        places = rows * self._state.shape[1] + parents
        self._state, self._cell = (
            torch.embedding(values.flatten(0, 1), places) for values in (self._state, self._cell)
        )
