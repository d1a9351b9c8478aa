"""Messages or pairs as JSON objects, one a line or in an array. `convert` writes this format."""

from collections.abc import Iterator

from pagenerator.corpus.columns import Columns, read_rows
from pagenerator.corpus.files import File
from pagenerator.corpus.messages import Message, Transcript
from pagenerator.corpus.reading import Reading
from pagenerator.corpus.records import Record, is_json, records
from pagenerator.corpus.times import iso
from pagenerator.errors import InputError


def recognise(file: File, reading: Reading) -> bool:
    return is_json(file)


def read(file: File, reading: Reading) -> Transcript:
    unit, numbered = records(file)

    def rows() -> Iterator[tuple[int, Columns, list[str]]]:
        layouts: dict[tuple[str, ...], Columns] = {}
        for number, record in numbered:
            keys = tuple(record)
            if (columns := layouts.get(keys)) is None:
                columns = layouts[keys] = Columns(keys, reading)
                if columns.problem:
                    raise InputError(f"{file.label}, {unit} {number}: {columns.problem}")
            cells = [*record.values(), ""]
            for place in columns.used:
                if type(value := cells[place]) is not str:
                    if isinstance(value, list | dict):
                        raise InputError(
                            f"{file.label}, {unit} {number}: {keys[place]!r} holds a list or an "
                            "object. Give a string."
                        )
                    cells[place] = "" if value is None or value != value else str(value)
            yield number, columns, cells

    return read_rows(rows(), file.label, unit)


def record(conversation: str, message: Message) -> Record:
    """A message as `read` reads it back. One that came as a pair stays a pair."""
    if message.query is None:
        said = {"speaker": message.speaker, "text": message.text}
    else:
        said = {"query": message.query, "reply": message.text, "speaker": message.speaker}
    fields = {
        "conversation": conversation or None,
        **said,
        "id": message.id,
        "reply_to": message.reply_to,
        "thread": message.thread,
        "time": None if message.time is None else iso(message.time),
        "split": message.split,
    }
    return {key: value for key, value in fields.items() if value is not None}
