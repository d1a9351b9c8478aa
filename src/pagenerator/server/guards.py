"""What every request passes before it reaches a route, on both servers."""

import asyncio
import ipaddress
import logging
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pagenerator.errors import InputError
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
class Address:
    """Where a server listens.

    Attributes:
        host: The name or IP address to bind.
        port: 0 takes any free port.
        url: Where others reach the server, if that is through a proxy or a tunnel.
    """

    host: str = "127.0.0.1"
    port: int = 8000
    url: str | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.port <= 65535:
            raise InputError(f"--port must be from 0 to 65535, not {self.port}.")
        if self.url is not None:
            scheme, _, rest = self.url.lower().rstrip("/").partition("://")
            if scheme not in ("http", "https") or not _hostname(rest) or set(rest) & set("/?#@"):
                raise InputError(
                    f"--url must be a scheme and a host, such as https://voices.example.org, "
                    f"not {self.url!r}."
                )
            default_port = ":443" if scheme == "https" else ":80"
            object.__setattr__(self, "url", f"{scheme}://{rest.removesuffix(default_port)}")

    @property
    def exposed(self) -> bool:
        """Whether other machines can reach the server."""
        return self.url is not None or not _is_loopback(self.host)

    def answers_to(self, host_header: str) -> bool:
        """Whether a request may carry this Host.

        A web page can point its own name at 127.0.0.1, so a server on loopback answers only to
        loopback's names. Elsewhere its names are unknown, and a credential is always required.
        """
        name = _hostname(host_header)
        if _is_loopback(name) or not _is_loopback(self.host):
            return True
        return self.url is not None and name == urlsplit(self.url).hostname


@dataclass(frozen=True)
class Credential:
    """What a client must send as its bearer token, and what it is told if it does not."""

    accepts: Callable[[str], bool]
    missing: str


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

        self._requests += 1
        try:
            request = Request(scope, receive)
            self._admit(scope["path"], request.headers)
            body = await _read_body(request)
            await self._app(scope, _replaying(body, receive), send_with_headers)
        except ClientDisconnect:
            pass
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


async def _read_body(request: Request) -> bytes:
    def check(size: int) -> None:
        if size > MOST_BODY_BYTES:
            raise Refusal(413, f"A request may have {MOST_BODY_BYTES:,} bytes. Send less at once.")

    check(int(request.headers.get("content-length", 0)))
    body = bytearray()
    try:
        async with asyncio.timeout(MOST_BODY_SECONDS):
            async for chunk in request.stream():
                body += chunk
                check(len(body))
    except TimeoutError:
        raise Refusal(408, f"The request did not arrive within {MOST_BODY_SECONDS} s.") from None
    return bytes(body)


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay


def _hostname(authority: str) -> str:
    try:
        return urlsplit(f"//{authority}").hostname or ""
    except ValueError:
        return ""


def _is_loopback(name: str) -> bool:
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return name.lower() == "localhost"
