"""Fine-tuning files, whose turns have roles: OpenAI's `messages` and ShareGPT's `conversations`."""

import logging
from dataclasses import dataclass

from pydantic import AliasChoices, Field

from pagenerator.corpus.files import File
from pagenerator.corpus.messages import Message, Transcript, tidy
from pagenerator.corpus.reading import Reading
from pagenerator.corpus.records import Shape, first_object, records

logger = logging.getLogger(__name__)

_ASSISTANTS = {"assistant", "gpt", "chatgpt", "model"}
_ROLES = {*_ASSISTANTS, "user", "human"}
_NOT_SPEECH = {
    **dict.fromkeys(("system", "developer"), "system prompt"),
    **dict.fromkeys(("tool", "function", "function_call", "observation"), "tool turn"),
}


class _Part(Shape):
    text: str | None = None


class _Turn(Shape):
    role: str = Field(validation_alias=AliasChoices("role", "from"))
    name: str | None = None
    content: str | list[str | _Part] | None = Field(
        default=None, validation_alias=AliasChoices("content", "value")
    )


class _Chat(Shape):
    turns: list[_Turn] = Field(validation_alias=AliasChoices("messages", "conversations"))


@dataclass(frozen=True)
class _Format:
    key: str

    def recognise(self, file: File, reading: Reading) -> bool:
        return isinstance(first_object(file).get(self.key), list)

    def read(self, file: File, reading: Reading) -> Transcript:
        transcript = Transcript()
        speakers = set()
        spellings = {role: role for role in _ROLES}
        unit, numbered = records(file)
        for number, value in numbered:
            for turn in _Chat.of(value, file, f"{unit} {number}").turns:
                if reason := _NOT_SPEECH.get(tidy(turn.role).lower()):
                    transcript.drop(reason)
                    continue
                speaker = tidy(turn.name or turn.role)
                speaker = spellings.setdefault(speaker.casefold(), speaker)
                if reading.speaker_per_file and speaker in _ASSISTANTS:
                    speaker = file.path.name.partition(".")[0]
                parts = [turn.content] if isinstance(turn.content, str) else turn.content or []
                texts = (part if isinstance(part, str) else part.text for part in parts)
                if transcript.add(str(number), Message(speaker, "\n".join(filter(None, texts)))):
                    speakers.add(speaker)
        if speakers and speakers <= _ROLES:
            logger.warning(
                "%s names roles, not people, so it holds only two voices. If each file holds one "
                "character, --speaker-per-file names the assistant after its file.",
                file.label,
            )
        return transcript


OPENAI = _Format("messages")
SHAREGPT = _Format("conversations")
