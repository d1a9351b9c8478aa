"""How far a run has come, and the learning rate and KL weight that follow from that."""

import math
from dataclasses import dataclass

from pydantic import BaseModel, ConfigDict

from pagenerator.model.settings import Settings

_SHORTEST_EPOCH = 50  # steps: a few passes over a small corpus are too little to learn from
_WARMUP_SHARE = 0.05
_GRACE = 0.03  # of a time limit, so that a slow first step does not make a run unrepeatable
_VALIDATIONS = 16
_LONGEST_UNSAVED = 2000  # steps
_TRAINED_PER_VALIDATED = 8  # pairs, at least, so that validation takes a small share of the time


class State(BaseModel):
    """Where a run stands: with the weights and moments, all that it takes to resume it."""

    model_config = ConfigDict(ser_json_inf_nan="constants")

    step: int = 0
    seconds: float = 0.0
    tokens: int = 0
    best_loss: float = math.inf
    stale_validations: int = 0
    validated_step: int = 0
    validated_progress: float = 0.0
    winding_down_from: int | None = None
    log: list[dict[str, int | float]] = []


@dataclass(frozen=True)
class Schedule:
    """Fits warm-up, annealing and decay to whichever budget runs out first."""

    settings: Settings
    steps_an_epoch: int
    validation_batches: float

    @property
    def steps(self) -> int:
        """The most steps that the run takes."""
        passes = math.ceil(self.settings.epochs * max(self.steps_an_epoch, _SHORTEST_EPOCH))
        return self.settings.steps or passes

    def progress(self, state: State) -> float:
        """The share of the budget that is spent."""
        progress = state.step / self.steps
        if self.settings.minutes is not None and state.step:
            spent = state.seconds / (60 * self.settings.minutes)
            progress = max(progress, (spent - _GRACE) / (1 - _GRACE))
        return min(1.0, progress)

    def is_over(self, state: State) -> bool:
        """Whether the run has ended."""
        return self.progress(state) == 1 or self._wind_down(state) == 0

    def learning_rate(self, state: State) -> float:
        """The next step's rate: it rises, holds, and falls linearly to 0."""
        settings, progress = self.settings, self.progress(state)
        warmup_steps = min(settings.warmup_steps, _WARMUP_SHARE * self.steps)
        rising = max((state.step + 1) / warmup_steps, progress / _WARMUP_SHARE)
        falling = (1 - progress) / settings.decay_share
        return settings.learning_rate * min(1, rising, falling) * self._wind_down(state)

    def beta(self, state: State) -> float:
        """The next step's KL weight, which rises linearly from 0 to 1."""
        by_steps = state.step / self.settings.anneal_steps
        return min(1.0, max(by_steps, self.progress(state) / self.settings.anneal_share))

    def wants_validation(self, state: State) -> bool:
        """Whether it is time to validate and save."""
        steps = state.step - state.validated_step
        due = self.progress(state) - state.validated_progress >= 1 / _VALIDATIONS
        affordable = steps >= _TRAINED_PER_VALIDATED * self.validation_batches
        return self.is_over(state) or (affordable and (due or steps >= _LONGEST_UNSAVED))

    def record_validation(self, state: State, loss: float) -> bool:
        """Note a validation loss, and begin to wind down if gains have stopped.

        Returns:
            Whether it is the best so far.
        """
        best = loss < state.best_loss
        annealed = self.beta(state) == 1 or not self.settings.variant.latent
        state.stale_validations = 0 if best else state.stale_validations + annealed
        state.best_loss = min(loss, state.best_loss)
        state.validated_step, state.validated_progress = state.step, self.progress(state)
        if self.settings.steps is None and state.stale_validations >= self.settings.patience:
            state.winding_down_from = state.winding_down_from or state.step
        return best

    def _wind_down(self, state: State) -> float:
        """An early stop decays the rate to 0 over a tenth as many steps again."""
        start = state.winding_down_from
        return 1.0 if start is None else max(0.0, 1 - (state.step - start) / math.ceil(start / 10))
