"""Training as users run it: read, fit, calibrate the style, and say how it went."""

import logging
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from pagenerator.corpus import Corpus, Reading, read_corpus
from pagenerator.decoding.model import Model
from pagenerator.errors import InputError
from pagenerator.model import folder
from pagenerator.model.base import find_base
from pagenerator.model.settings import BASE_SETTINGS, Settings, chosen_settings
from pagenerator.training.loop import Progress
from pagenerator.training.run import describe, exclusive, fit
from pagenerator.training.team import join_team
from pagenerator.workflows.calibration import calibrate
from pagenerator.workflows.choice import choose_preset

logger = logging.getLogger(__name__)

_FREE_ON_RESUME = {"data", "device", "log_every", "base"}  # its revision stands for a base


def train(
    sources: str | Path | Sequence[str | Path],
    out: str | Path,
    *,
    config: str | Path | None = None,
    resume: bool = False,
    overwrite: bool = False,
    watch: Callable[[Progress], None] | None = None,
    **options: Any,
) -> Model:
    """Train a model on some chats and save it in the folder `out`.

    Args:
        sources: Files, folders or archives, or "chitchat" for the built-in corpus.
        config: A TOML file of settings.
        resume: Go on with the run in `out`, under its settings, or start one if there is none.
        overwrite: Replace the model in `out`.
        watch: Is told of the progress after each step.
        options: Any field of `Settings` (such as `preset`, `base`, `model`, `minutes` and `seed`)
            or of `Reading` (such as `alias` and `exclude`). With neither `preset` nor `base`, the
            amount and language of the data decide between the LSTM and a base.

    Raises:
        InputError: If a source or a setting is at fault, or `out` is taken.
    """
    out = Path(out)
    reading = {name: options.pop(name) for name in options.keys() & Reading.model_fields.keys()}
    chosen = chosen_settings(config, options)
    if reading:
        chosen["data"] = chosen.get("data", {}) | reading
    settings, provenance = Settings.create(**chosen), []
    if stored := _run_to_resume(out, resume, overwrite):
        named = {name: getattr(settings, name) for name in chosen}
        settings, provenance = stored.settings.model_copy(update=named), [stored.provenance]
    corpus = read_corpus(sources, settings.data if "data" in chosen else None, provenance)
    if not stored and not chosen.keys() & {"preset", *BASE_SETTINGS}:
        settings = Settings.create(**chosen, preset=choose_preset(corpus.split("train"), chosen))
    return train_on(corpus, out, settings, resume=resume, overwrite=overwrite, watch=watch)


def train_on(
    corpus: Corpus,
    out: str | Path,
    settings: Settings,
    *,
    resume: bool = False,
    overwrite: bool = False,
    watch: Callable[[Progress], None] | None = None,
) -> Model:
    """`train`, for a corpus that is already read and settings that are already made."""
    out = Path(out)
    if settings.base:
        base = find_base(settings.base, settings.base_revision, beside=out)
        settings = settings.model_copy(update={"base": base.name, "base_revision": base.revision})
    with join_team(settings.device) as team, exclusive(out) if team.leads else nullcontext():
        if stored := _run_to_resume(out, resume, overwrite):
            _check_same_run(out, stored, corpus, settings)
            if stored.finished:
                logger.info("The run in %s has already finished.", out)
                return Model.load(out, str(team.device))
        description = replace(stored, settings=settings) if stored else describe(corpus, settings)
        network = fit(corpus, description, out, team, resume=stored is not None, watch=watch)
        model = Model(out.resolve().name, description, network)
        if not team.leads:
            return model
        calibrate(model, corpus)
        model.description = replace(model.description, finished=True)
        folder.write(out, {folder.CONFIG: model.description.files()[folder.CONFIG]})
        (out / folder.CHECKPOINT).unlink(missing_ok=True)
        return model


def _run_to_resume(out: Path, resume: bool, overwrite: bool) -> folder.Description | None:
    """The description of the run to resume, if any, once it is clear that nothing will be lost."""
    if resume and overwrite:
        raise InputError("Give --resume or --overwrite, not both.")
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Give --out a new or empty folder.")
    if folder.is_vacant(out):
        return None
    if not folder.holds_model(out):
        raise InputError(f"{out} already holds other files. Give --out a new or empty folder.")
    if not (resume or overwrite):
        raise InputError(
            f"{out} already holds a model. Choose another --out, "
            "or add --resume to go on with its run or --overwrite to replace it."
        )
    # A run that was killed before its first weights were in place has nothing to go on from.
    return folder.read_description(out) if resume and (out / folder.WEIGHTS).exists() else None


def _check_same_run(
    out: Path, stored: folder.Description, corpus: Corpus, settings: Settings
) -> None:
    if corpus.fingerprint != stored.provenance.fingerprint:
        raise InputError(
            f"The data has changed since the run in {out} began, so it cannot be resumed. "
            "Give the same sources as before, or train into another folder."
        )
    for name, value in stored.settings:
        if name not in _FREE_ON_RESUME and getattr(settings, name) != value:
            raise InputError(
                f"The run in {out} has {name} = {value}, not {getattr(settings, name)}. "
                "Leave that setting out to resume, or train into another folder."
            )
