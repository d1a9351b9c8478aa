"""The raters' server: its routes, its page in a real browser, and a kill."""

import subprocess
import sys

import httpx
import pytest
from fastapi.testclient import TestClient
from playwright.sync_api import expect

from pagenerator.server.address import Address
from pagenerator.server.rating import rater_links, rating_app
from pagenerator.study.protocol import Case, Plan, Profile
from pagenerator.study.store import Study

MARKUP = '<img src=x onerror="alert(1)"><i>&amp;</i>'


@pytest.fixture
def study(tmp_path):
    replies = {"system-one": f"yes {MARKUP}", "system-two": f"no {MARKUP}" + "W" * 80}
    profiles = {"u1": Profile(f"Ana {MARKUP}", [f"line {MARKUP}", "another"])}
    cases = [Case(f"well? {MARKUP}", "u1", 0, replies)]
    return Study.create(tmp_path / "study.sqlite", cases, profiles, Plan(), "system-one: greedy")


def labels_of(study, rater):
    return [label.label for label in study.labels() if label.rater == rater]


def as_rater(study, token):
    app = rating_app(study, Address("0.0.0.0"))
    return TestClient(app, headers={"authorization": f"Bearer {token}"})


def test_a_rater_is_never_told_the_system(study):
    client = as_rater(study, study.tokens[2])
    responses = [client.get(path) for path in ("/", "/openapi.json", "/v1/questions/next")]
    responses += [client.put(f"/v1/questions/{n}", json={"label": 1}) for n in (1, 2, 3, 4)]
    for response in responses:
        assert response.status_code == 200
        assert "system-" not in response.text + str(response.headers)
        assert response.headers["referrer-policy"] == "no-referrer"
    first = responses[2].json()["question"]
    assert first.keys() == {"position", "task", "query", "reply", "speaker", "label"}
    assert first["speaker"] is None
    assert responses[-1].json() == {"rater": 2, "done": 4, "total": 4, "question": None}
    assert (labels_of(study, 1), labels_of(study, 2)) == ([None] * 4, [1] * 4)


def test_wrong_links_and_labels_change_nothing(study):
    for token in ("", "guess", study.tokens[1][:-1]):
        assert as_rater(study, token).get("/v1/questions/next").status_code == 401
        assert as_rater(study, token).put("/v1/questions/1", json={"label": 1}).status_code == 401
    client = as_rater(study, study.tokens[1])
    for position, label in [(1, 3), (1, -1), (1, None), (1, True), (3, 2), (5, 1), (10**30, 1)]:
        assert client.put(f"/v1/questions/{position}", json={"label": label}).status_code == 400
    assert labels_of(study, 1) == [None] * 4


def test_an_acknowledged_label_survives_a_kill(study):
    command = [sys.executable, "-m", "pagenerator", "study", "serve", study.path, "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as server:
        try:
            url, token = server.stdout.readline().split()[-1].split("#")
            headers = {"authorization": f"Bearer {token}"}
            with httpx.Client(headers=headers, trust_env=False, timeout=60) as client:
                client.put(f"{url}v1/questions/1", json={"label": 2}).raise_for_status()
        finally:
            server.kill()
        assert token not in server.stderr.read()
    resumed = as_rater(Study(study.path), token).get("/v1/questions/next").json()
    assert (resumed["done"], resumed["question"]["position"]) == (1, 2)
    assert labels_of(study, 1) == [2, None, None, None]


def test_a_rater_works_by_keyboard_stops_and_returns(page, host, study):
    link = rater_links(study, host(rating_app(study, Address())))[1]
    urls = []
    page.on("request", lambda request: urls.append(request.url.partition("#")[0]))

    def press(key, done):
        page.keyboard.press(key)
        expect(page.get_by_role("progressbar")).to_have_attribute("value", str(done))

    page.goto(link)
    expect(page.locator("#query")).to_have_text(f"well? {MARKUP}")
    press("y", 0)
    press("2", 1)
    press("ArrowLeft", 1)
    expect(page.get_by_role("button", pressed=True)).to_contain_text("Good")
    press("0", 1)
    expect(page.get_by_role("button", pressed=True)).to_have_count(0)

    page.reload()
    expect(page.locator("#count")).to_have_text("Rater 1 · 1 of 4 done")
    press("1", 2)
    expect(page.locator("#lines li")).to_have_text([f"line {MARKUP}", "another"])
    press("n", 2)  # no vote before the lines are read
    press("Enter", 2)
    expect(page.locator("#asking")).to_contain_text(f"Ana {MARKUP}")
    expect(page.locator("#reply")).to_contain_text(MARKUP)
    expect(page.locator("main img, i")).to_have_count(0)
    press("Y", 3)
    press("n", 4)
    expect(page.get_by_text("Thank you")).to_be_visible()
    assert labels_of(study, 1) == [0, 1, 1, 0]
    assert not any(study.tokens[1] in url for url in urls)


def test_on_a_phone_an_unsaved_answer_is_asked_again(page, host, study):
    url = host(rating_app(study, Address()))
    page.set_viewport_size({"width": 320, "height": 640})
    page.goto(f"{url}/#wrong")
    expect(page.get_by_role("alert")).to_contain_text("not a rater's link")
    page.goto(rater_links(study, url)[1])
    good = page.get_by_role("button", name="Good")
    expect(good).to_be_visible()
    page.route("**/v1/**", lambda route: route.abort(), times=1)
    good.click()
    expect(page.get_by_role("alert")).to_contain_text("not saved")
    for done in (0, 1):
        expect(page.locator("#count")).to_contain_text(f"{done} of 4")
        assert page.evaluate("document.documentElement.scrollWidth") == 320
        good.dblclick(delay=50) if done == 0 else good.click()
    expect(page.locator("#count")).to_contain_text("2 of 4")
    assert labels_of(study, 1) == [2, 2, None, None]
