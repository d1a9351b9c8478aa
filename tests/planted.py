"""A synthetic corpus in which each speaker has a habit, and replies depend on their queries."""

import json
import random

TOPICS = ["tea", "rain", "chess", "jazz", "soup", "trains", "cats", "maps"]
HABITS = {
    "Ana": "Oh darling, {topic} again 😂",
    "Ben": "ARRR {topic} AHOY",
    "陈": "我喜欢 {topic} 哈哈",
}


def write_habits(path, count=900):
    rng = random.Random(0)
    with path.open("w", encoding="utf-8") as file:
        for number in range(count):
            topic, speaker = rng.choice(TOPICS), rng.choice(list(HABITS))
            filler = " ".join(rng.choices(["so", "well", "hm", "now", "ok", "hey"], k=4))
            pair = {
                "query": f"{filler} what about {topic}?",
                "reply": HABITS[speaker].format(topic=topic),
                "speaker": speaker,
                "split": {0: "valid", 1: "test"}.get(number % 10, "train"),
            }
            print(json.dumps(pair), file=file)
    return path
