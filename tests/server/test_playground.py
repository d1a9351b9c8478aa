"""The playground and the OpenAPI page, in a real browser."""

import re

from playwright.sync_api import expect

from pagenerator.server.address import Address
from pagenerator.server.app import model_app
from pagenerator.speakers import Speaker

MARKUP = '<img src=x onerror="alert(1)"><b>&amp;</b>'


def test_everything_works_by_keyboard(page, host, make_parrot):
    parrot = make_parrot([Speaker(f"u{n}", f"Voice {n}", 9) for n in range(5000)])
    page.goto(host(model_app(parrot, Address())))
    press, replies = page.keyboard.press, page.locator(".reply")
    expect(page.get_by_label("Your line")).to_be_focused()
    page.keyboard.type("hi\n")
    expect(replies).to_have_text([re.compile(rf"^u{n} \d+ 1.0 hi$") for n in range(6)])
    seed = replies.first.inner_text().split()[1]

    for key in ("Tab", "Tab", "ArrowRight"):
        press(key)
    expect(replies.first).to_have_text(f"u0 {seed} 1.1 hi")

    for _ in range(6 * 2 + 1):
        press("Tab")
    page.keyboard.type("4321\n")
    expect(replies.last).to_have_text(f"u4321 {seed} 1.1 hi")
    for key in ("ArrowDown", "Space"):
        press(key)
    expect(replies).to_have_count(6)

    for key in ("Shift+Tab", "Shift+Tab", "Shift+Tab", "Enter"):
        press(key)
    page.keyboard.type("bye\n")
    expect(page.locator("#log p")).to_have_text(["bye", re.compile(r"^u5 \d+ 1.1 bye$")])
    press("Escape")
    expect(replies.first).to_be_visible()


def test_markup_stays_text_and_a_phone_needs_no_sideways_scrolling(page, host, make_parrot):
    parrot = make_parrot([Speaker(MARKUP, MARKUP + "W" * 80, 9, MARKUP)])
    parrot.name = MARKUP
    page.set_viewport_size({"width": 320, "height": 640})
    page.goto(host(model_app(parrot, Address())))
    for shown in (".reply", "#log p:nth-child(2)"):
        page.get_by_label("Your line").fill(MARKUP + "W" * 80)
        page.keyboard.press("Enter")
        expect(page.locator(shown)).to_contain_text(f"1.0 {MARKUP}")
        assert page.evaluate("document.documentElement.scrollWidth") == 320
        if shown == ".reply":
            page.get_by_role("button", name="Chat with").click()
    for place in ("#model", "#speakers", "#replies h3", "#partner"):
        expect(page.locator(place)).to_contain_text(MARKUP)
    expect(page.locator("main img, b")).to_have_count(0)


def test_an_api_key_is_asked_for_once(page, host, parrot):
    page.goto(host(model_app(parrot, Address(), "sesame")))
    page.get_by_label("API key").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not this server's API key")
    page.keyboard.type("sesame\n")
    expect(page.locator(".reply")).to_have_count(5)
    page.reload()
    page.get_by_label("Your line").fill("refuse")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("The parrot refuses.")


def test_the_openapi_page_can_try_its_example(page, url):
    page.goto(f"{url}/docs")
    page.get_by_text("/v1/replies").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text("None 1 1.0 Dinner at eight?")
