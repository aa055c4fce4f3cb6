"""Driving the voting page in Chromium."""

import time

from playwright.sync_api import expect

from survey.models import Vote

PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}
LEFT, RIGHT = "[data-choice=left]", "[data-choice=right]"
VOTES = "**/votes/"
PATIENCE_MS = 30_000

expect.set_options(timeout=PATIENCE_MS)


def photos(page):
    return [page.get_attribute(f"{side} img", "src") for side in (LEFT, RIGHT)]


def answer(page, act):
    """Acts, and waits for the pair to make way."""
    old = page.locator(f"{LEFT} img").element_handle()
    act()
    page.wait_for_function("old => !old.isConnected || !old.checkVisibility()", arg=old)


def press(page, *keys):
    for key in keys:
        answer(page, lambda key=key: page.keyboard.press(key))


def until(page, condition):
    deadline = time.monotonic() + PATIENCE_MS / 1000
    while not condition():
        assert time.monotonic() < deadline
        page.wait_for_timeout(30)


def stored(page):
    """Every vote's choice and status, once the page has nothing left to send."""
    until(page, lambda: page.evaluate("localStorage.length") == 0)
    return [(vote.get_choice_display(), vote.status) for vote in Vote.objects.with_status().order_by("pk")]
