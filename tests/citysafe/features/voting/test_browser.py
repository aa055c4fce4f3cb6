"""The voting page in Chromium, on good and bad connections."""

import re
import time

import pytest
from playwright.sync_api import expect

from survey import studies
from survey.models import Answer, Flag, Vote, Voter
from survey.storage import files
from survey.voting.consent import revise_consent
from tests.accessibility import assert_accessible
from tests.citysafe.features.voting.people import add_screener, configure, use_panel
from tests.citysafe.features.voting.voting_page import (
    LEFT,
    PHONE,
    RIGHT,
    VOTES,
    answer,
    photos,
    press,
    stored,
    until,
)


def test_keys_undo_and_a_reload_as_the_same_voter(visit, live_server):
    page = visit(start=False)
    hosts = set()
    page.on("request", lambda request: hosts.add(request.url.split("/")[2]))
    page.reload()
    page.keyboard.press("ArrowLeft")
    assert page.context.cookies() == []
    page.click("#start")
    expect(page.locator("#question")).to_be_focused()
    press(page, "ArrowLeft", "ArrowDown", "S")
    misclicked = photos(page)
    press(page, "ArrowLeft", "u")
    assert photos(page) == misclicked
    expect(page.locator("#undo")).to_be_disabled()
    press(page, "ArrowRight")
    page.uncheck("#shortcuts")
    page.keyboard.press("s")
    counted = [(choice, "counted") for choice in ("left", "equal")]
    assert stored(page) == [*counted, ("skip", "skipped"), ("left", "undone"), ("right", "counted")]
    page.reload()
    expect(page.locator("#count")).to_have_text("3")
    assert (Voter.objects.count(), hosts) == (1, {live_server.url.split("/")[2]})


def test_a_double_click_a_double_tap_and_a_held_key_are_one_vote_each(visit):
    page = visit(**PHONE)
    answer(page, lambda: page.dblclick(LEFT))
    box = page.locator(RIGHT).bounding_box()
    page.clock.install()
    page.clock.pause_at(time.time() + 60)  # so that a busy machine cannot pull the taps apart
    for _ in range(2):
        page.touchscreen.tap(box["x"] + 50, box["y"] + 50)
    page.clock.resume()
    expect(page.locator("[data-choice=equal]")).to_be_enabled()
    page.focus("[data-choice=equal]")
    for _ in range(4):
        page.keyboard.down("Enter")
        page.wait_for_timeout(50)
    assert [choice for choice, _ in stored(page)] == ["left", "right", "equal"]


def test_two_tabs_judge_no_pair_twice_and_a_tiny_study_ends(visit):
    first = visit(3)
    second = first.context.new_page()
    second.goto(first.url)
    expect(second.locator(LEFT)).to_be_enabled()
    for number, (page, other) in enumerate([(first, second), (second, first), (first, second)], 1):
        judged = set(photos(page))
        answer(page, lambda page=page: page.click(LEFT))
        expect(other.locator("#count")).to_have_text(str(number))
        until(other, lambda tab=other, old=judged: set(photos(tab)) != old or tab.is_visible("#finished"))
    for page in (first, second):
        expect(page.get_by_text("no more pairs")).to_be_visible()
    assert (
        len({frozenset(sides) for sides in Vote.objects.values_list("left", "right")})
        == Vote.objects.count()
        == 3
    )
    first.click("#undo-last")
    expect(first.locator(RIGHT)).to_be_visible()
    first.click(RIGHT)
    expect(first.locator("#finished")).to_be_visible()
    assert stored(first)[2:] == [("left", "undone"), ("right", "counted")]


def test_lost_replies_give_one_voter_and_one_vote(visit):
    page = visit(start=False)
    lost = []

    def lose_the_reply(route):
        lost.append(route.fetch().status)
        if "voters" in route.request.url:
            page.context.clear_cookies()
        route.abort()

    for path in ("**/voters/", VOTES):
        page.route(path, lose_the_reply, times=1)
    page.click("#start")
    page.click(LEFT)
    assert (stored(page), lost, Voter.objects.count()) == ([("left", "counted")], [201, 201], 1)
    expect(page.locator("#status")).to_be_empty()


@pytest.mark.parametrize("meanwhile", ["open", "paused", "new consent"])
def test_votes_cast_offline_arrive_after_a_reload(visit, study, meanwhile):
    page = visit()
    page.wait_for_load_state("networkidle")
    page.context.set_offline(True)
    press(page, "ArrowLeft")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#status")).to_contain_text("No connection")
    context, url = page.context, page.url
    page.close()
    assert not Vote.objects.exists()
    revise_consent(study, "New.") if meanwhile == "new consent" else configure(study, state=meanwhile)
    context.set_offline(False)
    page = context.new_page()
    page.goto(url)
    assert stored(page) == [("left", "counted"), ("right", "counted")]
    assert Voter.objects.get().consent_version == 1
    if meanwhile == "open":
        expect(page.locator("#count")).to_have_text("2")


def test_a_long_drop_near_the_end_loses_no_vote_and_blames_no_photo(visit, study):
    configure(study, quota=6)
    page = visit()
    page.context.set_offline(True)
    for _ in range(5):
        page.keyboard.press("ArrowLeft")
        page.wait_for_timeout(100)
    expect(page.locator(LEFT)).to_be_disabled()
    page.context.set_offline(False)
    expect(page.locator(LEFT)).to_be_enabled()
    press(page, *["ArrowRight"] * (6 - int(page.inner_text("#count"))))
    expect(page.get_by_text("You have finished")).to_be_visible()
    assert (len(stored(page)), Flag.objects.count()) == (6, 0)


def test_a_photo_that_fails_to_load_is_counted_and_never_voted_on(visit, study):
    page = visit(4, start=False)
    broken = study.images.first()
    files.delete(files.photo_name(broken.photo.key))
    page.click("#start")
    for _ in range(3):
        expect(page.locator(LEFT)).to_be_enabled()
        answer(page, lambda: page.click(LEFT))
    expect(page.locator("#finished")).to_be_visible()
    assert list(Flag.objects.values_list("image", "reason")) == [(broken.pk, "failed_to_load")]
    assert not any(broken.pk in sides for sides in Vote.objects.values_list("left", "right"))


def test_no_answer_is_taken_while_a_photo_is_on_its_way(visit):
    page = visit(2, start=False)
    held = []
    page.route("**/photos/*", lambda route: held.append(route), times=1)
    page.click("#start")
    until(page, lambda: held)
    page.keyboard.press("ArrowLeft")
    expect(page.locator(LEFT)).to_be_disabled()
    held[0].continue_()
    expect(page.locator(LEFT)).to_be_enabled()
    assert stored(page) == []


def test_a_panel_participant_on_a_phone_from_link_to_code_to_erasure(visit, study):
    use_panel(study, quota=3)
    configure(study, attention_checks=1)
    studies.add_question(study, "lively")
    add_screener(study)
    page = visit(
        path="/s/town/?PROLIFIC_PID=pid0001", start=False, locale="es-ES", color_scheme="dark", **PHONE
    )
    page.get_by_role("link", name="Português").tap()
    expect(page.locator("#start")).to_have_text("Aceito, começar")
    assert_accessible(page)
    page.tap("#start")
    page.get_by_label("Yes").tap()
    assert_accessible(page)
    page.tap("#answered")
    headings = []
    while True:
        expect(
            page.locator("#finished:visible, #changing:visible, #ballot:visible .place:enabled").first
        ).to_be_visible()
        if page.is_visible("#finished"):
            break
        if page.is_visible("#continue"):
            page.tap("#continue")
            page.wait_for_timeout(500)  # any sooner, and a tap nearby is the second half of a double tap
            continue
        assert "DONE42" not in page.content()
        headings.append(page.inner_text("#question"))
        is_check = "atenção" in headings[-1]
        if is_check:
            assert_accessible(page)
            assert page.evaluate("document.documentElement.scrollHeight") <= 640
        side = (LEFT, RIGHT)[len(headings) % 2]  # in turn, so that no two taps make a double tap
        target = "button:has-text('Iguais')" if is_check else side
        answer(page, lambda target=target: page.tap(target))
    assert sorted(heading.split()[-1] for heading in headings) == [
        *["animado?"] * 3,
        *["seguro?"] * 3,
        "“Iguais”.",
    ]
    expect(page.locator("#return")).to_have_attribute("href", re.compile(r"\?cc=DONE42$"))
    assert (page.get_attribute("#progress", "value"), page.get_attribute("#progress", "max")) == ("6", "6")
    assert (Vote.objects.counted().count(), Answer.objects.get().option) == (6, "Yes")
    assert_accessible(page)

    page.get_by_role("link", name="Os meus dados").tap()
    page.tap("#erasing summary")
    assert_accessible(page)
    page.tap("#erase")
    expect(page.locator("h1")).to_have_text("Os seus dados foram apagados")
    assert not any([Voter.objects.exists(), Vote.objects.exists()])


def test_a_screened_out_participant_who_reloads_is_still_screened_out(visit, study):
    use_panel(study)
    add_screener(study)
    page = visit(path="/s/town/?PROLIFIC_PID=pid0001", start=False)
    page.click("#start")
    page.get_by_label("No", exact=True).check()
    page.click("#answered")
    expect(page.locator("#code")).to_have_text("OUT42")
    page.reload()
    expect(page.get_by_text("a different group")).to_be_visible()
    page.context.clear_cookies()
    page.reload()
    page.click("#start")
    expect(page.locator("#code")).to_have_text("OUT42")
    assert Voter.objects.count() == 1


def test_reporting_a_photo_replaces_the_pair(visit):
    page = visit()
    assert_accessible(page)
    offending = photos(page)[1]
    page.click("#report")
    page.get_by_role("radio", name="Second street photo.").check()
    page.get_by_label("private or offensive").check()
    page.keyboard.press("s")
    assert_accessible(page)
    answer(page, lambda: page.click("#send-report"))
    assert (offending in photos(page), stored(page)) == (False, [])
    flag = Flag.objects.get()
    assert (f"/photos/{flag.image.photo.key}-800.avif", flag.reason) == (offending, "private_or_offensive")


def test_the_preview_works_with_no_photos_in_a_closed_study_and_stores_nothing(visit, study):
    configure(study, state="closed", quota=2)
    page = visit(0, "/console/studies/town/survey/preview/", staff=True)
    press(page, "ArrowLeft", "u", "ArrowRight", "ArrowDown")
    expect(page.get_by_text("You have finished")).to_be_visible()
    assert (stored(page), Voter.objects.count()) == ([], 0)


def test_the_consoles_sections_are_accessible(visit, study, live_server):
    use_panel(study, quota=1)
    page = visit(path="/s/town/?PROLIFIC_PID=pid0001", staff=True, **PHONE)
    page.tap(LEFT)
    expect(page.locator("#code")).to_have_text("DONE42")
    add_screener(study)
    for path in (
        "survey/",
        "survey/translations/",
        "recruitment/",
        "voters/",
        f"voters/{Voter.objects.get().pk}/",
    ):
        page.goto(f"{live_server.url}/console/studies/town/{path}")
        page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
        assert_accessible(page)


def test_a_rate_limit_is_not_called_a_lost_connection_and_the_page_goes_on_after_it(visit):
    page = visit(start=False, **PHONE)
    page.route("**/voters/", lambda route: route.fulfill(status=429))
    page.click("#start")
    expect(page.locator("#status")).to_contain_text("The survey is busy")
    page.unroute("**/voters/")
    expect(page.locator(LEFT)).to_be_enabled()
    expect(page.locator("#status")).to_be_empty()
