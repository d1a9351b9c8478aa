"""The step function of a trained network: its next tokens, constrained and guided."""

import math

import numpy as np
import torch
from torch import Tensor

from pagenerator.decoding.constraints import BLANK, Spelling, repeating_tokens
from pagenerator.decoding.guidance import GUIDED_TOKENS, REPETITION, guide, log_shares
from pagenerator.decoding.search import Candidates, Ids, Scores
from pagenerator.decoding.shortlist import FrozenOutput, top_tokens
from pagenerator.model.backbone import Encoded
from pagenerator.model.network import UNKNOWN, Network
from pagenerator.model.tokenizer import END
from pagenerator.responder import Decoding

_SPARE_TOKENS = 3  # shortlisted beyond those wanted, in case rounding swapped the last few
_ROWS = 128  # logits of this many rows stay in the cache between passes


class NetworkStep:
    """A `search.Step`.

    Unless `strength` is 1, the decoder runs two branches for each hypothesis, as the speaker and as
    the unknown speaker, and the logits are l_unk + strength (l_u - l_unk).
    """

    def __init__(
        self,
        network: Network,
        output: FrozenOutput,
        spelling: Spelling,
        *,
        queries: Encoded,
        voices: Tensor,
        noise: Tensor,
        strength: float,
        penalties: Scores | None,
        decoding: Decoding,
    ) -> None:
        """Begin to reply.

        Args:
            voices: (batch, voice_size).
            noise: (batch, latent), for the z of both branches.
            penalties: (vocabulary,), a guided model's `blandness`.
        """
        self._network, self._output, self._spelling = network, output, spelling
        self._strength, self._penalties, self._decoding = strength, penalties, decoding
        self._beam = decoding.search == "beam"

        voices = voices[:, None]
        if strength != 1:
            voices = torch.cat([voices, network.voices[UNKNOWN].expand_as(voices)], dim=1)
        self._branches = voices.shape[1]
        summary = queries.summary[:, None].expand(-1, self._branches, -1)
        condition = network.condition(network.draw(summary, voices, noise[:, None]), voices)
        self._decoder = network.backbone.start(queries, condition)
        self._accent = network.accent(voices)
        self._states = np.full((len(voices), 1), BLANK)

    def __call__(self, history: Ids, count: int) -> Candidates:
        batch, width, time = history.shape
        last = np.full((batch, width), END)
        if time:
            last = history[:, :, -1]
            self._states = self._spelling.advance(self._states, last)
        features = self._decoder.step(self._tensor(last.repeat(self._branches, axis=1)))
        if self._accent is not None:
            features = features.view(batch, width, self._branches, -1)
            features = self._network.accented(features, self._accent.unsqueeze(1))
        features = features.view(batch * width, self._branches, -1)
        if self._strength < 1:
            features = torch.lerp(features[:, 1:], features[:, :1], self._strength)

        history, states = history.reshape(batch * width, time), self._states.ravel()
        chunks = [slice(start, start + _ROWS) for start in range(0, len(states), _ROWS)]
        found = [self._best(features[rows], history[rows], states[rows], count) for rows in chunks]
        scores, tokens = (np.concatenate(part) for part in zip(*found, strict=True))
        return Candidates(scores.reshape(batch, width, -1), tokens.reshape(batch, width, -1))

    def _best(self, features: Tensor, history: Ids, states: Ids, count: int) -> Candidates:
        """(rows, count) candidates from (rows, branches, width) features."""
        guided = self._strength > 1 or self._penalties is not None
        logits = self._output.rough(features[:, 0], self._decoding.rare_tokens)
        normaliser = None
        if self._beam and not guided:
            first = logits[:, :1].clone()
            normaliser = first - torch.log_softmax(logits, -1, out=logits)[:, :1]
        self._forbid(logits, history, states)
        count = max(count + _SPARE_TOKENS, GUIDED_TOKENS * guided)
        rough, tokens = top_tokens(logits, count)

        exact = self._output.at(features, tokens)
        if normaliser is not None:
            exact = (exact - normaliser[:, None]).clamp_(max=0)
        # What is left is so small that NumPy's lower cost for each call counts.
        branches, ids = exact.cpu().numpy(), tokens.cpu().numpy()
        branches[:, 0][rough.cpu().numpy() == -math.inf] = -math.inf
        if not guided:
            return Candidates(branches[:, 0], ids)
        scores = guide(branches, self._strength)
        if self._penalties is not None:
            scores -= self._penalties[ids]
            if not self._decoding.repeats:
                scores -= REPETITION * (ids[:, :, None] == history[:, None]).any(2)
        return Candidates(log_shares(scores) if self._beam else scores, ids)

    def _forbid(self, logits: Tensor, history: Ids, states: Ids) -> None:
        logits += self._spelling.penalties(states)[..., : logits.shape[1]]
        if history.shape[1] < self._decoding.min_tokens:
            logits[:, END] = -math.inf
        if not self._decoding.repeats and history.shape[1] > 2:
            rows, tokens = repeating_tokens(history)
            if len(rows):
                logits[self._tensor(rows), self._tensor(tokens)] = -math.inf

    def keep(self, rows: Ids) -> None:
        self._states = self._states[rows]
        kept = self._tensor(rows)
        self._decoder.keep(kept)
        if self._accent is not None:
            self._accent = self._accent[kept]

    def reorder(self, parents: Ids) -> None:
        self._states = np.take_along_axis(self._states, parents, axis=1)
        branches = parents[:, :, None] * self._branches + np.arange(self._branches)
        self._decoder.reorder(self._tensor(branches.reshape(len(parents), -1)))

    def _tensor(self, ids: Ids) -> Tensor:
        return torch.from_numpy(ids).to(self._network.device)
