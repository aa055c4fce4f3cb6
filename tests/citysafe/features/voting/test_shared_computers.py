"""One browser, several voters: nobody sees another's data, and everybody can erase their own."""

import pytest
from django.test import Client

from survey.models import Recruit, Vote, Voter
from tests.builders import add_images, staff_client
from tests.citysafe.console.pages import agree
from tests.citysafe.features.voting.calls import Api
from tests.citysafe.features.voting.people import recruit, standing, take_part, use_panel

OPEN, FIRST, SECOND = "", "?PROLIFIC_PID=pid0001", "?PROLIFIC_PID=pid0002"
MY_DATA = "/s/town/my-data/"


@pytest.fixture
def computer(study):
    add_images(study, 8)
    study.images.update(author="A photographer")
    use_panel(study, quota=5)
    return Api(study, client=Client())


def sit_down(computer, link, choice="left", **consent):
    """Consents and votes twice. Gives the voter's id."""
    panel = dict([link[1:].split("=")]) if link else {}
    assert computer.post("voters/", consent=True, panel=panel, **consent).status_code == 201
    take_part(computer, lambda _: choice, most=2)
    return Voter.objects.latest("pk").name


def everything_shown(computer, link):
    pages = (MY_DATA, MY_DATA + "download/", "/s/town/credits/", "/s/town/")
    return "".join(computer.client.get(page + link, follow=True).text for page in pages)


def names():
    return set(Voter.objects.values_list("name", flat=True))


def test_erasing_after_the_open_link_and_then_a_panel_link_erases_both(computer):
    sit_down(computer, OPEN)
    sit_down(computer, FIRST)
    asked = computer.client.get(MY_DATA + FIRST).text
    done = computer.client.post(MY_DATA + FIRST, follow=True).text
    assert (names(), Vote.objects.count(), "Your data is erased" in done) == (set(), 0, True)
    assert "It was me: erase both" in asked
    assert not any(cookie.value for name, cookie in computer.client.cookies.items() if "voter" in name)


def test_an_earlier_voter_who_was_somebody_else_stays_unseen_and_can_still_be_erased(computer):
    earlier = sit_down(computer, OPEN)
    sit_down(computer, FIRST)
    assert earlier not in everything_shown(computer, FIRST) + everything_shown(computer, OPEN)
    done = computer.client.post(MY_DATA + FIRST, {"only_mine": ""}, follow=True).text
    assert (names(), "Your data is erased" in done, "still stored" in done) == ({earlier}, False, True)
    assert earlier not in everything_shown(computer, OPEN)
    assert "Your data is erased" in computer.client.post(MY_DATA, {"earlier": ""}, follow=True).text
    assert names() == set()


@pytest.mark.parametrize("last_link", [OPEN, FIRST])
@pytest.mark.parametrize("next_link", [SECOND, "?PROLIFIC_PID={{%PROLIFIC_PID%}}"])
def test_the_next_persons_link_neither_shows_nor_erases_the_last_persons_data(computer, last_link, next_link):
    last = sit_down(computer, last_link, language="pt")
    shown = everything_shown(computer, next_link)
    assert [mark for mark in (last, "pid0001", "A photographer", 'html lang="pt"') if mark in shown] == []
    assert "is erased" not in computer.client.post(MY_DATA + next_link, follow=True).text
    assert last in everything_shown(computer, last_link)


def test_each_panel_participant_at_a_computer_goes_on_and_erases_by_their_own_link(computer):
    first, second = sit_down(computer, FIRST), sit_down(computer, SECOND, "right")
    assert f"download/{FIRST}" in computer.client.get(MY_DATA + FIRST).text
    assert computer.client.get(MY_DATA + "download/" + FIRST).json()["voter"] == first
    assert computer.client.get("/s/town/" + FIRST).context["returning"]
    take_part(computer)
    assert (standing(computer)["code"], Voter.objects.get(name=first).resumptions) == ("DONE42", 0)
    done = computer.client.post(MY_DATA + FIRST, follow=True).text
    assert (names(), "another panel link" in done) == ({second}, True)
    assert second not in everything_shown(computer, FIRST) + everything_shown(computer, OPEN)
    computer.client.post(MY_DATA + SECOND)
    assert names() == set()


def test_a_vote_that_waited_while_the_next_person_consented_goes_to_whoever_cast_it(computer):
    first = sit_down(computer, FIRST)
    waiting = computer.pair()
    sit_down(computer, SECOND)
    assert computer.vote(waiting, "equal").status_code == 201
    assert Vote.objects.get(choice=Vote.Choice.EQUAL).voter.name == first


def test_an_erase_form_left_open_erases_the_voter_whom_it_showed_and_only_once(computer):
    first = sit_down(computer, FIRST)
    assert f'name="voter" value="{first}"' in computer.client.get(MY_DATA).text
    second = sit_down(computer, SECOND)
    for _ in range(2):
        assert "/erased/" in computer.client.post(MY_DATA, {"voter": first}).url
        assert names() == {second}
    assert "has no data" in Client().post(MY_DATA, {"voter": second}).text
    assert names() == {second}


def test_the_erased_page_is_not_shown_to_somebody_whose_data_is_stored(computer):
    sit_down(computer, OPEN)
    assert "is erased" not in computer.client.get(MY_DATA + "erased/", follow=True).text


def test_the_last_browser_erases_everything_even_after_agreeing_again(study, computer):
    sit_down(computer, FIRST)
    phone = recruit(study, expect=200)
    take_part(phone, most=1)
    assert "in this browser is erased" in computer.client.post(MY_DATA, follow=True).text
    assert phone.post("voters/", consent=True).status_code == 200
    browser = Client()
    browser.cookies = phone.client.cookies
    assert "Your data is erased" in browser.post(MY_DATA, follow=True).text
    assert not Recruit.objects.exists()


def test_people_stay_apart_after_the_panel_is_stopped(study, computer):
    first = sit_down(computer, FIRST)
    agree(staff_client(study).post("/console/studies/town/recruitment/", {"stop": ""}))
    assert first not in everything_shown(computer, SECOND)
    assert sit_down(computer, SECOND) != first


@pytest.mark.parametrize("link", [OPEN, FIRST])
def test_a_voter_can_hand_the_browser_over_to_somebody_with_the_open_link(computer, link):
    first = sit_down(computer, link)
    assert not computer.client.post(MY_DATA + link, {"hand_over": ""}, follow=True).context["returning"]
    second = sit_down(computer, OPEN)
    assert first not in everything_shown(computer, OPEN)
    computer.client.post(MY_DATA, {"voter": second, "only_mine": ""})
    assert names() == {first}
    computer.client.post(MY_DATA + link, {} if link else {"earlier": ""})
    assert names() == set()
