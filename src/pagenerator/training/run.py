"""One training run, from a corpus to a model folder."""

import logging
import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from filelock import FileLock, Timeout

from pagenerator.corpus import Corpus
from pagenerator.errors import InputError
from pagenerator.model import folder
from pagenerator.model.base import find_base
from pagenerator.model.folder import Description, TensorFile
from pagenerator.model.network import Network
from pagenerator.model.noise import key
from pagenerator.model.settings import Settings
from pagenerator.model.tokenizer import BaseTokenizer, Tokenizer
from pagenerator.speakers import Speaker
from pagenerator.training.examples import Examples
from pagenerator.training.loop import Progress, Snapshot, Trainer
from pagenerator.training.team import Team

logger = logging.getLogger(__name__)

# A guided model's guidance and end penalty until they are calibrated, and where they cannot be.
_UNCALIBRATED = 0.5, 1.0
_BASE_END_PENALTY = 1.5
_BASE_GUIDANCE = 0.7, 1.5  # the least and the most
_HALF_VOICE_REPLIES = 500  # from this many, a base shows about half of a speaker's manner


@contextmanager
def exclusive(out: Path) -> Iterator[None]:
    """Keep other writers out of the folder `out`, which is made if need be."""
    made = not out.exists()
    out.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(out / folder.LOCK, blocking=False).acquire()
    except Timeout:
        raise InputError(
            f"Another run is writing to {out}. Wait, or choose another folder."
        ) from None
    try:
        with lock:
            yield
    finally:
        (out / folder.LOCK).unlink(missing_ok=True)
        if made and not any(out.iterdir()):
            out.rmdir()


def describe(corpus: Corpus, settings: Settings) -> Description:
    """A new model's description, with a vocabulary learned from the training split, or a base's."""
    tokenizer: Tokenizer
    if settings.base:
        tokenizer = BaseTokenizer(find_base(settings.base, settings.base_revision))
        uncalibrated = base_guidance(corpus.speakers), _BASE_END_PENALTY
    else:
        texts = [text for pair in corpus.split("train") for text in (pair.query, pair.reply)]
        tokenizer = Tokenizer.train(texts, settings.vocabulary, settings.min_token_count)
        uncalibrated = _UNCALIBRATED
    guidance, end_penalty = uncalibrated if settings.variant.guided else (0.0, 0.0)
    return Description(
        settings,
        tokenizer,
        corpus.speakers,
        corpus.provenance(),
        guidance,
        end_penalty,
        finished=False,
    )


def base_guidance(speakers: Iterable[Speaker]) -> float:
    """The guidance of a base: the fewer lines a voice is learned from, the fainter it is."""
    replies = [speaker.replies for speaker in speakers]
    typical = np.quantile(replies, 0.5, weights=replies, method="inverted_cdf")
    return round(float(np.clip(_HALF_VOICE_REPLIES / typical, *_BASE_GUIDANCE)), 2)


def fit(
    corpus: Corpus,
    description: Description,
    out: Path,
    team: Team,
    *,
    resume: bool,
    watch: Callable[[Progress], None] | None,
) -> Network:
    """Train the described model, saving it in `out` as it improves, and return the best."""
    settings, tokenizer, speakers = (
        description.settings,
        description.tokenizer,
        description.speakers,
    )
    held_out = corpus.split("valid")
    held_out = held_out[:: math.ceil(len(held_out) / (settings.valid_pairs or len(held_out)))]
    train, valid = (
        Examples(pairs, tokenizer, speakers, settings)
        for pairs in (corpus.split("train"), held_out)
    )
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(key(settings.seed))
        network = Network(settings, tokenizer, len(speakers))
    network.start_from_unigram(torch.from_numpy(train.counts))
    trainer = Trainer(network.to(team.device), settings, train, valid, team)
    if resume and (out / folder.CHECKPOINT).exists():
        with folder.reading(out / folder.CHECKPOINT) as path:
            trainer.restore(folder.read_tensors(path))
        logger.info("Resuming after step %s.", f"{trainer.state.step:,}")
    if team.total(trainer.state.step) != [trainer.state.step * team.size]:
        raise InputError(f"To resume on several machines, each must see the same {out}.")
    logger.info(
        "Training %s (%.1fM weights) on %s pairs from %s speakers, on %s.",
        settings.model,
        sum(parameter.numel() for parameter in network.trained_weights().values()) / 1e6,
        *(f"{len(train):,}", f"{len(speakers):,}"),
        team.device if team.size == 1 else f"{team.size} x {team.device.type}",
    )
    unsaved = description.files()

    def save(snapshot: Snapshot) -> None:
        files: dict[str, str | TensorFile] = {
            **unsaved,
            folder.WEIGHTS: TensorFile(snapshot.weights),
            folder.LOG: folder.json_lines(snapshot.log),
            folder.CHECKPOINT: snapshot.checkpoint,
        }
        if team.leads:
            folder.write(out, files, anew=bool(unsaved) and not resume)
        unsaved.clear()

    trainer.run(save, watch if team.leads else None)
    return network
