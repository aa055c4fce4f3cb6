"""A vote leaves the browser only when the server has accepted or refused it, and a refusal is told."""

import json

import pytest
from playwright.sync_api import expect

from survey.models import Flag, Study, Vote, Voter
from tests.accessibility import assert_accessible
from tests.citysafe.features.voting.people import configure, use_panel
from tests.citysafe.features.voting.voting_page import LEFT, PHONE, VOTES, answer, press, stored, until

# Playwright's routes let a call through if the page is left just then. A tab's name outlasts its pages.
FAILING_FETCH = """{
    const real = fetch;
    window.fetch = (...call) => (name === "offline" ? Promise.reject(new TypeError()) : real(...call));
}"""
PANEL_LINK = "/s/town/?PROLIFIC_PID=pid0001"
TWO_VOTES = [("left", "counted"), ("right", "counted")]
PORTAL = {"content_type": "text/html", "body": "<h1>Sign in to the Wi-Fi</h1>"}
NOT_FINAL = [
    *({"status": status, **PORTAL} for status in (200, 403, 404, 502)),
    {"status": 200, "json": {"captive": True}},
    {"status": 204},
    {"status": 403, "json": {"error": "blocked"}},
    {"status": 404, "json": {"error": {"code": "NoRoute", "message": "A gateway's own words."}}},
    *(
        {"status": status, "json": {"error": {"code": code, "message": "Ours.", "field": None}}}
        for status, code in [
            (400, "parse_error"),
            (400, "unknown_host"),
            (429, "too_many"),
            (503, "unavailable"),
        ]
    ),
]


def cut_the_line(page):
    """Fails the page's calls, once it has its pairs ahead."""
    fetched = "performance.getEntriesByType('resource').filter(({name}) => name.includes('/pair/?')).length"
    until(page, lambda: page.evaluate(fetched) >= 2)
    page.add_init_script(FAILING_FETCH)
    page.evaluate(f"() => {{ {FAILING_FETCH} name = 'offline'; }}")


def leave_two_votes_waiting(page):
    cut_the_line(page)
    press(page, "ArrowLeft")
    page.keyboard.press("ArrowRight")
    until(page, lambda: page.inner_text("#count") == "2")


def retry_now(page):
    page.evaluate("dispatchEvent(new Event('online'))")


def reconnect(page):
    page.evaluate("() => { name = ''; dispatchEvent(new Event('online')); }")


def waiting(page):
    return page.evaluate("localStorage.length")


def test_my_data_keeps_waiting_votes_while_calls_fail_and_counts_them_after(visit):
    page = visit(**PHONE)
    leave_two_votes_waiting(page)
    page.get_by_role("link", name="My data").tap()
    expect(page.locator("#waiting")).to_contain_text("still waiting in this browser: 2")
    page.reload()
    expect(page.locator("#waiting")).to_be_visible()
    assert (waiting(page), page.inner_text("#stored")) == (2, "0")
    reconnect(page)
    expect(page.locator("#stored")).to_have_text("2")
    assert stored(page) == TWO_VOTES


def test_no_reply_of_a_portal_a_proxy_or_a_failing_server_ends_a_votes_wait(visit):
    page = visit(start=False)
    page.clock.install()
    page.click("#start")
    expect(page.locator(LEFT)).to_be_enabled()
    replies, hung = list(NOT_FINAL), []
    page.route(VOTES, lambda route: route.fulfill(**replies.pop()) if replies else hung.append(route))
    press(page, "ArrowLeft", "ArrowRight")
    until(page, lambda: retry_now(page) or hung)
    assert (waiting(page), Vote.objects.count()) == (2, 0)
    expect(page.locator("#status")).to_contain_text("No connection")
    page.clock.fast_forward(16_000)  # the last is never answered
    until(page, lambda: retry_now(page) or len(hung) == 2)
    page.unroute(VOTES)  # which lets the held request through
    assert stored(page) == TWO_VOTES
    expect(page.locator("#refused")).to_be_hidden()


def test_an_undo_and_a_report_wait_in_order_in_a_closed_tab_though_the_clock_went_back(visit):
    page = visit(40)
    other = page.context.new_page()
    other.goto(page.url)
    expect(other.locator(LEFT)).to_be_enabled()
    cut_the_line(page)
    page.click("#report")
    page.get_by_role("radio", name="First street photo.").check()
    page.get_by_label("too dark").check()
    answer(page, lambda: page.click("#send-report"))
    press(page, "ArrowLeft")
    page.evaluate("() => { Date.now = () => 1e12; }")
    page.keyboard.press("u")
    until(page, lambda: waiting(page) == 3)
    page.close()
    retry_now(other)
    assert (stored(other), Flag.objects.get().reason) == ([("left", "undone")], "hard_to_see")


def test_a_full_storage_loses_no_vote_to_a_reload_and_the_page_says_to_stay(visit):
    page = visit()
    page.evaluate("""() => {
        for (let size = 2 ** 23, n = 0; size >= 1; ) {
            try { localStorage.setItem(n++, "x".repeat(size)); } catch { size /= 2; }
        }
    }""")
    leave_two_votes_waiting(page)
    expect(page.locator("#status")).to_contain_text("Keep this page open")
    page.reload()
    reconnect(page)
    until(page, lambda: Vote.objects.count() == 2)


def test_with_no_storage_the_page_warns_before_it_is_left_and_sends_from_memory(visit, study):
    page = visit(start=False)
    page.add_init_script("""for (const name of ["localStorage", "sessionStorage"]) {
        Object.defineProperty(window, name, { get() { throw new DOMException("", "SecurityError"); } });
    }""")
    page.reload()
    page.click("#start")
    expect(page.locator(LEFT)).to_be_enabled()
    leave_two_votes_waiting(page)
    assert not page.evaluate("dispatchEvent(new Event('beforeunload', {cancelable: true}))")
    configure(study, state="paused")
    reconnect(page)
    until(page, lambda: Vote.objects.count() == 2)


def test_votes_that_waited_while_the_study_closed_count_and_earn_the_code(visit, study):
    use_panel(study, quota=2)
    page = visit(path=PANEL_LINK)
    leave_two_votes_waiting(page)
    configure(study, state="closed")
    page.reload()
    expect(page.locator("h1")).to_have_text("This survey has ended")
    reconnect(page)
    expect(page.locator("#code")).to_have_text("DONE42")
    assert stored(page) == TWO_VOTES


def test_a_refusal_is_told_through_reloads_until_it_is_dismissed(visit):
    page = visit(**PHONE)
    leave_two_votes_waiting(page)
    Study.objects.update(state="closed")  # for good
    reconnect(page)
    expect(page.get_by_text("This survey has ended")).to_be_visible()
    told = "Answers that could not be saved: 2. The survey had closed before they arrived. OK"
    expect(page.locator("#refused")).to_have_text(told, use_inner_text=True)
    assert_accessible(page)
    page.tap("#dismiss")
    page.reload()
    assert (stored(page), page.is_visible("#refused")) == ([], False)


@pytest.mark.parametrize("by_panel", [False, True])
def test_votes_whose_cookie_is_lost_wait_for_a_panel_link_or_are_told_as_refused(visit, study, by_panel):
    use_panel(study, required=False)
    page = visit(path=PANEL_LINK if by_panel else "/s/town/")
    leave_two_votes_waiting(page)
    page.context.clear_cookies()
    page.reload()
    reconnect(page)
    expect(page.locator("#held" if by_panel else "#refused")).to_contain_text(": 2.")
    page.click("#start")
    expect(page.locator(LEFT)).to_be_enabled()
    assert stored(page) == (TWO_VOTES if by_panel else [])
    expect(page.locator("#held")).to_be_hidden()


def test_erasing_takes_the_waiting_votes_too_and_says_nothing_of_them(visit, study, live_server):
    use_panel(study)
    page = visit(path=PANEL_LINK)
    leave_two_votes_waiting(page)
    page.get_by_role("link", name="My data").click()
    page.click("#erasing summary")
    page.click("#erase")
    page.wait_for_url("**/erased/**")
    page.goto(live_server.url + PANEL_LINK)
    reconnect(page)
    assert (stored(page), Voter.objects.count()) == ([], 0)
    expect(page.locator(".unsaved .message:visible")).to_have_count(0)


def test_what_the_first_release_left_is_sent_past_an_unreadable_entry(visit):
    page = visit()
    token = page.evaluate("fetch('/api/v1/studies/town/pair/').then((reply) => reply.json())")["token"]
    entries = {
        "citysafe:town:1700000000000:000000:damaged": '{"path": "vo',
        "citysafe:town:1700000000001:000001:a": json.dumps(
            {"path": "votes/", "body": {"token": token, "choice": "equal"}}
        ),
    }
    page.evaluate("(entries) => { Object.assign(localStorage, entries); }", entries)
    page.reload()
    assert stored(page) == [("equal", "counted")]
