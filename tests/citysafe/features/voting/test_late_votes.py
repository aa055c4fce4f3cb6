"""Votes that reach a study after it has closed."""

from datetime import timedelta
from unittest import mock

import pytest
from django.contrib.auth.models import User
from django.test import Client
from django.utils import timezone

from citysafe.features.studies.jobs import start_deletion
from citysafe.models import ScoreRun
from survey.models import Study, Vote, Voter
from tests.builders import add_images, add_votes, settle, staff_client
from tests.citysafe.features.voting.calls import Api, refusal
from tests.citysafe.features.voting.people import configure, recruit, standing, use_panel

CLOSED = (409, "not_open", None)


@pytest.fixture
def voter(study):
    add_images(study, 8)
    return Api.voter(study)


def hours_later(hours):
    return mock.patch("django.utils.timezone.now", return_value=timezone.now() + timedelta(hours=hours))


def close_in_console(study, cli):
    page = staff_client(study).post("/console/studies/town/state/", {"state": "closed"}, follow=True)
    assert f"until {timezone.now() + timedelta(hours=48):%-d %b %Y}" in page.text
    return page.text


def close_in_admin(study, cli):
    client, address = Client(), f"/admin/survey/study/{study.pk}/change/"
    client.force_login(User.objects.create_superuser("root"))
    page = client.get(address)
    fields = {name: value for name, value in page.context["adminform"].form.initial.items() if value}
    inline = {"members-TOTAL_FORMS": 0, "members-INITIAL_FORMS": 0}
    assert client.post(address, fields | inline | {"state": "closed"}).status_code == 302
    return page.text


def close_by_command(study, cli):
    return cli("study", "set", "town", "--state", "closed").output


@pytest.mark.parametrize("close", [close_in_console, close_in_admin, close_by_command])
def test_every_way_of_closing_states_a_grace_period_and_keeps_it(study, voter, cli, close):
    in_time, too_late = voter.pair(), voter.pair()
    assert "48 hours" in close(study, cli)
    assert refusal(voter.get("pair/")) == CLOSED
    with hours_later(47.9):
        reply = voter.vote(in_time)
        assert (reply.status_code, reply.json()) == (201, {"next": None})
    with hours_later(48.1):
        assert refusal(voter.vote(too_late)) == CLOSED
        assert refusal(voter.post("votes/undo/", token=in_time["token"])) == CLOSED
        assert voter.vote(in_time).status_code == 200
    assert Vote.objects.counted().count() == 1


def test_a_late_undo_and_the_vote_that_replaces_it_are_taken(study, voter):
    pair = voter.pair()
    voter.vote(pair, "left")
    configure(study, state="closed")
    voter.vote(voter.post("votes/undo/", token=pair["token"]).json(), "right")
    assert [vote.get_choice_display() for vote in Vote.objects.counted()] == ["right"]


def test_only_closing_starts_the_grace_period(study, voter):
    first, second = voter.pair(), voter.pair()
    configure(study, state="closed")
    with hours_later(40):
        configure(study, state="closed", title="Renamed")
    with hours_later(50):
        assert refusal(voter.vote(first)) == CLOSED
        configure(study, state="open")
        configure(study, state="closed")
        assert voter.vote(second).status_code == 201


def test_a_study_that_was_closed_with_no_grace_period_gets_none_and_can_open_again(study, voter):
    pair = voter.pair()
    Study.objects.update(state="closed")  # as 0.1.0 left it
    configure(Study.objects.get(), title="Renamed")
    assert refusal(voter.vote(pair)) == CLOSED
    editor = staff_client(study)
    assert "still counted until" not in editor.get("/console/studies/town/").text
    editor.post("/console/studies/town/state/", {"state": "open"})
    assert voter.vote(pair).status_code == 201


def test_a_study_that_is_being_deleted_takes_no_late_vote(study, voter):
    pair = voter.pair()
    configure(study, state="closed")
    start_deletion(study)
    assert refusal(voter.vote(pair)) == CLOSED


def test_late_answers_earn_the_completion_code(study):
    add_images(study, 8)
    use_panel(study, quota=2)
    configure(study, attention_checks=1)
    api = recruit(study)
    last, check = api.pair(), api.vote(api.pair()).json()["next"]
    configure(study, state="closed")
    assert [api.vote(check, "equal").status_code, api.vote(last).status_code] == [201, 201]
    assert (standing(api)["code"], Voter.objects.get().checks_failed) == ("DONE42", 0)


def test_the_scores_and_counts_take_in_late_votes(study, voter, cli):
    add_votes(study, 10)
    pair = voter.pair()
    configure(study, state="closed", method="wins")
    settle()
    voter.vote(pair)
    settle()
    assert ScoreRun.objects.get(published=True).votes == 11
    assert "11 votes" in cli("study", "list").output
