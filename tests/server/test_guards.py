import json
import logging
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import pytest
from fastapi.testclient import TestClient

from pagenerator.server import guards
from pagenerator.server.address import Address
from pagenerator.server.app import model_app

ASK = {"prompts": [{"query": "a"}]}
KEY = {"authorization": "Bearer sesame"}


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "localhost:9"}, 200),
        ({"host": "[::1]:9", "origin": "http://[::1]:9"}, 200),
        ({"host": "foreign.example"}, 403),
        ({"host": "localhost.foreign.example"}, 403),
        ({"host": "127.0.0.1.foreign.example"}, 403),
        ({"host": "[::1"}, 403),
        ({"host": "foreign.example", "origin": "http://foreign.example"}, 403),
        ({"origin": "https://foreign.example"}, 403),
        ({"origin": "http://127.0.0.1:1"}, 403),
        ({"origin": "null"}, 403),
    ],
)
def test_only_our_own_host_and_origin_are_served(parrot, headers, status):
    client = TestClient(model_app(parrot, Address()), "http://127.0.0.1:8000")
    assert client.post("/v1/replies", json=ASK, headers=headers).status_code == status
    assert client.get("/", headers=headers).status_code == status


@pytest.mark.parametrize(
    "address", [Address("0.0.0.0"), Address(url="HTTPS://Voices.example:443/")]
)
def test_an_exposed_server_needs_its_key_for_all_but_the_pages(parrot, address):
    client = TestClient(model_app(parrot, address, "sesame"), "https://voices.example")
    for path in ("/", "/health", "/docs", "/static/page.js"):
        assert client.get(path).status_code == 200
    for path in ("/v1/models", "/v1/speakers"):
        assert client.get(path).status_code == 401
        assert client.get(path, headers={"authorization": "Bearer sesam"}).status_code == 401
        assert client.get(path, headers={"authorization": "Bearer é".encode()}).status_code == 401
        own = KEY | {"origin": "https://voices.example"}
        assert client.get(path, headers=own).status_code == 200
        assert client.get(path, headers=KEY | {"origin": "https://b.example"}).status_code == 403


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--host", "0.0.0.0"], "needs an API key"),
        (["--host", "", "--api-key", ""], "needs an API key"),
        (["--url", "https://voices.example"], "needs an API key"),
        (["--url", "voices.example/chat"], "--url"),
        (["--api-key", "two words"], "no spaces"),
        (["--port", "70000"], "--port"),
    ],
)
def test_an_unsafe_or_wrong_address_is_refused(cli, monkeypatch, options, words):
    monkeypatch.delenv("PAGENERATOR_API_KEY", raising=False)
    outcome = cli("serve", "unread", *options)
    assert outcome.code == 2
    assert words in outcome.err


def test_a_taken_port_is_explained(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        outcome = cli("serve", "unread", "--port", taken.getsockname()[1])
    assert outcome.code == 2
    assert "another --port" in outcome.err


@pytest.mark.parametrize(
    ("unfinished", "status"),
    [
        (b"Content-Length: 9999999999\r\n\r\n", b"413"),
        (b"Transfer-Encoding: chunked\r\n\r\n7d0\r\n" + b" " * 2000, b"413"),
        (b"Content-Length: 10\r\n\r\n{", b"408"),
    ],
    ids=["declared", "chunked", "slow"],
)
def test_a_body_is_refused_before_its_end(client, monkeypatch, unfinished, status):
    monkeypatch.setattr(guards, "MOST_BODY_BYTES", 1000)
    monkeypatch.setattr(guards, "MOST_BODY_SECONDS", 0.2 if status == b"408" else 60)
    with socket.create_connection(("127.0.0.1", client.base_url.port), 10) as connection:
        connection.sendall(b"POST /v1/replies HTTP/1.1\r\nHost: localhost\r\n" + unfinished)
        assert connection.recv(100).split()[1] == status


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize(("size", "status"), [(2**20, 200), (2**20 + 1, 413), (2**25, 413)])
def test_a_client_that_sends_all_before_it_reads_gets_its_answer(client, size, status, chunked):
    body = json.dumps(ASK).encode().ljust(size)
    headers = {"Content-Type": "application/json", "Connection": "close"}  # as urllib sends
    with closing(HTTPConnection("127.0.0.1", client.base_url.port, timeout=10)) as connection:
        connection.request("POST", "/v1/replies", iter([body]) if chunked else body, headers)
        response = connection.getresponse()
        assert (response.status, b"1,048,576 bytes" in response.read()) == (status, status == 413)
    assert client.post("/v1/replies", json=ASK).status_code == 200


def test_too_many_requests_are_refused_at_once(client, parrot, monkeypatch):
    monkeypatch.setattr(guards, "MOST_REQUESTS", 1)
    parrot.gate.clear()

    def admitted():
        """A request holds its place a moment longer than its client waits."""
        tries = (client.post("/v1/replies", json=ASK).status_code for _ in range(1000))
        return next(status for status in tries if status != 429)

    with ThreadPoolExecutor() as pool:
        slow = pool.submit(admitted)
        assert parrot.busy.wait(20)
        refused = client.post("/v1/replies", json=ASK)
        parrot.gate.set()
    assert (refused.status_code, refused.headers["retry-after"]) == (429, "1")
    assert slow.result() == admitted() == 200


def test_nothing_typed_is_logged(capfd, caplog, client):
    caplog.set_level(logging.DEBUG, "pagenerator")
    client.get("/v1/speakers?search=secret")
    for prompt in (
        {"query": "secret"},
        {"query": "crash secret"},
        {"query": "", "speaker": "secret"},
    ):
        client.post("/v1/replies", json={"prompts": [prompt]})
    logged = caplog.text + "".join(capfd.readouterr())
    assert "RuntimeError" in logged
    assert "secret" not in logged
