"""Learn, from chat logs or scripts, one small model that replies in each speaker's own voice.

>>> model = pagenerator.train("chat.zip", out="family")  # or pagenerator.load("family")
>>> model.reply("Dinner at eight?", speaker="Ana", seed=1)
>>> pagenerator.evaluate(model, data="chat.zip")
"""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pagenerator.errors import InputError

if TYPE_CHECKING:
    from pagenerator.corpus import Reading, read_corpus
    from pagenerator.decoding.model import Model
    from pagenerator.evaluation import evaluate
    from pagenerator.model.settings import Settings
    from pagenerator.responder import Decoding, Prompt, Responder
    from pagenerator.workflows.adding import add_speaker
    from pagenerator.workflows.training import train

__all__ = [
    "Decoding",
    "InputError",
    "Model",
    "Prompt",
    "Reading",
    "Responder",
    "Settings",
    "add_speaker",
    "evaluate",
    "load",
    "read_corpus",
    "train",
]

# Each is imported on first use, since some bring torch with them.
_HOMES = {
    "Decoding": "responder",
    "Model": "decoding.model",
    "Prompt": "responder",
    "Reading": "corpus",
    "Responder": "responder",
    "Settings": "model.settings",
    "add_speaker": "workflows.adding",
    "evaluate": "evaluation",
    "read_corpus": "corpus",
    "train": "workflows.training",
}


def load(folder: str | Path, device: str = "auto") -> "Model":
    """The model that `train` saved in `folder`, on `device`: "cpu", "cuda" or "auto"."""
    from pagenerator.decoding.model import Model

    return Model.load(folder, device)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pagenerator' has no attribute {name!r}")
    return getattr(import_module(f"pagenerator.{_HOMES[name]}"), name)
