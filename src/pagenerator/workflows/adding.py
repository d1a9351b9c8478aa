"""Adding speakers to a trained model."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from pagenerator.corpus import Reading
from pagenerator.corpus.newcomers import read_newcomers
from pagenerator.decoding.model import Model
from pagenerator.errors import InputError
from pagenerator.model import folder
from pagenerator.model.devices import choose_device
from pagenerator.model.settings import Settings
from pagenerator.speakers import Speakers, listed
from pagenerator.training.examples import Examples
from pagenerator.training.loop import Progress
from pagenerator.training.run import exclusive
from pagenerator.training.voices import fit_voices

logger = logging.getLogger(__name__)


def add_speaker(
    model: str | Path,
    sources: str | Path | Sequence[str | Path],
    speakers: str | Sequence[str] = (),
    *,
    device: str = "auto",
    watch: Callable[[Progress], None] | None = None,
    **reading: Any,
) -> Model:
    """Add voices to the model in the folder `model`. All other voices stay exactly as they are.

    Args:
        sources: Chats, as for `train`. With one speaker named, also a text file of their lines.
        speakers: Whom to add. Default: everybody whom the model lacks.
        watch: Is told of the progress after each pass over the lines.
        reading: Any field of `Reading`, laid over those that the model stores.

    Raises:
        InputError: If the model cannot take speakers, a source is at fault, or nobody is new.
    """
    path, place = Path(model), choose_device(device)
    names = [speakers] if isinstance(speakers, str) else speakers
    typed: Reading = Settings.create(data=reading).data
    folder.read_speakers(path)  # before the lock makes a mistyped folder
    with exclusive(path):
        before = folder.read_description(path)
        if not before.settings.variant.has_speaker:
            raise InputError(f"{path} is a {before.settings.model} model, which has no speakers.")
        if not before.finished:
            raise InputError(f"The run in {path} is unfinished. First run `train` with --resume.")
        new = read_newcomers(sources, names, before.speakers, before.provenance, typed)
        logger.info("Adding %s, from %s lines.", listed(new.speakers, 5), f"{len(new.pairs):,}")

        network = folder.read_network(path, before).to(place)
        weights = {name: weight.detach() for name, weight in network.trained_weights().items()}
        examples = Examples(new.pairs, before.tokenizer, new.speakers, before.settings)
        voices = fit_voices(network, before.settings, examples, watch)
        weights["voices"] = torch.cat([weights["voices"], voices])

        speakers_after = Speakers([*before.speakers, *new.speakers])
        files = replace(before, speakers=speakers_after, provenance=new.provenance).files()
        names_last = {folder.SPEAKERS: files.pop(folder.SPEAKERS)}  # so that every state loads
        grown = folder.TensorFile(weights, folder.grown_from(before.speakers))
        folder.write(path, {**files, folder.WEIGHTS: grown, **names_last})
    return Model.load(path, device)
