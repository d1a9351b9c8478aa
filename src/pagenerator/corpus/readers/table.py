import csv
import io

from pagenerator.corpus.messages import Message, Transcript


def recognise(file, reading):
    return "speaker" in file.head.partition("\n")[0].lower()


def read(file, reading):
    transcript = Transcript()
    for row in csv.DictReader(io.StringIO(file.text())):
        r = {k.lower(): v for k, v in row.items()}
        chat = "/".join(
            r[k] for k in ("conversation", "dialogue_id", "season", "episode") if k in r
        )
        if "season" in r:
            chat += "/" + r["scene"]
        if r["speaker"] != "Scene Directions":
            transcript.add(chat, Message(r["speaker"], r.get("text", r.get("utterance"))))
    return transcript
