"""A pretrained causal language model as a backbone.

The base reads "A: query", a line end, and "B: reply". Its lower layers are frozen and see no
condition, so they run once for each pair however often it is trained on, and once for both of
guidance's branches. The upper layers have LoRA adapters, and get the condition added to their input
wherever they predict the reply.
"""

import warnings
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from pagenerator.model.backbone import Backbone, Decoder, Encoded
from pagenerator.model.layers import Layers, depth_of
from pagenerator.model.noise import NO_DROPOUT, Dropout
from pagenerator.model.sequences import Padded
from pagenerator.model.settings import Settings
from pagenerator.model.tokenizer import END, BaseTokenizer

_REMEMBERED_BYTES = 2 * 2**30  # of the lower layers' results
_LONGEST_TEXT = 2048  # tokens
_LOWER_TOKENS = 1024  # in one pass of the lower layers, padding included


class PretrainedBackbone(Backbone):
    """A frozen base, with what adapts it. Only that part requires gradients, and is saved."""

    def __init__(self, settings: Settings, tokenizer: BaseTokenizer, condition_size: int) -> None:
        super().__init__()
        self.lower, self.upper, head = _load(tokenizer, settings)
        self._opening, self._turn = tokenizer.opening, tokenizer.turn
        self.base_ids = nn.Buffer(torch.tensor(tokenizer.read_as))
        self.head_weight = nn.Buffer(head[0])
        self.summary_size, self.feature_size = 2 * settings.encoder_size, head[0].shape[1]
        self.output_bias = nn.Parameter(head[1])

        width = self.upper.body.config.hidden_size
        words = self.lower.body.get_input_embeddings().embedding_dim
        self.summarise = nn.Linear(words, self.summary_size)
        self.steer = nn.Parameter(torch.zeros(width, condition_size))
        positions = getattr(self.upper.body.config, "max_position_embeddings", _LONGEST_TEXT)
        prompt = len(self._opening) + settings.query_tokens + 1 + len(self._turn)
        self.longest_reply = min(positions, _LONGEST_TEXT) - prompt
        self._remembered: dict[tuple[int, ...], Tensor] = {}
        self._room = _REMEMBERED_BYTES

    def train(self, mode: bool = True) -> "PretrainedBackbone":
        return super().train(False)  # the base's own dropout would make runs unrepeatable

    def output_layer(self) -> tuple[Tensor, Tensor]:
        return self.head_weight, self.output_bias

    def start_from_unigram(self, log_frequencies: Tensor) -> None:
        ends = [END, BaseTokenizer.LINE]  # they share the probability of the base's line end
        self.output_bias[ends] += log_frequencies[ends].log_softmax(0)

    def encode(self, texts: Padded, dropout: Dropout = NO_DROPOUT) -> Encoded:
        # The summary only shapes z, so a bag of words will do. The base itself reads the tokens.
        words = self.lower.body.get_input_embeddings()(self.base_ids[texts.tokens])
        bag = (words * texts.mask[..., None]).sum(1)
        summary = self.summarise(functional.layer_norm(bag, bag.shape[1:])).tanh()
        return Encoded(summary, texts.tokens, texts.mask)

    def decode(
        self, queries: Encoded, condition: Tensor, replies: Padded, dropout: Dropout = NO_DROPOUT
    ) -> Tensor:
        prompts, device = self._prompts(queries), condition.device
        answers = zip(replies.tokens.tolist(), replies.lengths.tolist(), strict=True)
        texts = [(*p, *tokens[: n - 1]) for p, (tokens, n) in zip(prompts, answers, strict=True)]
        hidden = pad_sequence(self._lower_states(texts), batch_first=True).to(device)
        first = torch.tensor([len(prompt) - 1 for prompt in prompts], device=device)
        predicts = torch.arange(hidden.shape[1], device=device) >= first[:, None]
        hidden = _steered(hidden, predicts[..., None] * (condition @ self.steer.T)[:, None])
        states = self.upper(self.base_ids[Padded.of(texts, device).tokens], hidden)
        rows, steps = replies.places
        return dropout("outputs", states.transpose(0, 1))[first[rows] + steps, rows]

    def start(self, queries: Encoded, condition: Tensor) -> Decoder:
        self._remembered, self._room = {}, _REMEMBERED_BYTES
        return _PretrainedDecoder(self, self._prompts(queries), condition @ self.steer.T)

    @cached_property
    def packed_lower(self) -> Layers:
        """The lower layers, made ready on first use, when they are on their device."""
        self.lower.pack()
        return self.lower

    @cached_property
    def packed_upper(self) -> Layers:
        """The upper layers for replying, as they are at the first reply."""
        return self.upper.merged()

    def _prompts(self, queries: Encoded) -> list[tuple[int, ...]]:
        rows = zip(queries.memory.tolist(), queries.mask.sum(1).tolist(), strict=True)
        return [(*self._opening, *tokens[:length], *self._turn) for tokens, length in rows]

    @torch.no_grad()
    def _lower_states(self, texts: list[tuple[int, ...]]) -> list[Tensor]:
        """The (time, width) result of the lower layers for each text."""
        states = {text: self._remembered[text] for text in texts if text in self._remembered}
        new = sorted(set(texts) - states.keys(), key=lambda text: (-len(text), text))
        while new:
            count = max(1, _LOWER_TOKENS // len(new[0]))
            chunk, new = new[:count], new[count:]
            tokens = Padded.of(chunk, self.base_ids.device).tokens
            with torch.autocast("cpu", enabled=False):  # packed layers take only fp32
                hidden = self.packed_lower(self.base_ids[tokens])
            for text, row in zip(chunk, hidden, strict=True):
                states[text] = row[: len(text)].to("cpu", torch.float32, copy=True)
                if self._room > 0:
                    self._remembered[text] = states[text]
                    self._room -= states[text].nbytes
        return [states[text] for text in texts]


def _steered(hidden: Tensor, steering: Tensor) -> Tensor:
    """Hidden states plus `steering` in units of their own size, which differs between bases."""
    return hidden + steering * hidden.square().mean(-1, keepdim=True).sqrt()


class _Past:
    """Some layers, with what they have read of each hypothesis. Prompts are padded on the left."""

    def __init__(self, layers: Layers, mask: Tensor) -> None:
        self._layers, self._cache, self._mask = layers, layers.new_cache(), mask

    def read(self, tokens: Tensor, hidden: Tensor | None = None) -> Tensor:
        """The states of the next (rows, time) tokens."""
        if self._cache.get_seq_length():
            self._mask = functional.pad(self._mask, (0, tokens.shape[1]), value=True)
        positions = (self._mask.cumsum(1) - 1).clamp(min=0)[:, -tokens.shape[1] :]
        return self._layers(
            tokens,
            hidden,
            attention_mask=self._mask,
            position_ids=positions,
            cache=self._cache,
        )

    def take(self, rows: Tensor) -> None:
        """Go on with these rows, which may repeat."""
        self._cache.reorder_cache(rows)
        self._mask = self._mask[rows]


class _PretrainedDecoder:
    """`PretrainedBackbone.decode`, a token at a time. Branches share the lower layers' work."""

    def __init__(
        self, backbone: PretrainedBackbone, prompts: list[tuple[int, ...]], steering: Tensor
    ) -> None:
        self._base_ids, self._steering, device = backbone.base_ids, steering, steering.device
        self._width, self._branches = 1, steering.shape[1]
        distinct = {prompt: row for row, prompt in enumerate(dict.fromkeys(prompts))}
        backwards = Padded.of([prompt[-2::-1] for prompt in distinct], device)
        tokens, mask = self._base_ids[backwards.tokens.flip(1)], backwards.mask.flip(1)
        self._lower = _Past(backbone.packed_lower, mask)
        self._upper = _Past(backbone.packed_upper, mask)
        self._upper.read(tokens, self._lower.read(tokens))
        rows = torch.tensor([distinct[prompt] for prompt in prompts], device=device)
        self._lower.take(rows)
        self._upper.take(rows.repeat_interleave(self._branches))
        self._opening = prompts[0][-1]

    def step(self, tokens: Tensor) -> Tensor:
        # A reply's first input is `END`, which here stands for the end of the prompt.
        ids = self._base_ids[tokens.masked_fill(tokens == END, self._opening)]
        hidden = self._lower.read(ids[:, :: self._branches].reshape(-1, 1))
        hidden = _steered(hidden.view(len(ids), self._width, 1, -1), self._steering[:, None])
        states = self._upper.read(ids.reshape(-1, 1), hidden.view(ids.numel(), 1, -1))
        return states.view(*ids.shape, -1)

    def keep(self, rows: Tensor) -> None:
        self._steering = self._steering[rows]
        self._take(rows, torch.arange(self._width, device=rows.device))

    def reorder(self, parents: Tensor) -> None:
        parents = parents[:, :: self._branches] // self._branches
        self._take(torch.arange(len(parents), device=parents.device), parents)
        self._width = parents.shape[1]

    def _take(self, queries: Tensor, hypotheses: Tensor) -> None:
        """Go on with these hypotheses of each of these queries."""
        rows = (queries[:, None] * self._width + hypotheses).flatten()
        branches = torch.arange(self._branches, device=rows.device)
        self._lower.take(rows)
        self._upper.take((rows[:, None] * self._branches + branches).flatten())


@torch.no_grad()
def _load(
    tokenizer: BaseTokenizer, settings: Settings
) -> tuple[Layers, Layers, tuple[Tensor, Tensor]]:
    """A base's lower layers, its upper ones with adapters, and its output weight and bias.

    Raises:
        InputError: If it cannot be loaded, or its parts do not compute what the whole does.
    """
    from peft import LoraConfig, inject_adapter_in_model
    from transformers import AutoModelForCausalLM
    from transformers.utils import logging

    logging.disable_progress_bar()
    try:
        model: Any = AutoModelForCausalLM.from_pretrained(
            tokenizer.base.folder,
            dtype=torch.float32,
            use_safetensors=True,
            trust_remote_code=False,
        )
        body, head = model.eval().requires_grad_(False).base_model, model.get_output_embeddings()
        depth = depth_of(body)
        split = max(1, depth - settings.base_layers)
        lower, upper = Layers(body, 0, split), Layers(body, split, depth)

        tokens = torch.tensor(tokenizer.read_as)[None, [*tokenizer.opening, END, *tokenizer.turn]]
        whole = model(input_ids=tokens)
        mask = torch.ones_like(tokens[:, :-1], dtype=torch.bool)
        below, above = _Past(lower, mask), _Past(upper, mask)
        for part in (tokens[:, :-1], tokens[:, -1:]):
            state = above.read(part, below.read(part))[0, -1]
        raw, logits = head(state), whole.logits[0, -1]
        scale = raw @ logits / (raw @ raw)  # some architectures scale their logits
        if not (scale * raw - logits).norm() < 1e-3 * logits.norm():
            raise ValueError("its layers and a linear output do not give its logits")
        bias = torch.zeros(len(head.weight)) if head.bias is None else head.bias
        output = scale * head.weight[tokenizer.written_as], scale * bias[tokenizer.written_as]
        adapters = LoraConfig(
            r=settings.lora_rank, lora_alpha=settings.lora_rank, target_modules="all-linear"
        )
        with warnings.catch_warnings(action="ignore"):  # that GPT-2's weights are transposed
            inject_adapter_in_model(adapters, upper.body)
    except Exception as error:  # transformers raises all kinds
        raise tokenizer.base.unusable(error) from None
    return lower, upper, output
