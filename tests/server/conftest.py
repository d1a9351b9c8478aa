import shutil
import threading

import httpx
import pytest

from pagenerator.errors import InputError
from pagenerator.server.address import Address
from pagenerator.server.app import model_app
from pagenerator.server.hosting import Listener
from pagenerator.speakers import Speaker, Speakers

SPEAKERS = [
    Speaker("Ana", "Ana", 90),
    Speaker("Ben", "Ben", 80),
    Speaker("u1", "Sam", 70, "Casablanca"),
    Speaker("u2", "Sam", 60, "Ghost"),
    Speaker("a/b", "José", 50),
]


class Parrot:
    """Replies with what it was asked, and keeps its calls. It works only while `gate` is set."""

    name = "parrot"

    def __init__(self, speakers=SPEAKERS):
        self.speakers = Speakers(speakers)
        self.calls = []
        self.busy = threading.Event()
        self.gate = threading.Event()
        self.gate.set()

    def respond(self, prompts, decoding):
        self.calls.append((list(prompts), decoding))
        self.busy.set()
        assert self.gate.wait(20)
        for prompt in prompts:
            if prompt.query.startswith("crash"):
                raise RuntimeError(prompt.query)
            if prompt.query.startswith("refuse"):
                raise InputError("The parrot refuses.")
        replies = (f"{p.speaker} {p.seed} {decoding.style} {p.query}" for p in prompts)
        return [" ".join(reply.split(" ")[: decoding.max_tokens]) for reply in replies]

    def count_tokens(self, text):
        return len(text.split())


@pytest.fixture
def make_parrot():
    return Parrot


@pytest.fixture
def parrot():
    return Parrot()


@pytest.fixture
def host():
    """Runs an application on a free loopback port until the test ends, and gives its URL."""
    running = []

    def start(app):
        listener = Listener(Address(port=0))
        thread = threading.Thread(target=listener.run, args=(app,), daemon=True)
        thread.start()
        running.append((listener, thread))
        httpx.get(f"{listener.url}/", verify=False, trust_env=False)  # waits for the start
        return listener.url

    yield start
    for listener, _ in running:
        listener.stop()


@pytest.fixture
def url(host, parrot):
    return host(model_app(parrot, Address()))


@pytest.fixture
def client(url):
    with httpx.Client(base_url=url, verify=False, trust_env=False) as opened:
        yield opened


@pytest.fixture(scope="package")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("the pages are not tested in a browser: there is no chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """A tab that fails its test on a script error, a dialog, or a request to another host."""
    opened, faults = browser.new_page(), []
    opened.set_default_timeout(15_000)
    opened.on("pageerror", faults.append)
    opened.on("dialog", faults.append)
    opened.on("console", lambda m: "Content Security Policy" in m.text and faults.append(m.text))
    opened.on("request", lambda r: r.url.startswith("http://127.0.0.1:") or faults.append(r.url))
    yield opened
    opened.close()
    assert faults == []
