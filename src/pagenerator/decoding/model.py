"""A trained model: the Responder that a model folder holds."""

import re
import secrets
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pagenerator.corpus.masking import mask
from pagenerator.decoding.constraints import Spelling
from pagenerator.decoding.guidance import GUIDED_TOKENS, TEMPERATURE, blandness
from pagenerator.decoding.scoring import log_likelihoods, log_probabilities
from pagenerator.decoding.search import Ids, Scores, beam_search, nucleus, single_search
from pagenerator.decoding.shortlist import FrozenOutput
from pagenerator.decoding.step import NetworkStep
from pagenerator.model import folder
from pagenerator.model.backbone import Encoded
from pagenerator.model.devices import choose_device
from pagenerator.model.network import UNKNOWN, Network
from pagenerator.model.noise import Noise, key
from pagenerator.model.sequences import Padded, as_query, as_reply
from pagenerator.responder import Decoding, Prompt

T = TypeVar("T")

_HYPOTHESES = 640  # decoded at once
_BASE_HYPOTHESES = 128  # each holds megabytes of keys and values
_PROMPTS = 256
_CHARACTERS_A_TOKEN = 50  # no token is longer, so the rest of a long query need not be read
_WHOLE_SENTENCES = re.compile(r".{12,}(?:[.!?…](?=\s)|[。！？]|\S(?=\n))", re.DOTALL)


class _Batch(NamedTuple):
    """Prompts as the network takes them; `places` are their positions in the request."""

    places: list[int]
    queries: Encoded
    voices: Tensor
    noise: Noise


class Model:
    """Replies in its speakers' voices. Get one from `pagenerator.load` or `pagenerator.train`.

    Attributes:
        name: Its folder's name.
        speakers: Those whom it can answer as.
        settings: What it was trained with.
        provenance: What it knows of the data that it was trained on.
    """

    def __init__(self, name: str, description: folder.Description, network: Network) -> None:
        self.name, self.description = name, description
        self.settings, self.variant = description.settings, description.settings.variant
        self.speakers, self.provenance = description.speakers, description.provenance
        self.tokenizer = description.tokenizer
        self.network = network.eval().requires_grad_(False)
        self._output = FrozenOutput(network.output_layer())

    @classmethod
    def load(cls, path: str | Path, device: str = "auto") -> Self:
        """The model in the folder at `path`, on `device`: "cpu", "cuda" or "auto".

        Raises:
            InputError: If the folder holds no model, a damaged one, or one of a newer format.
        """
        path, place = Path(path), choose_device(device)
        description = folder.read_description(path)
        network = folder.read_network(path, description)
        return cls(path.resolve().name, description, network.to(place))

    def __repr__(self) -> str:
        return f"<Model {self.name!r}: {self.variant.name}, {len(self.speakers):,} speakers>"

    @property
    def latent(self) -> bool:
        """Whether the model has a z."""
        return self.variant.latent

    @property
    def evaluation_decoding(self) -> Decoding:
        """Guided models are scored as users get them, and the paper's as in its tables."""
        if self.variant.guided:
            return Decoding()
        return Decoding(search="greedy", repeats=True, rare_tokens=True)

    def reply(
        self, query: str, speaker: str | None = None, seed: int | None = None, **options: Any
    ) -> str:
        """One reply to `query`. For many at once, `respond` is much faster.

        Args:
            speaker: A name or id, or a blend such as "Ana:0.7,Ben:0.3". Default: the neutral voice.
            seed: Makes the reply repeatable. Default: a random one.
            options: Any field of `Decoding`, such as `style` or `search`.
        """
        prompt = Prompt(query, speaker, secrets.randbits(63) if seed is None else seed)
        return self.respond([prompt], Decoding.create(**options))[0]

    def respond(self, prompts: Sequence[Prompt], decoding: Decoding | None = None) -> list[str]:
        """One reply for each prompt, in order."""
        return [replies[0] for replies in self._generate(prompts, decoding or Decoding(), 1)]

    def candidates(self, prompts: Sequence[Prompt], count: int) -> list[list[str]]:
        """For each prompt, up to `count` different beam-search replies, best first."""
        decoding = self.evaluation_decoding.model_copy(update={"search": "beam", "beams": count})
        return [list(dict.fromkeys(found)) for found in self._generate(prompts, decoding, count)]

    def score(
        self, prompts: Sequence[Prompt], candidates: Sequence[Sequence[str]]
    ) -> list[list[float]]:
        """The log-probability of each prompt's candidates, under one z from the prior."""

        def score_batch(batch: _Batch) -> list[list[float]]:
            sizes = [len(candidates[place]) for place in batch.places]
            owners = torch.from_numpy(np.arange(len(sizes)).repeat(sizes)).to(self.network.device)
            noise = batch.noise.normal("z", self.network.latent_size)
            z = self.network.draw(batch.queries.summary, batch.voices, noise)[owners]
            texts = self._replies([text for place in batch.places for text in candidates[place]])
            scores = log_probabilities(
                self.network, self._output, batch.queries, batch.voices, owners, z, texts
            )
            return [own.tolist() for own in scores.split(sizes)]

        return self._in_batches(prompts, _PROMPTS, score_batch)

    def log_likelihood(self, prompts: Sequence[Prompt], replies: Sequence[str]) -> list[float]:
        """log p(reply | query, speaker) in nats; importance-sampled if the model has a z."""

        def score_batch(batch: _Batch) -> list[float]:
            texts = self._replies([replies[place] for place in batch.places])
            return log_likelihoods(
                self.network, self._output, batch.queries, batch.voices, batch.noise, texts
            ).tolist()

        return self._in_batches(prompts, _PROMPTS, score_batch)

    def count_tokens(self, text: str) -> int:
        """How many subword tokens `text` has."""
        return len(self.tokenizer.encode([_encodable(text)])[0])

    def speaker_embeddings(self) -> NDArray[np.float32] | None:
        """A row for each of `speakers`, or None if the model ignores the speaker."""
        return self.network.voices[1:].cpu().numpy().copy() if self.variant.has_speaker else None

    @cached_property
    def _spelling(self) -> Spelling:
        return Spelling(self.tokenizer.spellings, self.network.device)

    def _generate(
        self, prompts: Sequence[Prompt], decoding: Decoding, count: int
    ) -> list[list[str]]:
        strength = decoding.style * (1 + self.description.guidance)
        if decoding.search is None and self.variant.guided:
            own = {"search": "sample", "temperature": TEMPERATURE, "top_k": GUIDED_TOKENS}
            decoding = decoding.model_copy(update=own | {"top_p": 1.0})
        if self.settings.base:  # its tokens are not in the order of these speakers' use
            decoding = decoding.model_copy(update={"rare_tokens": True})
        if strength == 0:
            for prompt in prompts:
                self._mixture(prompt.speaker)  # a misspelt name is still an error
            prompts = [prompt._replace(speaker=None) for prompt in prompts]
        if strength == 0 or not self.variant.has_speaker:
            strength = 1
        hypotheses = _BASE_HYPOTHESES if self.settings.base else _HYPOTHESES
        size = hypotheses // (decoding.beams if decoding.search == "beam" else 1)
        search = partial(self._search, strength=strength, decoding=decoding, count=count)
        return self._in_batches(prompts, min(max(size, 1), _PROMPTS), search)

    def _search(
        self, batch: _Batch, strength: float, decoding: Decoding, count: int
    ) -> list[list[str]]:
        noise, penalties = 1.0, None
        if self.variant.guided:
            noise = self.settings.guided_noise
            bias = self.network.output_layer().bias.cpu().numpy()
            penalties = blandness(bias, self.description.end_penalty)
        if decoding.noise is not None:
            noise = decoding.noise
        step = NetworkStep(
            self.network,
            self._output,
            self._spelling,
            queries=batch.queries,
            voices=batch.voices,
            noise=noise * batch.noise.normal("z", self.network.latent_size),
            strength=strength,
            penalties=penalties,
            decoding=decoding,
        )
        size, longest = len(batch.places), decoding.max_tokens
        if decoding.search == "beam":
            found = beam_search(step, size, longest, decoding.beams, count)
        elif decoding.search == "sample":
            draws = batch.noise.uniform("sample", longest)

            def choose(scores: Scores, rows: Ids, time: int) -> Ids:
                return nucleus(scores, draws[rows, time], decoding)

            found = [[ids] for ids in single_search(step, size, longest, decoding.top_k, choose)]
        else:
            found = [[ids] for ids in single_search(step, size, longest)]
        return [[self._text(ids, decoding) for ids in replies] for replies in found]

    def _text(self, ids: list[int], decoding: Decoding) -> str:
        text = self.tokenizer.decode(ids)
        was_cut = decoding.min_tokens < len(ids) == decoding.max_tokens
        if was_cut and not decoding.repeats and (whole := _WHOLE_SENTENCES.match(text + " ")):
            return whole[0]
        return text or "…"  # too few tokens were allowed to spell one character

    @torch.inference_mode()
    def _in_batches(
        self, prompts: Sequence[Prompt], size: int, work: Callable[[_Batch], list[T]]
    ) -> list[T]:
        """`work`'s result for each prompt, computed in batches of queries of like length."""
        mixtures = {name: self._mixture(name) for name in {prompt.speaker for prompt in prompts}}
        queries = self._queries([prompt.query for prompt in prompts])
        order = sorted(range(len(prompts)), key=lambda at: (len(queries[at]), queries[at]))
        results: dict[int, T] = {}
        for start in range(0, len(order), size):
            places = order[start : start + size]
            padded = Padded.of([queries[place] for place in places], self.network.device)
            chosen = [prompts[place] for place in places]
            voices = [mixtures[prompt.speaker] for prompt in chosen]
            noise = Noise.of(
                key(int(prompt.seed), prompt.query, voice)
                for prompt, voice in zip(chosen, voices, strict=True)
            )
            encoded = self.network.backbone.encode(padded)
            batch = _Batch(places, encoded, self.network.blend(voices), noise)
            results.update(zip(places, work(batch), strict=True))
        return [results[place] for place in range(len(prompts))]

    def _mixture(self, speaker: str | None) -> dict[int, float]:
        """The weight of each row of the speaker table in `speaker`'s voice."""
        if speaker is None:
            return {UNKNOWN: 1.0}
        shares = self.speakers.blend(speaker)
        return {self.speakers.index(id_) + 1: share for id_, share in shares.items()}

    def _queries(self, texts: list[str]) -> list[list[int]]:
        most = self.settings.query_tokens
        texts = [_encodable(text[-most * _CHARACTERS_A_TOKEN :]).strip() for text in texts]
        if not self.provenance.reading.keep_private:
            texts = list(map(mask, texts))
        return [as_query(ids, most) for ids in self.tokenizer.encode(texts)]

    def _replies(self, texts: list[str]) -> list[list[int]]:
        most = self.network.backbone.longest_reply
        return [as_reply(ids, most) for ids in self.tokenizer.encode(list(map(_encodable, texts)))]


def _encodable(text: str) -> str:
    """`text` without the halves of characters that JSON and file names can hold."""
    return text.encode(errors="ignore").decode()
