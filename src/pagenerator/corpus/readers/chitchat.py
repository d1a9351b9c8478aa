"""The built-in corpus: the Chit-Chat Challenge dataset (Brigham Young University, MIT licence)."""

from importlib.resources import files

from pagenerator.corpus.messages import Message, Transcript
from pagenerator.corpus.people import pseudonyms
from pagenerator.corpus.records import parse_json


def read() -> Transcript:
    """Its chats, with a short name in place of each speaker's UUID."""
    dataset = parse_json(files("chitchat_dataset").joinpath("dataset.json").read_text("utf-8"))
    chats = [[said for turn in chat["messages"] for said in turn] for chat in dataset.values()]
    names = pseudonyms({said["sender"] for chat in chats for said in chat})
    transcript = Transcript()
    for number, chat in enumerate(chats, 1):
        for said in chat:
            transcript.add(str(number), Message(names[said["sender"]], said["text"]))
    return transcript
