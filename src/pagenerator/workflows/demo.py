"""The demo: a short run on the built-in corpus, and a few speakers' replies."""

from collections.abc import Callable
from itertools import islice
from pathlib import Path

from pagenerator.decoding.model import Model
from pagenerator.responder import Prompt
from pagenerator.training.loop import Progress
from pagenerator.workflows.training import train

QUERIES = (
    "Hey, how's it going?",
    "What did you do this weekend?",
    "Do you have a favorite movie?",
    "I just failed my exam.",
    "I have to go now, it was nice talking to you!",
)
_SPEAKERS = 4


def train_demo(out: Path, minutes: float, watch: Callable[[Progress], None]) -> Model:
    """Train on the built-in corpus. A demo that is already in `out` is finished, not repeated."""
    return train("chitchat", out, preset="small", minutes=minutes, resume=True, watch=watch)


def demo_replies(model: Model) -> dict[str, list[str]]:
    """The replies to `QUERIES` of each of the speakers who say most."""
    return {
        speaker.name: model.respond([Prompt(query, speaker.id) for query in QUERIES])
        for speaker in islice(model.speakers, _SPEAKERS)
    }
