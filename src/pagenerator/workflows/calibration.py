"""After training: setting what style 1 means, and saying how well the voices came out."""

import logging
import math
from collections.abc import Callable, Sequence
from functools import cache

from scipy.special import bdtrc

from pagenerator.corpus import Corpus
from pagenerator.decoding.model import Model
from pagenerator.evaluation.attribution import Attribution, SpeakerAttribution, attribution_task
from pagenerator.evaluation.examples import ELIGIBLE_REPLIES
from pagenerator.responder import Decoding
from pagenerator.speakers import Speaker, listed

logger = logging.getLogger(__name__)

MOST_GUIDANCE = 3.0
"""Beyond this, replies drift into names and catchphrases."""

_QUERIES = 300
_BASE_QUERIES = 40  # a base replies a hundred times more slowly
_FEWEST_REAL_REPLIES = 50  # with fewer, the yardstick is mostly noise
_FEWEST_JUDGED_REPLIES = 10
_HALVINGS = 4


def calibrate(model: Model, corpus: Corpus) -> float:
    """The guidance that makes replies as recognisable as the speakers' real ones in validation.

    A model that is not guided, or has too little to go by, keeps its own. The verdict is logged.
    """
    guidance = model.description.guidance
    if not model.variant.has_speaker:
        return guidance
    task = attribution_task(
        corpus, "valid", limit=_BASE_QUERIES if model.settings.base else _QUERIES
    )
    if task is None or task.real is None or len(task.real.positions) < _FEWEST_REAL_REPLIES:
        logger.info("There are too few speakers or lines to test whether their voices differ.")
    else:

        @cache
        def attribution(trial: float) -> Attribution:
            style = (1 + trial) / (1 + model.description.guidance)
            return task.score(model.respond(task.prompts, Decoding(style=style)))

        if model.variant.guided:
            logger.info("Calibrating the style on held-out queries.")
            guidance = solve(lambda trial: attribution(trial).value, task.real.value)
        for line in verdict(attribution(guidance), task.real, task.chance, list(model.speakers)):
            logger.info(line)
    if few := [speaker for speaker in model.speakers if speaker.replies < ELIGIBLE_REPLIES]:
        logger.info("Too few lines for a voice (under %d): %s.", ELIGIBLE_REPLIES, listed(few, 5))
    return guidance


def solve(attribution: Callable[[float], float], target: float) -> float:
    """The least guidance tried at which a rising `attribution` reaches `target`, or the most."""
    low, high = 0.0, MOST_GUIDANCE
    if attribution(low) >= target:
        return low
    for _ in range(_HALVINGS):
        middle = round(math.sqrt((1 + low) * (1 + high)) - 1, 2)
        low, high = (low, middle) if attribution(middle) >= target else (middle, high)
    return high


def verdict(
    found: Attribution, real: Attribution, chance: float, speakers: Sequence[Speaker]
) -> list[str]:
    """In plain words, whether the model's voices can be told apart, and whose."""
    lines = [
        f"On held-out queries, a classifier names the speaker of {found.value:.0%} of the replies. "
        f"It gets {real.value:.0%} of the real replies right, and guessing gets {chance:.0%}."
    ]
    scores = {
        speaker: score
        for speaker in speakers
        if (score := found.speakers.get(speaker.id)) and score.replies >= _FEWEST_JUDGED_REPLIES
    }
    # Among many speakers some are lucky, so the bar rises with their number.
    distinct = [s for s, score in scores.items() if _p_value(score, chance) * len(scores) <= 0.05]
    if distinct:
        lines.append(f"Can be told apart: {listed(distinct)}.")
    if blurred := [speaker for speaker in scores if speaker not in distinct]:
        lines.append(f"Not clearly told apart: {listed(blurred)}.")
    return lines


def _p_value(score: SpeakerAttribution, chance: float) -> float:
    """How often luck, or a classifier's favour, would recognise a speaker this well."""
    right = math.floor(score.value * score.replies)
    return float(bdtrc(right - 1, score.replies, max(chance, score.mistaken)))
