"""What every request passes before it reaches a route, on both servers."""

import asyncio
import logging
import traceback
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pagenerator.server.address import Address
from pagenerator.server.refusals import Refusal, overloaded

logger = logging.getLogger(__name__)

MOST_BODY_BYTES = 1 << 20
MOST_BODY_SECONDS = 20
MOST_REQUESTS = 256

# These hold nothing of the model or the study, and a browser cannot send a credential for them.
_PUBLIC_PATHS = {"/", "/docs", "/openapi.json", "/health"}
_RESPONSE_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'",
    ),
    (b"referrer-policy", b"no-referrer"),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),
]


@dataclass(frozen=True)
class Credential:
    """What a client must send as its bearer token, and what it is told if it does not."""

    accepts: Callable[[str], bool]
    missing: str


class _TooLarge(Refusal):
    def __init__(self) -> None:
        super().__init__(413, f"A request may have {MOST_BODY_BYTES:,} bytes. Send less at once.")


class Guard:
    """Middleware: checks Host, Origin, credential, size and load, and keeps text out of logs."""

    def __init__(self, app: ASGIApp, address: Address, credential: Credential | None) -> None:
        self._app = app
        self._address = address
        self._credential = credential
        self._requests = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_RESPONSE_HEADERS]
            await send(message)

        request = Request(scope, receive)
        chunks = request.stream()
        self._requests += 1
        try:
            self._admit(scope["path"], request.headers)
            body = await _read_body(request.headers, chunks)
            await self._app(scope, _replaying(body, receive), send_with_headers)
        except ClientDisconnect:
            pass
        except _TooLarge as refusal:
            await _refuse_and_drain(refusal, chunks, send_with_headers)
        except Refusal as refusal:
            await refusal.response()(scope, receive, send_with_headers)
        except Exception as error:
            # An exception's message can quote the request, so only its type and place are logged.
            place = "".join(traceback.format_tb(error.__traceback__))
            logger.error("A request failed with %s:\n%s", type(error).__name__, place)
            failure = Refusal(500, "The server failed on this request. Its log says where.")
            await failure.response()(scope, receive, send_with_headers)
        finally:
            self._requests -= 1

    def _admit(self, path: str, headers: Headers) -> None:
        host, origin = headers.get("host", ""), headers.get("origin")
        if not self._address.answers_to(host):
            raise Refusal(403, "This Host is foreign. Behind a proxy, start the server with --url.")
        if origin not in (None, f"http://{host}", f"https://{host}", self._address.url):
            raise Refusal(
                403, "This Origin is foreign: other sites' pages may not call this server."
            )
        public = path in _PUBLIC_PATHS or path.startswith("/static/")
        if self._credential and not public and not self._credential.accepts(bearer_token(headers)):
            raise Refusal(401, self._credential.missing, code="invalid_api_key")
        if self._requests > MOST_REQUESTS:
            raise overloaded()


def bearer_token(headers: Headers) -> str:
    """The credential in a request's Authorization header; empty if there is none."""
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


async def _read_body(headers: Headers, chunks: AsyncIterator[bytes]) -> bytes:
    if int(headers.get("content-length", 0)) > MOST_BODY_BYTES:
        raise _TooLarge
    body = bytearray()
    try:
        async with asyncio.timeout(MOST_BODY_SECONDS):
            async for chunk in chunks:
                body += chunk
                if len(body) > MOST_BODY_BYTES:
                    raise _TooLarge
    except TimeoutError:
        raise Refusal(408, f"The request did not arrive within {MOST_BODY_SECONDS} s.") from None
    return bytes(body)


async def _refuse_and_drain(refusal: Refusal, unread: AsyncIterator[bytes], send: Send) -> None:
    """Answer at once, but discard the rest of the body before closing the connection.

    Closing on unread data resets it, and a client that sends everything before it reads would
    never see the answer.
    """
    response = refusal.response()
    headers = [*response.raw_headers, (b"connection", b"close")]
    await send({"type": "http.response.start", "status": response.status_code, "headers": headers})
    await send({"type": "http.response.body", "body": response.body, "more_body": True})
    with suppress(TimeoutError, ClientDisconnect):
        async with asyncio.timeout(MOST_BODY_SECONDS):
            async for _ in unread:
                pass
    await send({"type": "http.response.body"})


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
