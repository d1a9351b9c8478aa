"""The metrics by name: how each is shown, which way is better, and what its control is."""

from collections.abc import Iterable
from typing import NamedTuple

from pagenerator.errors import InputError


class Metric(NamedTuple):
    """One column of a table. A control's score is stored as `NAME_control`.

    Attributes:
        label: Its heading.
        table: The table that it stands in.
        better: 1 if higher is better, -1 if lower is, and 0 if it only describes.
        control: What its control measures, if it has one.
        digits: Decimal places to show.
        default: Whether it is computed unless metrics are chosen.
    """

    label: str
    table: str
    better: int
    control: str = ""
    digits: int = 3
    default: bool = True


RELEVANCE, PERSONA = "Relevance", "Persona, by the paper's metrics"
ATTRIBUTION, LIKELIHOOD, VARIETY = "Attribution", "Likelihood", "Variety and copying"

_OTHER_REFERENCE = "against another example's reference"
_OTHER_MODEL = "under another speaker's model"
_ONE_SPEAKER = "for one speaker, sampled as often"
_WRONG_SPEAKER = "with a wrong speaker"
_CHANCE = "by chance"

METRICS = {
    "bleu1": Metric("BLEU-1", RELEVANCE, 1, _OTHER_REFERENCE),
    "average": Metric("Average", RELEVANCE, 1, _OTHER_REFERENCE),
    "extrema": Metric("Extrema", RELEVANCE, 1, _OTHER_REFERENCE),
    "greedy": Metric("Greedy", RELEVANCE, 1, _OTHER_REFERENCE),
    "vector_coverage": Metric("Coverage", RELEVANCE, 0),
    "urank": Metric("uRank", PERSONA, 1, _WRONG_SPEAKER),
    "uppl": Metric("uPPL", PERSONA, -1, _OTHER_MODEL, digits=1),
    "uppl_pooled": Metric("uPPL pooled", PERSONA, -1, _OTHER_MODEL, digits=1),
    "udistinct1": Metric("uDistinct-1", PERSONA, 1, _ONE_SPEAKER),
    "udistinct2": Metric("uDistinct-2", PERSONA, 1, _ONE_SPEAKER),
    "attribution": Metric("By words", ATTRIBUTION, 1, _CHANCE),
    "attribution_chars": Metric("By characters", ATTRIBUTION, 1, _CHANCE, default=False),
    "attribution_nameless": Metric("Without names", ATTRIBUTION, 1, _CHANCE, default=False),
    "perplexity": Metric("Perplexity", LIKELIHOOD, -1, _WRONG_SPEAKER, digits=1),
    "perplexity_unknown": Metric("Unknown speaker", LIKELIHOOD, -1, digits=1),
    "distinct1": Metric("Distinct-1", VARIETY, 1),
    "distinct2": Metric("Distinct-2", VARIETY, 1),
    "speaker_distinct2": Metric("Speaker Distinct-2", VARIETY, 1),
    "copy_rate": Metric("Copy rate", VARIETY, 0),
    "length": Metric("Length", VARIETY, 0, digits=1),
}

OTHER_SEED = "urank_other_seed"


def control_of(metric: str) -> str:
    """The name of a metric's control."""
    return f"{metric}_control"


def choose_metrics(names: str | Iterable[str] | None = None) -> list[str]:
    """The metrics with these names, in the tables' order. "default" and "all" stand for many."""
    given = [names] if isinstance(names, str) else names or ["default"]
    chosen = {name for text in given for name in text.lower().replace(",", " ").split()} or {""}
    if unknown := sorted(chosen - {*METRICS, "default", "all"}):
        raise InputError(
            f"--metrics: there is no metric {unknown[0]!r}. "
            f"Choose from default, all, {', '.join(METRICS)}. Controls come with their metric."
        )
    return [
        name
        for name, metric in METRICS.items()
        if chosen & {name, "all"} or (metric.default and "default" in chosen)
    ]
