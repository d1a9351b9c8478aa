"""A corpus in which each speaker has a habit, and small responders of known quality."""

import json
import math
from random import Random

from pagenerator.speakers import Speaker, Speakers

HABITS = {"Ana": "darling", "Ben": "mate", "Cy": "indeed", "Di": "lol", "Ed": "sir", "Flo": "hmm"}
TOPICS = [f"topic{letter}" for letter in "abcdefghij"]
FILLERS = [first + second for first in "bdgklm" for second in "aeiou"]


def sentence(random, speaker, topic):
    habit = [HABITS[speaker]] if speaker in HABITS and random.random() < 0.8 else []
    return " ".join([topic, *random.choices(FILLERS, k=random.randint(1, 4)), *habit])


def write_corpus(path, speakers=tuple(HABITS), weights=None, train=600, test=150, more=()):
    random = Random(0)
    lines = []
    for split in ["train"] * train + ["valid"] * 60 + ["test"] * test:
        [speaker], topic = random.choices(speakers, weights), random.choice(TOPICS)
        query = f"about {topic} {' '.join(random.choices(FILLERS, k=4))} ?"
        reply = sentence(random, speaker, topic)
        lines.append({"query": query, "reply": reply, "speaker": speaker, "split": split})
    return write_lines(path, [*lines, *more])


def write_lines(path, lines):
    path.write_text("".join(json.dumps(line) + "\n" for line in lines), encoding="utf-8")
    return path


class Constant:
    def __init__(self, reply):
        self.reply = reply

    def respond(self, prompts, decoding):
        return [self.reply] * len(prompts)


class Habitual:
    """Follows the topic, and the speaker's habit."""

    latent = False

    def __init__(self, known=None):
        if known:
            self.speakers = Speakers(Speaker(name, name, 1) for name in known)
        self.asked, self.decodings = [], []

    def voice(self, prompt):
        return prompt.speaker

    def respond(self, prompts, decoding):
        self.asked += prompts
        self.decodings.append(decoding)
        return [sentence(Random(p.seed), self.voice(p), p.query.split()[1]) for p in prompts]

    def log_likelihood(self, prompts, replies):
        """One in ten for each word and for the end, but one in two for the speaker's habit."""
        return [
            sum(
                math.log(0.5 if word == HABITS.get(self.voice(prompt)) else 0.1)
                for word in [*reply.split(), "end"]
            )
            for prompt, reply in zip(prompts, replies, strict=True)
        ]

    def score(self, prompts, candidates):
        pairs = zip(prompts, candidates, strict=True)
        return [
            [1.5 * (HABITS.get(self.voice(p)) in t.split()) - len(t.split()) for t in said]
            for p, said in pairs
        ]


class Blind(Habitual):
    """Follows the topic, and knows no speaker: an s2sa."""

    def voice(self, prompt):
        return None

    def candidates(self, prompts, count):
        return [[" ".join(FILLERS[: n + 1]) for n in range(count)] for _ in prompts]


class Noisy(Habitual):
    """Has the habit of a random speaker, whoever was asked."""

    def voice(self, prompt):
        return Random(f"voice {prompt.seed}").choice(list(HABITS))
