import itertools
from collections import Counter
from datetime import timedelta

import pytest
from django.test import Client

from survey import studies
from survey.models import Flag, Vote, Voter
from tests.builders import add_images
from tests.citysafe.features.voting.calls import Api, refusal


@pytest.fixture
def voter(study):
    add_images(study, 6)
    return Api.voter(study)


def urls(pair):
    return pair["left"]["url"], pair["right"]["url"]


def test_no_cookie_is_set_before_consent(study):
    add_images(study, 2)
    stranger = Api(study)
    assert not stranger.client.get("/s/town/").cookies
    assert refusal(stranger.get("pair/")) == (403, "no_voter", None)
    assert refusal(stranger.post("voters/", consent=False)) == (400, "invalid", "consent")
    assert refusal(stranger.post("voters/")) == (400, "required", "consent")
    assert not stranger.client.cookies
    assert not Voter.objects.exists()


def test_consenting_again_keeps_the_voter(voter):
    voter.vote(voter.pair())
    again = voter.post("voters/", consent=True)
    assert (again.status_code, again.json()["votes"], Voter.objects.count()) == (200, 1, 1)


def test_a_vote_is_stored_as_it_was_shown(voter):
    pair = voter.pair()
    reply = voter.vote(pair, "right", response_ms=1234)
    vote = Vote.objects.get()
    assert reply.status_code == 201
    assert (vote.left.photo.url, vote.right.photo.url) == urls(pair)
    assert (vote.get_choice_display(), vote.response_ms) == ("right", 1234)
    assert pair["question"] == reply.json()["next"]["question"] == "Which place looks safer?"
    assert voter.client.get(pair["left"]["url"])["Content-Type"] == "image/jpeg"


def test_the_same_token_gives_one_vote_however_it_is_spelled(voter):
    pair = voter.pair()
    assert voter.vote(pair, "left").status_code == 201
    assert voter.vote(pair, "right").status_code == 200
    assert voter.vote({"token": pair["token"] + "="}, "right").status_code in (200, 400)
    assert Vote.objects.get().get_choice_display() == "left"


def test_open_pairs_take_votes_in_any_order(voter):
    pairs = [voter.pair() for _ in range(3)]
    assert [voter.vote(pair).status_code for pair in reversed(pairs)] == [201] * 3


@pytest.mark.parametrize(
    "spoil", [lambda t: t[:20] + ("B" if t[20] == "A" else "A") + t[21:], lambda t: t[:-5], lambda _: "é"]
)
def test_a_forged_token_is_refused(voter, spoil):
    assert refusal(voter.vote({"token": spoil(voter.pair()["token"])})) == (400, "invalid_token", "token")
    assert not Vote.objects.exists()


def test_a_token_is_bound_to_its_voter(study, voter):
    assert refusal(Api.voter(study).vote(voter.pair())) == (400, "invalid_token", "token")


def test_a_voter_id_from_an_export_is_no_cookie(study, voter):
    impostor = Api(study)
    impostor.client.cookies["citysafe_voter_town"] = f"{Voter.objects.get().name}.{'0' * 32}"
    assert refusal(impostor.get("pair/")) == (403, "no_voter", None)


def test_a_bad_body_names_its_field(voter):
    pair = voter.pair()
    assert refusal(voter.vote(pair, "up")) == (400, "invalid_choice", "choice")
    assert refusal(voter.vote(pair, response_ms=-1)) == (400, "min_value", "response_ms")
    assert refusal(voter.post("votes/", choice="left")) == (400, "required", "token")
    for body in ("{", "[]", "[" * 100_000):
        assert voter.client.post(voter.base + "votes/", body, "application/json").status_code == 400
    assert refusal(voter.client.post(voter.base + "votes/", "x" * 2**21, "application/json"))[0] == 413
    assert not Vote.objects.exists()


def test_undo_is_safe_to_repeat_and_a_late_retry_does_not_revive_the_vote(voter):
    pair = voter.pair()
    voter.vote(pair, "left")
    again = voter.post("votes/undo/", token=pair["token"]).json()
    assert urls(again) == urls(pair)
    assert again["token"] != pair["token"]
    assert voter.post("votes/undo/", token=pair["token"]).json() == again
    assert voter.vote(pair, "left").status_code == 200
    assert voter.vote(again, "right").status_code == 201
    statuses = Vote.objects.with_status().order_by("pk").values_list("choice", "status")
    assert list(statuses) == [(Vote.Choice.LEFT, "undone"), (Vote.Choice.RIGHT, "counted")]


def test_there_is_no_undo_without_a_vote(voter):
    assert refusal(voter.post("votes/undo/", token=voter.pair()["token"])) == (409, "no_vote", "token")


def test_a_skip_is_recorded_and_never_counted(voter):
    voter.vote(voter.pair(), "skip")
    assert (Vote.objects.with_status().get().status, Vote.objects.counted().count()) == ("skipped", 0)


def test_a_voter_gets_every_pair_once_and_then_none(voter):
    seen, pair = [], voter.pair()
    while pair:
        seen.append(frozenset(urls(pair)))
        pair = voter.vote(pair).json()["next"]
    assert len(seen) == len(set(seen)) == 15
    assert voter.get("pair/").status_code == 204


def test_sides_and_exposure_are_balanced(voter, settings):
    settings.THROTTLE = 0
    lefts, rights = map(Counter, zip(*(urls(voter.pair()) for _ in range(600)), strict=True))
    assert all(55 < count < 145 for count in itertools.chain(lefts.values(), rights.values()))
    assert all(155 < count < 245 for count in (lefts + rights).values())


def test_only_active_images_with_different_photos_are_paired(study):
    first, second, copy, retired = add_images(study, 4)
    add_images(study, 5, photos=False)
    study.images.filter(pk=copy.pk).update(photo=first.photo)
    studies.retire_images(study.images.filter(pk=retired.pk), "dark")
    voter = Api.voter(study)
    assert {frozenset(urls(voter.pair())) for _ in range(30)} == {
        frozenset([first.photo.url, second.photo.url])
    }


def test_a_paused_study_keeps_votes_under_way_and_one_closed_for_good_takes_none(study, voter):
    first, second = voter.pair(), voter.pair()
    study.state = "paused"
    study.save()
    assert refusal(voter.get("pair/")) == (409, "not_open", None)
    assert voter.vote(first).json()["next"] is None
    study.state = "closed"
    study.save()
    study.late_votes_until -= timedelta(hours=48)
    study.save(update_fields=["late_votes_until"])
    assert voter.vote(first).status_code == 200
    assert refusal(voter.vote(second)) == (409, "not_open", None)
    assert refusal(Api(study).post("voters/", consent=True)) == (409, "not_open", None)
    assert Vote.objects.count() == 1


def test_a_vote_belongs_to_its_question(study, voter):
    lively = studies.add_question(study, "lively")
    pair = voter.get("pair/", question="lively").json()
    voter.vote(pair)
    assert (pair["question"], Vote.objects.get().question) == ("Which place looks more lively?", lively)
    assert refusal(voter.get("pair/", question="nope")) == (404, "not_found", "question")


def test_a_photo_that_fails_to_load_is_counted_once_and_replaced(voter):
    pair = voter.pair()
    for _ in range(2):
        reply = voter.post("flags/", token=pair["token"], side="right", reason="failed_to_load")
    assert reply.json()["next"]["token"]
    assert Flag.objects.get().image.photo.url == pair["right"]["url"]


def test_a_vote_takes_three_queries(voter, django_assert_num_queries):
    add_images(Voter.objects.get().study, 200)
    pair = voter.pair()
    with django_assert_num_queries(3):
        voter.vote(pair)


def test_unknown_addresses_answer_in_the_same_shape(db):
    for path in ("/api/v1/studies/nowhere/pair/", "/api/v1/studies/nowhere/scores/", "/api/v2/"):
        assert refusal(Client().get(path)) == (404, "not_found", None)


def test_a_vote_without_the_last_slash_is_not_lost(study):
    add_images(study, 2)
    api = Api.voter(study)
    assert api.post("votes", token=api.pair()["token"], choice="left").status_code == 201


def test_half_a_character_is_refused(study):
    response = Api(study).post("voters/", consent=True, language="\ud800")
    assert refusal(response) == (400, "parse_error", None)
