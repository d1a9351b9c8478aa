"""`compare`: plans the runs, has the workers do what is left, and writes the report."""

import logging
import math
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from pagenerator.corpus import read_corpus
from pagenerator.errors import InputError
from pagenerator.evaluation.catalogue import choose_metrics
from pagenerator.evaluation.examples import Split
from pagenerator.evaluation.report import Report
from pagenerator.evaluation.systems import decoding_for
from pagenerator.metrics.vectors import read_vectors
from pagenerator.model.settings import Settings
from pagenerator.model.variants import VARIANTS
from pagenerator.workflows.compare.folder import LOCK, Folder, Manifest, Run
from pagenerator.workflows.compare.pool import Job, cores, run_jobs
from pagenerator.workflows.compare.results import write_results
from pagenerator.workflows.compare.work import Scoring, Work

logger = logging.getLogger(__name__)

DEFAULT_MODELS = ("s2sa", "fact-bias", "speaker", "vae", "cvae", "pagenerator", "guided")


def compare(
    sources: str | Path | Sequence[str | Path],
    out: str | Path,
    *,
    models: str | Iterable[str] = DEFAULT_MODELS,
    seeds: int = 3,
    vectors: str | Path | None = None,
    metrics: str | Iterable[str] = "all",
    split: Split = "test",
    limit: int | None = None,
    decoding: dict[str, Any] | None = None,
    workers: int | None = None,
    config: str | Path | None = None,
    **settings: Any,
) -> Report:
    """Train `models` for the same steps, score them, and write tables and a report into `out`.

    Calling it again continues where it stopped. Other `models` or more `seeds` add to the folder,
    and the report covers everything in it.

    Args:
        workers: How many processes work at once. Default: one for each core.
        decoding: Fields of `Decoding`. Like `vectors`, `metrics`, `split` and `limit`, it is as
            in `evaluate`.
        **settings: Training settings, over those of the TOML file `config`.

    Raises:
        InputError: For a bad option, or if `out` was begun with other data or settings.
    """
    shared = Settings.create(config=config, **settings)
    for option, count in (("--seeds", seeds), ("--workers", workers)):
        if count is not None and count < 1:
            raise InputError(f"{option} must be at least 1, not {count}.")
    asked = [Run(model, shared.seed + n) for n in range(seeds) for model in _choose_models(models)]
    scoring = Scoring(choose_metrics(metrics), vectors, split, limit, decoding or {})
    decoding_for(None, scoring.decoding)
    if vectors is not None:
        read_vectors(vectors, (), lines=10)
    corpus = read_corpus(sources, shared.data)
    folder = Folder(out)
    work = Work(corpus, folder, shared, scoring)
    logger.info("Every model is scored on %s %s pairs.", f"{len(work.examples.pairs):,}", split)

    folder.claim()
    try:
        with FileLock(folder.path / LOCK, timeout=0):
            manifest = folder.manifest(corpus.fingerprint, shared)
            runs = list(dict.fromkeys([*work.references, *asked, *manifest.trained]))
            manifest.steps = manifest.steps or _steps(work, asked)
            folder.save(manifest)
            _finish(work, manifest, runs, workers or cores())
            return write_results(work, manifest)
    except Timeout:
        raise InputError(f"Another comparison is running in {out}. Wait for it to end.") from None


def _choose_models(models: str | Iterable[str]) -> list[str]:
    text = models if isinstance(models, str) else " ".join(models)
    names = text.lower().replace(",", " ").split()
    if not names or not set(names) <= {*VARIANTS, "all"}:
        wrong = next((name for name in names if name not in {*VARIANTS, "all"}), "")
        raise InputError(
            f"--models: there is no model {wrong!r}. Choose from all, {', '.join(VARIANTS)}."
        )
    return list(VARIANTS) if "all" in names else names


def _steps(work: Work, runs: Sequence[Run]) -> int:
    """The steps of every run: as given, or as many as the slowest model makes within the budget."""
    settings = work.settings
    if settings.steps and not settings.minutes:
        return settings.steps
    pairs = len(work.examples.training)
    steps = settings.steps or math.ceil(settings.epochs * pairs / settings.batch_size)
    if settings.minutes:
        variants = (VARIANTS[run.model] for run in runs)
        slowest = max(variants, key=lambda v: (v.latent, v.guided, v.r1 or v.r2, v.speaker_bias))
        job = Job(f"Timing {slowest.name}", Work.steps_a_minute, (slowest.name,))
        [(_, rate)] = run_jobs(work, [job], 1, lambda job: logger.info("%s", job.name))
        steps = max(1, min(steps, round(rate * settings.minutes)))
    logger.info("Every model trains for %s steps.", f"{steps:,}")
    return steps


def _finish(work: Work, manifest: Manifest, runs: Sequence[Run], workers: int) -> None:
    """Train and score whatever has not been."""
    untrained = [run for run in runs if run not in manifest.trained]
    jobs = [Job(f"Training {run}", Work.train, (run, manifest.steps)) for run in untrained]
    jobs += [
        Job(
            f"Scoring {run}", Work.score, (run,), [f"Training {r}" for r in (run, *work.references)]
        )
        for run in runs
        if run in untrained or not work.folder.read_scores(run, work.key)
    ]
    started = {}

    def announce(job: Job) -> None:
        started[job.name] = time.monotonic()
        logger.info("[%d/%d] %s", len(started), len(jobs), job.name)

    for job, _ in run_jobs(work, jobs, workers, announce):
        if job.method is Work.train:
            manifest.trained.append(job.arguments[0])
            work.folder.save(manifest)
        logger.info("%s took %.1f min.", job.name, (time.monotonic() - started[job.name]) / 60)
