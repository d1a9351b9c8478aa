"""The report as one HTML page that loads nothing else."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from pagenerator.evaluation.catalogue import METRICS
from pagenerator.evaluation.report import Report
from pagenerator.evaluation.tables import LEGEND, all_tables
from pagenerator.workflows.compare.folder import Run, Scored
from pagenerator.workflows.compare.work import Work, read_log

# title, the logged term drawn solid, and the one drawn dashed
_CURVES = (
    ("Training loss: NLL a token", "token_nll", ""),
    ("Validation loss", "valid_loss", ""),
    ("KL from the posterior to the speaker's prior", "kl", ""),
    (
        "The prior's deviation (dashed: unknown speaker)",
        "prior_sigma",
        "unknown_sigma",
    ),
)


def render_page(
    work: Work, report: Report, models: Mapping[str, Mapping[Run, Scored]], summary: str
) -> str:
    """Tables, curves, speaker maps and replies. Maps and replies are each model's first seed's."""
    from pagenerator.workflows.compare import plots

    firsts = {model: next(iter(runs.values())) for model, runs in models.items()}
    logs = [(r.model, _log(work, r)) for runs in models.values() for r in runs]
    curves = {title: plots.curves(logs, solid, dashed) for title, solid, dashed in _CURVES}
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("report.html").render(
        summary=summary,
        examples=work.examples,
        tables=all_tables(report),
        legend=LEGEND,
        signature=report.signature,
        seeds=list(_seed_rows(report)),
        colours={model: plots.COLOURS[model] for model in models},
        curves={title: image for title, image in curves.items() if image},
        maps={
            model: plots.speaker_map(model, scored.speaker_map, work.corpus.speakers)
            for model, scored in firsts.items()
            if scored.speaker_map
        },
        samples=list(_samples(work, firsts)),
    )


def _log(work: Work, run: Run) -> list[dict[str, float]]:
    """The run's log, with NLL for a token: for a pair, it mostly follows the batches' lengths."""
    log = read_log(work.folder.model(run))
    trained = [line for line in log if "nll" in line]
    for before, line in pairwise([{"pairs": 0.0, "tokens": 0.0}, *trained]):
        pairs, tokens = (line[count] - before[count] for count in ("pairs", "tokens"))
        line["token_nll"] = line["nll"] * pairs / tokens
    return log


def _seed_rows(report: Report) -> Iterator[tuple[str, str, list[str]]]:
    for model in report.results:
        for name, metric in METRICS.items():
            seeds = report[model][name].seeds if name in report[model] else None
            if seeds and len(seeds) > 1:
                yield model, name, [f"{value:.{metric.digits}f}" for value in seeds]


def _samples(work: Work, firsts: Mapping[str, Scored]) -> Iterator[dict[str, Any]]:
    real = dict(zip(work.examples.prompts, work.examples.pairs, strict=True))
    replies = {model: iter(scored.samples) for model, scored in firsts.items()}
    for prompts in work.samples:
        yield {
            "pair": real[prompts[0]],
            "speakers": [work.corpus.speakers.find(str(p.speaker)).label for p in prompts],
            "replies": {model: [next(said) for _ in prompts] for model, said in replies.items()},
        }
