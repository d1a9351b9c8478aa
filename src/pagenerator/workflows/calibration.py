"""After training: setting what style 1 means, and saying how well the voices came out."""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from statistics import fmean

from scipy.special import bdtrc

from pagenerator.corpus import Corpus
from pagenerator.decoding.model import Model
from pagenerator.evaluation.attribution import (
    Attribution,
    AttributionTask,
    SpeakerAttribution,
    attribution_task,
)
from pagenerator.evaluation.examples import ELIGIBLE_REPLIES
from pagenerator.metrics.words import words
from pagenerator.responder import Prompt
from pagenerator.speakers import Speaker, listed

logger = logging.getLogger(__name__)

MOST_GUIDANCE = 3.0
"""Beyond this, replies drift into names and catchphrases."""
MOST_END_PENALTY = 4.0
"""Beyond this, a reply ends only where nothing else is plausible."""
LENGTH_SHARE = 0.9
"""Of the real replies' mean length, part of which is speeches too long for any reply."""
LEAD = 0.03
"""Over the real replies' attribution. Both are estimates, and a faint voice is the worse error."""

_FOLDS, _ENOUGH_REAL_REPLIES = 10, 20_000
_QUERIES = 300
_BASE_QUERIES = 40  # a base replies far more slowly
_FEWEST_REAL_REPLIES = 50  # with fewer, the yardstick is mostly noise
_FEWEST_JUDGED_REPLIES = 10
_JUDGED_SPEAKERS = 12
_HALVINGS = 3


def calibrate(model: Model, corpus: Corpus) -> None:
    """Make a guided model's replies as long and as recognisable as real held-out ones.

    The result is in `model.description`, and the verdict on any model's voices is logged.
    """
    if not model.variant.has_speaker:
        return
    limit, guided = _BASE_QUERIES if model.settings.base else _QUERIES, model.variant.guided
    pairs = [pair for pair in corpus.split("valid") if pair.speaker in model.speakers]
    task = attribution_task(corpus, "valid", limit)

    def adjust(**values: float) -> None:
        model.description = replace(model.description, **values)  # type: ignore[arg-type]

    def fit_length() -> None:
        sample = pairs[:: 1 + len(pairs) // (2 * limit)]
        prompts = [Prompt(pair.query, pair.speaker, seed) for seed, pair in enumerate(sample)]

        def length(end_penalty: float) -> float:
            adjust(end_penalty=end_penalty)
            return fmean(len(words(reply)) for reply in model.respond(prompts))

        target = LENGTH_SHARE * fmean(len(words(pair.reply)) for pair in pairs)
        adjust(end_penalty=solve(length, target, MOST_END_PENALTY))

    enough = len(pairs) >= _FEWEST_REAL_REPLIES
    if guided and enough:
        logger.info("Calibrating the replies on held-out queries.")
        fit_length()
    real = real_attribution(corpus, task.chance) if task and enough else None
    if task is None or real is None:
        logger.info("There are too few speakers or lines to test whether their voices differ.")
    else:

        def attribution(guidance: float) -> float:
            adjust(guidance=guidance)
            return task.score(model.respond(task.prompts)).value

        # From few lines, the model and the classifier learn the same accidents, and any guidance
        # would match the real replies. That is so where a base is used, or where they barely show.
        shows = _p_value(real._replace(replies=len(pairs)), task.chance) <= 0.01
        if guided and shows and not model.settings.base:
            adjust(guidance=solve(attribution, real.value + LEAD, MOST_GUIDANCE))
            fit_length()  # guidance changes it
        _judge(model, corpus, task, real.value, limit)
    if few := [speaker for speaker in model.speakers if speaker.replies < ELIGIBLE_REPLIES]:
        logger.info("Too few lines for a voice (under %d): %s.", ELIGIBLE_REPLIES, listed(few, 5))


def _judge(model: Model, corpus: Corpus, task: AttributionTask, real: float, limit: int) -> None:
    found = task.score(model.respond(task.prompts))
    logger.info(
        "On held-out queries, a classifier names the speaker of %.0f%% of the replies. "
        "It gets %.0f%% of the real replies right, and guessing gets %.0f%%.",
        *(100 * share for share in (found.value, real, task.chance)),
    )
    # Shared among many speakers, the replies are too few to say anything of one.
    many = len(found.speakers) > _JUDGED_SPEAKERS
    if many and (main := attribution_task(corpus, "valid", limit, _JUDGED_SPEAKERS)):
        logger.info("Among the %d speakers who say most:", _JUDGED_SPEAKERS)
        found = main.score(model.respond(main.prompts))
    for line in verdict(found, task.chance, list(model.speakers)):
        logger.info(line)


def real_attribution(corpus: Corpus, chance: float) -> SpeakerAttribution | None:
    """The attribution of real replies outside the test split, by cross-validation.

    The validation split alone has few of the speakers, and so can be off by 0.1.
    """
    right, replies = 0.0, 0
    for fold in corpus.folds(_FOLDS):
        task = attribution_task(fold, "valid", limit=1)
        if task and task.chance == chance and (real := task.score_real(draws=1)):
            right += real.value * len(real.positions)
            replies += len(real.positions)
        if replies >= _ENOUGH_REAL_REPLIES:
            break
    return SpeakerAttribution(right / replies, chance, replies) if replies else None


def solve(rising: Callable[[float], float], target: float, most: float) -> float:
    """Where between 0 and `most` a rising function meets `target`, or the nearer end."""
    rising = cache(rising)
    low, high = 0.0, most
    for _ in range(_HALVINGS):
        middle = math.sqrt((1 + low) * (1 + high)) - 1  # it rises fastest near 0
        low, high = (low, middle) if rising(middle) >= target else (middle, high)
    if rising(low) >= target:
        return round(low, 2)
    if rising(high) < target:
        return round(high, 2)
    return round(low + (high - low) * (target - rising(low)) / (rising(high) - rising(low)), 2)


def verdict(found: Attribution, chance: float, speakers: Sequence[Speaker]) -> list[str]:
    """In plain words, whose voices can be told apart."""
    lines = []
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
