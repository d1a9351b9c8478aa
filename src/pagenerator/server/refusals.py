"""How a request is turned down: one JSON shape, the one that OpenAI's clients read."""

from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from pagenerator.errors import InputError
from pagenerator.terminal import printable

_TYPES = {401: "authentication_error", 429: "rate_limit_error", 500: "server_error"}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}
_MOST_FINDINGS = 5
_MOST_FIELD_CHARACTERS = 100
# FastAPI gives one vague message for these failures of Python's JSON parser.
_UNPARSED: dict[type, str] = {
    RecursionError: "The body's JSON is nested too deeply.",
    UnicodeDecodeError: "The body is not JSON: it must be UTF-8.",
    ValueError: "The body's JSON has a number with too many digits.",
}


class Problem(BaseModel):
    """What went wrong, and the remedy."""

    message: str
    type: str
    param: str | None
    code: str | None


class Failure(BaseModel):
    """The body of every error."""

    error: Problem


class Refusal(HTTPException):
    """A request that is not served. `param` is the field at fault, `code` a name for programs."""

    def __init__(
        self, status: int, message: str, param: str | None = None, code: str | None = None
    ) -> None:
        super().__init__(status, printable(message), _HEADERS.get(status))
        kind = _TYPES.get(status, "invalid_request_error")
        self.problem = Problem(message=self.detail, type=kind, param=param, code=code)

    def response(self) -> JSONResponse:
        """What the client is sent."""
        body = Failure(error=self.problem).model_dump()
        return JSONResponse(body, self.status_code, self.headers)


def overloaded() -> Refusal:
    """The answer to a request for which there is no room."""
    return Refusal(429, "The server is busy. Try again in a second.", code="rate_limit_exceeded")


def explain_refusals(app: FastAPI) -> None:
    """Make `app` answer every mistake of a client's with a `Failure`."""

    @app.exception_handler(HTTPException)
    async def refused(_: Request, error: HTTPException) -> JSONResponse:
        if isinstance(error, Refusal):
            return error.response()
        message = _UNPARSED.get(type(error.__cause__), error.detail)
        response = Refusal(error.status_code, message).response()
        response.headers.update(error.headers or {})
        return response

    @app.exception_handler(InputError)
    async def mistaken(_: Request, error: InputError) -> JSONResponse:
        return Refusal(400, str(error)).response()

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        if isinstance(error.body, bytes):
            return Refusal(415, "Send the body with Content-Type: application/json.").response()
        findings = error.errors()[:_MOST_FINDINGS]
        if findings[0]["type"] == "json_invalid":
            return Refusal(400, f"The body is not JSON: {findings[0]['ctx']['error']}.").response()
        too_large = any(finding["type"].endswith("too_long") for finding in findings)
        message = "; ".join(f"{_field(finding)}: {finding['msg']}" for finding in findings)
        return Refusal(413 if too_large else 400, message, _field(findings[0])).response()


def _field(finding: dict[str, Any]) -> str:
    place, *path = finding["loc"]
    return printable(".".join(str(part) for part in path or [place])[:_MOST_FIELD_CHARACTERS])
