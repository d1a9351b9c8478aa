"""The application of `pagenerator serve`."""

import secrets

from fastapi import Depends, FastAPI
from fastapi.security import HTTPBearer

from pagenerator.errors import InputError
from pagenerator.server.address import Address
from pagenerator.server.chat import chat_routes
from pagenerator.server.guards import Credential
from pagenerator.server.hosting import guarded_app
from pagenerator.server.native import native_routes
from pagenerator.server.voices import Servable, Voices


def key_credential(address: Address, api_key: str | None) -> Credential | None:
    """What clients must send: `api_key`, or nothing on a server that only this machine reaches.

    Raises:
        InputError: If an exposed server has no key, or no client could send the key.
    """
    if not api_key:
        if address.exposed:
            raise InputError(
                f"Other machines can reach {address.url or address.host or 'that host'}, so it "
                "needs an API key. Set PAGENERATOR_API_KEY, or give --api-key."
            )
        return None
    if not all("!" <= character <= "~" for character in api_key):
        raise InputError("The API key must be ASCII with no spaces, so that clients can send it.")
    return Credential(
        lambda token: secrets.compare_digest(token.encode(), api_key.encode()),
        "The API key is missing or wrong. Send it as 'Authorization: Bearer KEY'.",
    )


def model_app(model: Servable, address: Address, api_key: str | None = None) -> FastAPI:
    """The API and the playground for `model`, to be served at `address`."""
    credential = key_credential(address, api_key)
    app = guarded_app(address, credential, {"/": "playground.html", "/docs": "openapi.html"})
    voices = Voices(model)
    # The guard checks the key. This only gives the OpenAPI page its Authorize button.
    documented = [Depends(HTTPBearer(auto_error=False))] if credential else []
    for routes in (native_routes(voices), chat_routes(voices)):
        app.include_router(routes, prefix="/v1", dependencies=documented)

    @app.get("/health", tags=["Native"])
    async def health() -> dict[str, str]:
        """Answer once the model is loaded. Needs no API key."""
        return {"status": "ok"}

    return app
