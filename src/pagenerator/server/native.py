"""The project's own routes: replies in batches, and the speakers."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, ConfigDict, Field

from pagenerator.responder import Decoding, Prompt
from pagenerator.server.batching import MOST_ROWS_A_REQUEST
from pagenerator.server.voices import (
    MOST_NAME_CHARACTERS,
    MOST_QUERY_CHARACTERS,
    Voices,
    random_seed,
)
from pagenerator.speakers import Speaker


class AskedPrompt(BaseModel):
    """One line to answer."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    query: str = Field(max_length=MOST_QUERY_CHARACTERS)
    speaker: str | None = Field(None, max_length=MOST_NAME_CHARACTERS)
    """A speaker's id or name, or a blend such as "Ana:0.7,Ben:0.3". Default: the neutral voice."""
    seed: int | None = None
    """Default: the request's seed."""


class RepliesRequest(Decoding):
    """Lines to answer, and how."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"prompts": [{"query": "Dinner at eight?"}], "seed": 1}]}
    )

    prompts: list[AskedPrompt] = Field(min_length=1, max_length=MOST_ROWS_A_REQUEST)
    seed: int | None = None
    """The seed of each prompt that has none. Default: a random one for each."""


class Reply(BaseModel):
    """A pair line, with the seed that gives it again."""

    query: str
    reply: str
    speaker: str | None
    seed: int


class Replies(BaseModel):
    """One reply for each prompt, in order."""

    replies: list[Reply]


class FoundSpeakers(BaseModel):
    """One page of the speakers that match, and how many do."""

    model: str
    total: int
    speakers: list[Speaker]


def native_routes(voices: Voices) -> APIRouter:
    """`/replies` and `/speakers`."""
    router = APIRouter(tags=["Native"])

    @router.post("/replies")
    async def replies(request: RepliesRequest) -> Replies:
        """Answer many lines at once. With a seed, each reply is that of `pagenerator reply`."""
        speakers = await voices.find(a.speaker for a in request.prompts if a.speaker is not None)
        prompts = []
        for asked in request.prompts:
            seed = request.seed if asked.seed is None else asked.seed
            speaker = None if asked.speaker is None else speakers[asked.speaker]
            prompts.append(Prompt(asked.query, speaker, random_seed() if seed is None else seed))
        options = request.model_dump(exclude={"prompts", "seed"}, exclude_unset=True)
        texts = await voices.respond(prompts, Decoding.create(**options))
        return Replies(
            replies=[
                Reply(reply=text, **prompt._asdict())
                for prompt, text in zip(prompts, texts, strict=True)
            ]
        )

    @router.get("/speakers")
    def speakers(
        search: Annotated[str, Query(max_length=200)] = "",
        offset: Annotated[int, Query(ge=0)] = 0,
        limit: Annotated[int, Query(ge=1, le=1000)] = 50,
    ) -> FoundSpeakers:
        """List the speakers, or search their names, ids and notes."""
        found = voices.search(search)
        page = found[offset : offset + limit]
        return FoundSpeakers(model=voices.model.name, total=len(found), speakers=page)

    return router
