"""What `inspect` tells about a corpus before any training."""

import random
from collections import Counter, defaultdict
from typing import Any

from pagenerator.corpus.corpus import Corpus
from pagenerator.corpus.dialogue import Dialogue
from pagenerator.corpus.splitting import SPLITS

ENOUGH_PAIRS = 20_000  # for a network that learns the language too from these pairs
ENOUGH_REPLIES = 30  # for one speaker

_SAMPLES = 5
_COMMONEST = 3


def summarise(dialogue: Dialogue, corpus: Corpus) -> dict[str, Any]:
    """Counts, speakers, sample pairs and a verdict, as plain JSON values."""
    splits = Counter(pair.split for pair in corpus.pairs)
    replies = Counter(pair.speaker for pair in corpus.pairs)
    texts: defaultdict[str, list[str]] = defaultdict(list)
    for conversation in dialogue.conversations:
        for message in conversation.messages:
            texts[message.speaker].append(message.text)
    speakers = [
        {
            "id": speaker,
            "name": dialogue.people[speaker].name,
            "note": dialogue.people[speaker].note,
            "messages": len(texts[speaker]),
            "replies": replies[speaker],
            "commonest": [
                {"text": text, "count": count}
                for text, count in Counter(texts[speaker]).most_common(_COMMONEST)
                if count > 1
            ],
        }
        for speaker in sorted(texts, key=lambda speaker: (-replies[speaker], speaker))
    ]
    samples = random.Random(0).sample(corpus.pairs, min(_SAMPLES, len(corpus.pairs)))
    enough, verdict = _verdict(splits, replies)
    return {
        "sources": [source._asdict() for source in dialogue.sources],
        "records": sum(source.records for source in dialogue.sources),
        "messages": sum(map(len, texts.values())),
        "dropped": dict((+dialogue.dropped).most_common()),
        "masked": dict((+dialogue.masked).most_common()),
        "conversations": len(dialogue.conversations),
        "pairs": len(corpus.pairs),
        "splits": {split: splits[split] for split in SPLITS},
        "unpaired": dict((+corpus.unpaired).most_common()),
        "speakers": speakers,
        "samples": [{"query": p.query, "reply": p.reply, "speaker": p.speaker} for p in samples],
        "enough": enough,
        "verdict": verdict,
    }


def _verdict(splits: Counter[Any], replies: Counter[str]) -> tuple[bool, str]:
    if len(splits) < len(SPLITS):
        return False, "Too little to train on: train, valid and test each need pairs. Add chats."
    voices = sum(count >= ENOUGH_REPLIES for count in replies.values())
    speakers = f"{voices:,} of {len(replies):,} speakers have {ENOUGH_REPLIES} or more replies."
    if splits.total() < ENOUGH_PAIRS:
        return False, (
            f"Training will run, but under about {ENOUGH_PAIRS:,} pairs a model that starts from "
            "nothing writes poor sentences. In English, `train` builds on a pretrained model "
            f"instead. In another language, add chats or name a model with --base. {speakers}"
        )
    return voices > 0, f"There are enough pairs to train on. {speakers}"
