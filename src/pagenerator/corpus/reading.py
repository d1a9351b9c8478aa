"""The settings that say how sources are read."""

from typing import Self

from pydantic import BaseModel, ConfigDict, Field, field_validator


class Reading(BaseModel):
    """How sources are read. A model stores these settings, so they are typed only once.

    Parameters
    ----------
    alias
        OLD=NEW: count OLD's messages as NEW's. Can be repeated.
    exclude
        Leave this person's words out, as queries too. Can be repeated.
    keep_private
        Do not mask e-mail addresses, phone numbers, long numbers and links.
    silence_hours
        A longer silence ends a conversation.
    speaker_per_file
        In OpenAI and ShareGPT files, name the assistant after its file.
    format
        The sources' format, when it is not recognised from their content.
    encoding
        The text encoding, such as cp1251 or gb18030, when it is not recognised.
    speaker_column
        The column that says who speaks.
    text_column
        The column that holds the message, or the reply in a table of pairs.
    query_column
        The column that holds the query in a table of pairs.
    conversation_column
        The column that names the conversation. Can be repeated, as for season and episode.
    time_column
        The column that holds the date and time.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    alias: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    keep_private: bool = False
    silence_hours: float = Field(default=6.0, gt=0, allow_inf_nan=False)
    speaker_per_file: bool = False
    format: str | None = None
    encoding: str | None = None
    speaker_column: str | None = None
    text_column: str | None = None
    query_column: str | None = None
    conversation_column: tuple[str, ...] = ()
    time_column: str | None = None

    @field_validator("alias", "exclude", "conversation_column", mode="before")
    @classmethod
    def _one_or_several(cls, value: object) -> object:
        if isinstance(value, dict):
            return [f"{old}={new}" for old, new in value.items()]
        return [value] if isinstance(value, str) else value

    @field_validator("alias")
    @classmethod
    def _two_names(cls, aliases: tuple[str, ...]) -> tuple[str, ...]:
        for alias in aliases:
            old, _, new = alias.partition("=")
            if not (old.strip() and new.strip()):
                raise ValueError(f'write {alias!r} as OLD=NEW, as in "Mum=Ana"')
        return aliases

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str | None) -> str | None:
        try:
            "a".encode(encoding or "utf-8")
        except LookupError:
            raise ValueError(f"{encoding!r} is unknown; try utf-8, cp1252 or gb18030") from None
        return encoding

    def with_parsing_of(self, other: Self) -> Self:
        """These settings, with the format, encoding and columns of `other`."""
        fields = [name for name in Reading.model_fields if name.endswith("_column")]
        parsing = other.model_dump(include={"format", "encoding", *fields})
        return self.model_copy(update=parsing)

    def over(self, stored: Self) -> Self:
        """These settings laid over `stored` ones. Aliases and exclusions add up."""
        given = self.model_dump(exclude_defaults=True)
        given["alias"] = tuple(dict.fromkeys(stored.alias + self.alias))
        given["exclude"] = tuple(dict.fromkeys(stored.exclude + self.exclude))
        return stored.model_copy(update=given)
