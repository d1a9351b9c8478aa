"""Joins the runs' scores over seeds, and writes them as Markdown, LaTeX, JSON and HTML."""

import json
from collections.abc import Sequence

import numpy as np

from pagenerator.errors import InputError
from pagenerator.evaluation.attribution import SpeakerAttribution
from pagenerator.evaluation.report import Report
from pagenerator.evaluation.run import explain_omissions
from pagenerator.evaluation.scores import Result, estimate_fields
from pagenerator.evaluation.tables import as_latex, as_markdown
from pagenerator.metrics.statistics import average
from pagenerator.model.variants import VARIANTS
from pagenerator.workflows.compare.folder import Manifest, Run, Scored, write_whole
from pagenerator.workflows.compare.page import render_page
from pagenerator.workflows.compare.work import Work

FILES = ("report.html", "tables.md", "tables.tex", "results.json")


def write_results(work: Work, manifest: Manifest) -> Report:
    """Write `FILES` for every trained run in the folder."""
    models: dict[str, dict[Run, Scored]] = {}
    for run in sorted(manifest.trained, key=lambda r: (list(VARIANTS).index(r.model), r.seed)):
        scored = work.folder.read_scores(run, work.key)
        if scored is None:
            raise InputError(f"The scores of {run} were removed. Run the same command again.")
        if run.model == "s2sa" and run not in work.references[:1]:
            # s2sa is uRank's zero by definition. Another seed's uRank is the control.
            scores = scored.result.scores
            scored.result.scores = {k: v for k, v in scores.items() if not k.startswith("urank")}
        models.setdefault(run.model, {})[run] = scored

    results = {name: over_seeds([s.result for s in runs.values()]) for name, runs in models.items()}
    evaluator, fixed = work.fixed_rows()
    explain_omissions(results | fixed)
    report = evaluator.report(results | fixed)
    seeds = {name: [run.seed for run in runs] for name, runs in models.items()}
    training = {"steps": manifest.steps, "seeds": seeds, "settings": manifest.settings}
    summary = f"Every model trained for {manifest.steps:,} steps. Scores are means over seeds: "
    summary += ", ".join(f"{name} {len(runs)}" for name, runs in models.items()) + "."
    contents = (
        render_page(work, report, models, summary),
        f"# Comparison\n\n{summary}\n\n{as_markdown(report)}",
        f"% {summary}\n{as_latex(report)}",
        json.dumps(report.as_dict() | {"training": training}, indent=1, allow_nan=False) + "\n",
    )
    for name, text in zip(FILES, contents, strict=True):
        write_whole(work.folder.path / name, text)
    return report


def over_seeds(results: Sequence[Result]) -> Result:
    """The mean of one model's results. A metric that failed for any seed is left out."""
    joined = Result(omitted={k: v for result in results for k, v in result.omitted.items()})
    for name, first in results[0].scores.items():
        if name.removesuffix("_control") not in joined.omitted:
            scores = [result.scores[name] for result in results if name in result.scores]
            fields = estimate_fields(average([score.estimate for score in scores]))
            fields["seeds"] = [score.value for score in scores]
            joined.scores[name] = first.model_copy(update=fields)
    for speaker, score in results[0].speakers.items():
        value, mistaken, _ = np.mean([result.speakers[speaker] for result in results], axis=0)
        joined.speakers[speaker] = SpeakerAttribution(float(value), float(mistaken), score.replies)
    return joined
