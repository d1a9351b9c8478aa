"""Where a server listens, and the names that it answers to."""

import ipaddress
from dataclasses import dataclass
from urllib.parse import urlsplit

from pagenerator.errors import InputError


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
