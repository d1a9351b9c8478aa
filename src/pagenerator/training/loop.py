"""The training loop."""

import logging
import math
import time
from collections import Counter
from collections.abc import Callable, Mapping
from typing import NamedTuple

import torch
from torch import Tensor

from pagenerator.errors import InputError
from pagenerator.memory import release_freed_memory, reused_memory
from pagenerator.model.devices import uses_bf16
from pagenerator.model.folder import TensorFile
from pagenerator.model.network import Network
from pagenerator.model.objective import objective
from pagenerator.model.settings import Settings
from pagenerator.training.batching import Batches
from pagenerator.training.examples import REPLY, Examples
from pagenerator.training.interrupts import deferred_interrupts
from pagenerator.training.optimiser import LazyAdam
from pagenerator.training.schedule import Schedule, State
from pagenerator.training.team import Team

logger = logging.getLogger(__name__)

_STEPS_BEFORE_ESTIMATE = 30
_STEPS_BETWEEN_RELEASES = 100


class Progress(NamedTuple):
    """What a progress bar shows after each step."""

    share: float
    step: int
    seconds_left: float


class Snapshot(NamedTuple):
    """What a run saves: its best weights, its log, and what `Trainer.restore` takes."""

    weights: Mapping[str, Tensor]
    log: list[dict[str, float]]
    checkpoint: TensorFile


class Trainer:
    """Trains those parameters of a network that require gradients."""

    def __init__(
        self, network: Network, settings: Settings, train: Examples, valid: Examples, team: Team
    ) -> None:
        self._network, self._settings, self._team = network, settings, team
        self._train, self._valid = Batches(train, settings, team), Batches(valid, settings, team)
        if self._train.size < team.size:
            raise InputError(f"{team.size} processes need a batch_size of at least {team.size}.")
        self._schedule = Schedule(
            settings, self._train.steps_an_epoch, len(valid) / self._train.size
        )
        self._parameters = network.trained_weights()
        self._optimiser = LazyAdam(
            self._parameters,
            settings.weight_decay,
            settings.clip_norm,
            {"voices": settings.speaker_rate},
        )
        self._best = {name: value.cpu().clone() for name, value in self._weights().items()}
        self._bf16 = uses_bf16(settings.precision, team.device)
        self._unlogged: list[dict[str, Tensor]] = []
        self.state = State()

    def run(
        self, save: Callable[[Snapshot], None], watch: Callable[[Progress], None] | None = None
    ) -> None:
        """Train until the budget is spent, and leave the best weights in the network.

        Raises:
            KeyboardInterrupt: On Ctrl-C or SIGTERM, once the run is saved.
        """
        state, schedule = self.state, self._schedule
        first_step, started = state.step, time.perf_counter() - state.seconds
        with deferred_interrupts() as interrupted, reused_memory():
            while not schedule.is_over(state):
                self._step()
                # All processes go by the leader's clock, and stop if any of them is told to.
                seconds = (time.perf_counter() - started) * self._team.leads
                state.seconds, stopping = self._team.total(seconds, interrupted.is_set())
                if state.step % _STEPS_BETWEEN_RELEASES == 0:
                    release_freed_memory()
                progress = self._progress()
                if state.step - first_step == _STEPS_BEFORE_ESTIMATE and progress.share < 0.5:
                    logger.info("About %s to go.", _duration(progress.seconds_left))
                if state.step % self._settings.log_every == 0 or schedule.is_over(state):
                    self._log_terms()
                if schedule.wants_validation(state):
                    self._validate_and_keep()
                    save(self._snapshot(self._best))
                if stopping and not schedule.is_over(state):
                    # This extra validation stays out of the state, which resumes as if unbroken.
                    better = self._validation_loss() < state.best_loss
                    save(self._snapshot(self._weights() if better else self._best))
                    raise KeyboardInterrupt
                if watch:
                    watch(progress)
        _copy(self._best, into=self._weights())

    def restore(self, checkpoint: TensorFile) -> None:
        """Go on from a snapshot's checkpoint."""
        self.state = State.model_validate_json((checkpoint.metadata or {})["state"])
        _copy(checkpoint.tensors, into=self._checkpointed())

    def _step(self) -> None:
        state, batches = self.state, self._train
        beta, rate = self._schedule.beta(state), self._schedule.learning_rate(state)
        with self._autocast():
            terms = objective(self._network.train(), batches.at(state.step), self._settings, beta)
        (terms["loss"] / batches.size).backward()
        self._team.sum_gradients(self._parameters.values())
        if not math.isfinite(self._optimiser.step(state.step + 1, rate)):
            raise InputError(
                f"The loss stopped being finite at step {state.step + 1:,}. Any model saved before "
                f"is intact. Train again with a learning_rate below {self._settings.learning_rate}."
            )
        self._unlogged.append({name: term.detach() for name, term in terms.items()})
        state.tokens += int(batches.examples.lengths[batches.chosen(state.step), REPLY].sum())
        state.step += 1

    def _log_terms(self) -> None:
        """Add each term's mean, for a pair, since the last line of the log."""
        state, sums = self.state, Counter[str]()
        for terms in self._unlogged:
            sums.update({name: term.item() for name, term in terms.items()})
        pairs = len(self._unlogged) * self._train.size
        totals = zip(sums, self._team.total(*sums.values()), strict=True)
        line = {"pairs": state.step * self._train.size, "tokens": state.tokens}
        means = {name: round(total / pairs, 5) for name, total in totals}
        if self._settings.variant.latent:
            means["beta"] = round(self._schedule.beta(state), 5)
        self._log(line | means)
        self._unlogged.clear()

    def _log(self, values: Mapping[str, float]) -> None:
        self.state.log.append(
            {"step": self.state.step, "seconds": round(self.state.seconds, 3), **values}
        )

    def _validate_and_keep(self) -> None:
        loss = self._validation_loss()
        self._log({"valid_loss": round(loss, 5)})
        if best := self._schedule.record_validation(self.state, loss):
            _copy(self._weights(), into=self._best)
        logger.info(
            "Step %s, %s: validation loss %.3f%s",
            *(f"{self.state.step:,}", _duration(self.state.seconds), loss, " (best)" * best),
        )

    @torch.no_grad()
    def _validation_loss(self) -> float:
        """NLL + KL for each token, with the exact softmax."""
        total = 0.0
        with self._autocast():
            for batch in self._valid.in_turn():
                terms = objective(self._network.eval(), batch, self._settings, beta=1.0)
                total += float(terms["nll"] + terms.get("kl", 0.0))
        return self._team.total(total)[0] / int(self._valid.examples.counts.sum())

    def _progress(self) -> Progress:
        state, minutes = self.state, self._settings.minutes
        left = state.seconds * (self._schedule.steps / state.step - 1)
        if minutes is not None:
            left = min(left, 60 * minutes - state.seconds)
        share = 1.0 if self._schedule.is_over(state) else self._schedule.progress(state)
        return Progress(share, state.step, max(0.0, left))

    def _snapshot(self, weights: Mapping[str, Tensor]) -> Snapshot:
        checkpoint = TensorFile(self._checkpointed(), {"state": self.state.model_dump_json()})
        return Snapshot(weights, self.state.log, checkpoint)

    def _weights(self) -> dict[str, Tensor]:
        return {name: parameter.detach() for name, parameter in self._parameters.items()}

    def _checkpointed(self) -> dict[str, Tensor]:
        best = {f"best.{name}": value for name, value in self._best.items()}
        return self._weights() | self._optimiser.moments | best

    def _autocast(self) -> torch.autocast:
        return torch.autocast(self._team.device.type, torch.bfloat16, enabled=self._bf16)


def _copy(tensors: Mapping[str, Tensor], into: Mapping[str, Tensor]) -> None:
    for name, target in into.items():
        target.copy_(tensors[name])


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
