"""OpenAI's chat routes, with each speaker as a model, so that existing chat clients work."""

import functools
import json
import re
import secrets
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, Field

from pagenerator.errors import InputError
from pagenerator.responder import Decoding, Prompt
from pagenerator.server.refusals import Refusal
from pagenerator.server.voices import (
    MOST_NAME_CHARACTERS,
    MOST_QUERY_CHARACTERS,
    Voices,
    random_seed,
)
from pagenerator.speakers import Speaker

Json = dict[str, Any]

_MOST_TOKENS = Decoding.model_json_schema()["properties"]["max_tokens"]["maximum"]
_COLDEST_SAMPLING = 1e-4  # below this, sampling is greedy search but for overflow


@dataclass(slots=True)
class Part:
    """A piece of a message. Pictures and the like have no text, and are skipped."""

    text: str | None = None


class ChatMessage(BaseModel):
    role: str
    content: str | Annotated[list[Part], Field(fail_fast=True)] | None = None


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class ChatRequest(BaseModel):
    """A conversation, of which the last user message is answered. Other fields are ignored."""

    model_config = ConfigDict(
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        json_schema_extra={"examples": [{"messages": [{"role": "user", "content": "Hello!"}]}]},
    )

    # Describing every bad item of a list that fills the body would take most of a gigabyte.
    messages: Annotated[list[ChatMessage], Field(fail_fast=True)]
    model: str | None = Field(None, max_length=MOST_NAME_CHARACTERS)
    """A speaker's id or name, or a blend such as "Ana:0.7,Ben:0.3". Default: the neutral voice."""
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    seed: int | None = None
    """Choice i takes seed + i. Default: a random one, or 0 if `temperature` is 0."""
    temperature: float | None = Field(None, ge=0, le=2)
    """Above 0, tokens are sampled. Default: the model's own search."""
    top_p: float | None = Field(None, ge=0, le=1)
    max_tokens: int | None = Field(None, ge=1)
    """More than the model's limit counts as the limit."""
    max_completion_tokens: int | None = Field(None, ge=1)
    n: int | None = Field(None, ge=1, le=128)
    stop: str | Annotated[list[str], Field(max_length=64)] | None = None
    style: Annotated[float, Decoding.model_fields["style"]] = 1.0
    """Not OpenAI's. How strongly the speaker shows: 0 is neutral, 1 natural, more is caricature."""

    def query(self) -> str:
        """The text of the last user message."""
        content = next((m.content for m in reversed(self.messages) if m.role == "user"), None)
        if isinstance(content, list):
            content = "\n".join(part.text for part in content if part.text)
        if not content or content.isspace():
            raise Refusal(400, "Send a message with the role 'user' and some text.", "messages")
        if len(content) > MOST_QUERY_CHARACTERS:
            message = f"The last user message may have {MOST_QUERY_CHARACTERS:,} characters."
            raise Refusal(413, message, "messages", "context_length_exceeded")
        return content

    def decoding(self) -> Decoding:
        """The options that were given, over the command line's defaults."""
        options: Json = {"style": self.style}
        sampling = self.model_dump(include={"temperature", "top_p"}, exclude_none=True)
        if sampling:
            is_cold = min(sampling.values()) < _COLDEST_SAMPLING
            options |= {"search": "greedy"} if is_cold else sampling
        if most := self.max_completion_tokens or self.max_tokens:
            options["max_tokens"] = min(most, _MOST_TOKENS)
        return Decoding.create(**options)

    def seeds(self) -> range:
        """One for each choice."""
        first = self.seed
        if first is None:
            # Temperature 0 asks for a repeatable reply, and z is random even in greedy search.
            first = 0 if self.temperature == 0 else random_seed()
        return range(first, first + (self.n or 1))

    def cut(self, reply: str) -> str:
        """`reply` up to the first stop sequence."""
        stops = [self.stop] if isinstance(self.stop, str) else self.stop or []
        return reply[: min((reply.find(s) for s in stops if s and s in reply), default=None)]


def chat_routes(voices: Voices) -> APIRouter:
    """`/chat/completions` and `/models`."""
    router = APIRouter(tags=["OpenAI-compatible"])
    started = int(time.time())

    async def find(name: str) -> str:
        try:
            return (await voices.find([name]))[name]
        except InputError as error:
            raise Refusal(404, str(error), "model", "model_not_found") from None

    def as_model(speaker: Speaker) -> Json:
        return {
            "id": speaker.id,
            "object": "model",
            "created": started,
            "owned_by": voices.model.name,
            "name": speaker.label,
        }

    @functools.cache
    def listing() -> str:
        return json.dumps({"object": "list", "data": [as_model(s) for s in voices.model.speakers]})

    @router.post("/chat/completions")
    async def chat_completions(request: ChatRequest) -> Response:
        """Answer the last user message in the voice of the speaker given as `model`."""
        query, decoding = request.query(), request.decoding()
        speaker = await find(request.model) if request.model else None
        prompts = [Prompt(query, speaker, seed) for seed in request.seeds()]
        choices, reply_tokens = [], 0
        for index, reply in enumerate(await voices.respond(prompts, decoding)):
            text = request.cut(reply)
            tokens = voices.model.count_tokens(text)
            reply_tokens += tokens
            ran_out = text == reply and tokens >= decoding.max_tokens
            choices.append(
                {
                    "index": index,
                    "message": {"role": "assistant", "content": text},
                    "finish_reason": "length" if ran_out else "stop",
                }
            )
        query_tokens = voices.model.count_tokens(query)
        completion = {
            "id": f"chatcmpl-{secrets.token_hex(12)}",
            "object": "chat.completion",
            "created": int(time.time()),
            "model": speaker or voices.model.name,
            "choices": choices,
            "usage": {
                "prompt_tokens": query_tokens,
                "completion_tokens": reply_tokens,
                "total_tokens": query_tokens + reply_tokens,
            },
        }
        if not request.stream:
            return JSONResponse(completion)
        with_usage = bool(request.stream_options and request.stream_options.include_usage)
        events = [*map(json.dumps, _chunks(completion, with_usage)), "[DONE]"]
        return Response("".join(f"data: {e}\n\n" for e in events), media_type="text/event-stream")

    @router.get("/models")
    def models() -> Response:
        """List every speaker as a model."""
        return Response(listing(), media_type="application/json")

    @router.get("/models/{model:path}")
    async def model(model: str) -> Json:
        """Describe one speaker, given by id or name."""
        voice, known = await find(model), voices.model.speakers
        return as_model(known.find(voice) if voice in known else Speaker(voice, voice, 0))

    return router


def _chunks(completion: Json, with_usage: bool) -> Iterator[Json]:
    """A finished completion as a stream, word by word."""
    head = {key: completion[key] for key in ("id", "created", "model")}
    head["object"] = "chat.completion.chunk"
    for choice in completion["choices"]:
        words = re.findall(r"\s*\S+|\s+", choice["message"]["content"])
        for delta in [{"role": "assistant", "content": ""}, *({"content": w} for w in words), {}]:
            reason = None if delta else choice["finish_reason"]
            piece = {"index": choice["index"], "delta": delta, "finish_reason": reason}
            yield {**head, "choices": [piece]}
    if with_usage:
        yield {**head, "choices": [], "usage": completion["usage"]}
