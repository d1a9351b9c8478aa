"""What the two servers share: a guarded application with its pages, and a socket to run it on."""

import socket
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from pagenerator.errors import InputError
from pagenerator.server.address import Address
from pagenerator.server.guards import Credential, Guard
from pagenerator.server.refusals import Failure, explain_refusals

_STATIC = Path(__file__).with_name("static")


def guarded_app(
    address: Address, credential: Credential | None, pages: Mapping[str, str]
) -> FastAPI:
    """An application behind the guards. `pages` maps paths to HTML files in static/."""
    app = FastAPI(
        title="pagenerator",
        version=version("pagenerator"),
        docs_url=None,  # FastAPI's own pages load their scripts from other sites
        redoc_url=None,
        responses={"4XX": {"model": Failure, "description": "The request was refused."}},
    )
    app.add_middleware(Guard, address=address, credential=credential)
    explain_refusals(app)
    app.mount("/static", StaticFiles(directory=_STATIC, packages=[("fastapi_offline", "static")]))
    for path, name in pages.items():
        app.add_route(path, lambda _, name=name: FileResponse(_STATIC / name))  # type: ignore[misc]
    return app


class Listener:
    """A bound socket. It is opened before slow work, so that a taken port is known at once."""

    def __init__(self, address: Address) -> None:
        family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
        try:
            bound = socket.create_server((address.host, address.port), family=family, backlog=2048)
        except OSError as error:
            raise InputError(
                f"Cannot listen on {address.host} port {address.port}: {error.strerror}. "
                "Choose another --port or --host."
            ) from None
        # Connections inherit this. Without it, a reply's body waits 40 ms behind its headers.
        bound.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._socket = bound
        self._server: uvicorn.Server | None = None

        bound_host, port = bound.getsockname()[:2]
        host = socket.gethostname() if bound_host in ("0.0.0.0", "::") else address.host
        self.url = address.url or f"http://{f'[{host}]' if ':' in host else host}:{port}"

    def run(self, app: FastAPI) -> None:
        """Serve until interrupted or stopped. No request is logged."""
        config = uvicorn.Config(
            app,
            access_log=False,
            log_level="error",
            server_header=False,
            http="h11",  # It limits the size of headers, wherever httptools is installed too.
            ws="none",
            lifespan="off",  # It is unused, and a second Ctrl-C would end it in a traceback.
            timeout_graceful_shutdown=5,
        )
        self._server = uvicorn.Server(config)
        self._server.run([self._socket])

    def stop(self) -> None:
        """End `run`, from another thread."""
        if self._server:
            self._server.should_exit = True
