"""The paper's backbone: a bidirectional LSTM encoder, and an LSTM decoder with attention."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from pagenerator.model.backbone import Backbone, Decoder, Encoded, table
from pagenerator.model.kernels import FrozenLinear, in_whole_blocks
from pagenerator.model.noise import NO_DROPOUT, Dropout
from pagenerator.model.sequences import Padded
from pagenerator.model.settings import Settings
from pagenerator.model.tokenizer import END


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


def _attended(queries: Encoded, key: Callable[[Tensor], Tensor]) -> tuple[Tensor, Tensor, Tensor]:
    """The arguments of `attend` that are constant over a reply, in fp32."""
    penalty = queries.mask[:, None].float().log()
    return key(queries.memory).float().mT, queries.memory.float(), penalty


class _StepLayers(NamedTuple):
    """The decoder's weights, laid out for one step at a time."""

    gates: FrozenLinear  # of the last token's embedding and the state
    condition: FrozenLinear  # the gates' part that is constant over a reply, biases included
    combine: FrozenLinear
    key: FrozenLinear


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

    def output_layer(self) -> tuple[Tensor, Tensor]:
        return self.words if self.output_weight is None else self.output_weight, self.output_bias

    def encode(self, texts: Padded, dropout: Dropout = NO_DROPOUT) -> Encoded:
        # Reversing each text within its own length keeps padding at the end in both directions.
        # That allows the fused dense LSTM, which is several times faster than a packed one.
        batch, time = texts.tokens.shape
        rows = torch.arange(batch, device=texts.tokens.device)
        last = texts.lengths - 1
        mirror = ((last - torch.arange(time, device=rows.device)[:, None]) % time) * batch + rows

        def mirrored(values: Tensor) -> Tensor:
            return values.flatten(0, 1).index_select(0, mirror.flatten()).view_as(values)

        words = self._embed(texts.tokens, dropout)
        rightward, _ = self.rightward(words)
        leftward = mirrored(self.leftward(mirrored(words))[0])
        ends = rightward.flatten(0, 1).index_select(0, mirror[0])
        summary = torch.cat([ends, leftward[0]], dim=-1)
        memory = torch.cat([rightward.transpose(0, 1), leftward.transpose(0, 1)], dim=-1)
        return Encoded(summary, memory, texts.mask)

    def decode(
        self, queries: Encoded, condition: Tensor, replies: Padded, dropout: Dropout = NO_DROPOUT
    ) -> Tensor:
        batch, time = replies.tokens.shape
        words = self._embed(functional.pad(replies.tokens[:, :-1], (1, 0), value=END), dropout)
        inputs = torch.cat([words, condition.to(words).expand(time, -1, -1)], dim=-1)
        initial = self.bridge(queries.summary).to(words)[None]
        states, _ = self.decoder(inputs, (initial, torch.zeros_like(initial)))
        attended = _attended(queries, self.key)
        with torch.autocast(states.device.type, enabled=False):  # too small to gain from bf16
            context = attend(states.transpose(0, 1).float(), *attended).to(states)
        outputs = dropout("outputs", torch.cat([states, context.transpose(0, 1)], dim=-1))
        rows, steps = replies.places
        unpadded = outputs.flatten(0, 1).index_select(0, steps * batch + rows)
        return self.combine(in_whole_blocks(unpadded))[: len(rows)].tanh()

    def start(self, queries: Encoded, condition: Tensor) -> Decoder:
        state = self.bridge(queries.summary)[:, None].expand(-1, condition.shape[1], -1)
        layers = self._step_layers
        return _LstmDecoder(self.words, layers, state, condition, _attended(queries, layers.key))

    def _embed(self, tokens: Tensor, dropout: Dropout) -> Tensor:
        """(time, batch, word_size) embeddings of (batch, time) tokens."""
        words = functional.embedding(tokens.T, self.words, sparse=True)
        if torch.is_autocast_enabled(words.device.type):
            words = words.to(torch.get_autocast_dtype(words.device.type))
        return dropout("words", words)

    @cached_property
    def _step_layers(self) -> _StepLayers:
        # tanh(x) = 2 sigmoid(2x) - 1, so with the candidate's rows doubled one call does all gates.
        scale = self.words.new_tensor([1, 1, 2, 1]).repeat_interleave(self.decoder.hidden_size)
        input_weight, state_weight, input_bias, state_bias = (
            parameter.movedim(0, -1).mul(scale).movedim(-1, 0)
            for parameter in self.decoder.parameters()
        )
        words = self.words.shape[1]
        return _StepLayers(
            FrozenLinear(torch.cat([input_weight[:, :words], state_weight], dim=1)),
            FrozenLinear(input_weight[:, words:], input_bias + state_bias),
            FrozenLinear(self.combine.weight, self.combine.bias, tanh=True),
            FrozenLinear(self.key.weight),
        )


class _LstmDecoder:
    """`LstmBackbone.decode`, one token at a time. All tensors are (batch, width, ...)."""

    def __init__(
        self,
        words: Tensor,
        layers: _StepLayers,
        state: Tensor,
        condition: Tensor,
        attended: tuple[Tensor, ...],
    ) -> None:
        self._words, self._layers, self._attended = words, layers, attended
        self._state, self._cell = state, state.new_zeros(state.shape)
        self._constant_gates = layers.condition(condition).unsqueeze(1)

    def step(self, tokens: Tensor) -> Tensor:
        inputs = torch.cat([torch.embedding(self._words, tokens), self._state], dim=-1)
        gates = self._layers.gates(inputs)
        gates.view(len(gates), -1, *self._constant_gates.shape[2:]).add_(self._constant_gates)
        write, forget, candidate, show = gates.sigmoid_().chunk(4, dim=-1)
        self._cell.mul_(forget).addcmul_(write, candidate, value=2).sub_(write)
        self._state = self._cell.tanh().mul_(show)
        context = attend(self._state, *self._attended)
        return self._layers.combine(torch.cat([self._state, context], dim=-1))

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
