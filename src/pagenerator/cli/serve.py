"""`pagenerator serve`."""

from typing import Annotated

from cyclopts import Parameter

from pagenerator.cli.options import Device, ModelFolder
from pagenerator.cli.output import say


def serve(
    folder: ModelFolder,
    /,
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    api_key: Annotated[str | None, Parameter(env_var="PAGENERATOR_API_KEY")] = None,
    url: str | None = None,
    device: Device = "auto",
) -> None:
    """Serve a model over HTTP, with a playground.

    Parameters
    ----------
    host
        The address to listen on. Any but loopback needs an API key.
    port
        The port to listen on; 0 takes a free one.
    api_key
        What clients must send as their bearer token.
    url
        Where others reach the server, if through a proxy or a tunnel. Needs an API key.
    """
    from pagenerator.memory import limit_kernel_caches
    from pagenerator.server.address import Address
    from pagenerator.server.app import key_credential, model_app
    from pagenerator.server.hosting import Listener

    address = Address(host, port, url)
    key_credential(address, api_key)  # refuses before the port is open
    listener = Listener(address)

    limit_kernel_caches()

    import torch

    from pagenerator.decoding.model import Model

    # Torch's threads wait for each other, so they must not share a core with the event loop.
    torch.set_num_threads(max(1, torch.get_num_threads() - 1))
    app = model_app(Model.load(folder, device), address, api_key)
    say(f"Playground: {listener.url}/\nAPI: {listener.url}/v1, described at {listener.url}/docs")
    say("Press Ctrl-C to stop.")
    listener.run(app)
