"""What a model's new speakers said, as pairs: from their dialogue, or from bare lines."""

import random
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pagenerator.corpus.corpus import Provenance
from pagenerator.corpus.dialogue import Dialogue, read_dialogue
from pagenerator.corpus.people import is_crowd, public_name
from pagenerator.corpus.reading import Reading
from pagenerator.corpus.splitting import Pair, marks_of, pack, unpack
from pagenerator.corpus.turns import Turn
from pagenerator.errors import InputError
from pagenerator.speakers import Speaker, Speakers, listed

MOST_LINES = 500
"""A speaker's voice is fitted to a sample of this many lines, if there are more."""


class Newcomers(NamedTuple):
    """New speakers, their lines, and the model's provenance once it has learned from those."""

    speakers: Speakers
    pairs: list[Pair]
    provenance: Provenance


def read_newcomers(
    sources: str | Path | Sequence[str | Path],
    names: Sequence[str],
    known: Speakers,
    provenance: Provenance,
    reading: Reading | None = None,
) -> Newcomers:
    """The speakers with these names, or else all who are not `known`.

    Naming somebody lifts their exclusion. Pairs that the model holds out stay held out.

    Raises:
        InputError: If a source cannot be read, a name is not in it, or nobody is new.
    """
    asked = {public_name(name).casefold() for name in names}
    excluded = tuple(name for name in provenance.reading.exclude if name.casefold() not in asked)
    stored = provenance.reading.model_copy(update={"exclude": excluded})
    dialogue = read_dialogue(sources, reading, [stored], names[0] if len(names) == 1 else None)
    marks = {split: unpack(packed) for split, packed in provenance.conversations.items()}
    said = _turns_by_speaker(dialogue, held_out=(marks["valid"] | marks["test"]) - marks["train"])
    present = Speakers(
        Speaker(id_, dialogue.people[id_].name, len(turns), dialogue.people[id_].note)
        for id_, turns in sorted(said.items(), key=lambda item: (-len(item[1]), item[0]))
    )
    shown = names if dialogue.reading.keep_private else map(public_name, names)
    chosen = list(dict.fromkeys(map(present.find, shown)))
    if taken := [speaker for speaker in chosen if known.answers_to(speaker.id)]:
        raise InputError(
            f"The model already has {listed(taken)}. "
            "For a namesake, give --alias OLD=NEW and --speaker NEW."
        )
    chosen = chosen or [speaker for speaker in present if not known.answers_to(speaker.id)]
    if not chosen:
        raise InputError("The sources hold no speaker whom the model does not have already.")

    pairs = []
    for speaker in chosen:
        turns = random.Random(0).sample(said[speaker.id], min(speaker.replies, MOST_LINES))
        marks["train"].update(mark for turn in turns for mark in marks_of(turn))
        # A line that answers nothing answers another of the lines: the network expects a query.
        others = [turn.text for turn in turns[1:]] + [turns[0].text if turns[1:] else ""]
        pairs += [
            Pair(turn.query or other, turn.text, speaker.id, "", "train")
            for turn, other in zip(turns, others, strict=True)
        ]
    # What was typed about a namesake of a known speaker must not apply to the model's own data.
    names_now = {
        option: tuple(
            entry
            for entry in getattr(dialogue.reading, option)
            if entry in getattr(stored, option) or not known.answers_to(entry.partition("=")[0])
        )
        for option in ("alias", "exclude")
    }
    learned = Provenance(
        fingerprint=provenance.fingerprint,
        reading=provenance.reading.model_copy(update=names_now),
        conversations={split: pack(values) for split, values in marks.items()},
    )
    return Newcomers(Speakers(chosen), pairs, learned)


def _turns_by_speaker(dialogue: Dialogue, held_out: set[int]) -> dict[str, list[Turn]]:
    said: dict[str, list[Turn]] = defaultdict(list)
    for _, turns in dialogue.turns():
        if len(turns) == 1 and turns[0].query is None:  # with nobody else there, each line counts
            turns = [Turn(turns[0].speaker, line) for line in turns[0].text.split("\n") if line]
        for turn in turns:
            usable = not is_crowd(turn.speaker) and turn.split in (None, "train")
            if usable and held_out.isdisjoint(marks_of(turn)):
                said[turn.speaker].append(turn)
    return said
