import csv
import itertools
from collections import Counter

import pytest

from survey import studies
from survey.exporting.tables import voters_table
from survey.models import Vote, Voter
from survey.studies import voter_groups
from survey.tables.writing import stream_table
from survey.voting.consent import consents_of, current_consent, revise_consent
from tests.builders import add_images
from tests.citysafe.features.voting.calls import Api, refusal
from tests.citysafe.features.voting.people import configure, obedient, standing, take_part


@pytest.fixture
def town(study):
    add_images(study, 12)
    return study


def photos(pair):
    return pair["left"]["url"], pair["right"]["url"]


def test_a_new_consent_text_is_put_to_everybody_again_and_loses_no_vote(town):
    voter = Api.voter(town)
    served, first_text = voter.pair(), current_consent(town).text
    assert not revise_consent(town, first_text)
    assert revise_consent(town, "New terms.")
    assert refusal(voter.get("pair/")) == (409, "consent_changed", None)
    assert voter.vote(served).json() == {"next": None}
    assert "has changed since" in voter.client.get("/s/town/").text
    assert refusal(voter.post("voters/", consent=True, version=1)) == (409, "consent_changed", None)
    assert voter.post("voters/", consent=True, version=2, language="pt").json() == {"votes": 1}
    assert voter.get("pair/").status_code == 200
    first, second = consents_of(Voter.objects.get())
    assert (first["version"], second["version"], second["language"]) == (1, 2, "pt")
    assert first["at"] < second["at"]
    assert dict(town.consents.values_list("version", "text")) == {1: first_text, 2: "New terms."}


def test_a_retry_of_consent_after_a_lost_reply_makes_no_second_voter(town):
    replies = [Api(town).post("voters/", consent=True, retry_key="ab" * 16) for _ in range(2)]
    assert [reply.status_code for reply in replies] == [201, 200]
    assert (
        len({reply.cookies["citysafe_voter_town"].value for reply in replies}) == Voter.objects.count() == 1
    )


def test_background_answers_are_optional_and_make_groups(town):
    age = town.background_questions.create(text="Age", options=["Young", "Old", "Ancient"])
    for answer in ("Old", "Young", "Old", "", None):
        answers = {} if answer is None else {age.pk: answer}
        assert Api(town).post("voters/", consent=True, answers=answers).status_code == 201
    for answers in ({age.pk: "Teen"}, {"0": "Old"}):
        assert refusal(Api(town).post("voters/", consent=True, answers=answers))[1:] == (
            "invalid_answer",
            "answers",
        )
    first, second, third, _, _ = town.voters.order_by("pk").values_list("pk", flat=True)
    studies.exclude_voters(town.voters.filter(pk=third), "careless")
    assert voter_groups(town) == {"Age": {"Young": [second], "Old": [first], "Ancient": []}}
    exported = csv.DictReader(b"".join(stream_table(voters_table(town), "csv")).decode().splitlines())
    answers = [(row["consent_version"], row["answer: Age"]) for row in exported]
    assert answers == [("1", answer) for answer in ("Old", "Young", "Old", "", "")]


def test_skips_and_undone_votes_do_not_fill_the_quota_and_nothing_overfills_it(town):
    configure(town, quota=2)
    voter = Api.voter(town)
    skipped, undone, first, last, spare = (voter.pair() for _ in range(5))
    voter.vote(skipped, "skip")
    voter.vote(undone)
    voter.post("votes/undo/", token=undone["token"])
    voter.vote(first)
    assert [standing(voter)[name] for name in ("votes", "goal", "outcome")] == [1, 2, ""]
    assert voter.vote(last).json() == {"next": None}
    assert Voter.objects.get().outcome == "completed"  # even if the browser never calls again
    assert voter.vote(last).status_code == 200
    assert refusal(voter.vote(spare)) == (409, "finished", None)
    assert voter.get("pair/").status_code == 204
    assert voter.vote(voter.post("votes/undo/", token=last["token"]).json(), "right").status_code == 201
    assert Vote.objects.counted().count() == 2


def test_a_study_too_small_for_its_quota_still_completes(study):
    add_images(study, 3)
    configure(study, quota=10, attention_checks=2)
    voter = Api.voter(study)
    take_part(voter)
    assert (standing(voter)["votes"], standing(voter)["outcome"]) == (3, "completed")


def test_with_a_quota_each_question_is_one_run_and_voters_begin_at_different_ones(town):
    studies.add_question(town, "lively")
    town.questions.create(key="old", text="Old?", retired=True)
    configure(town, quota=3)
    orders = {tuple(pair["question_key"] for pair in take_part(Api.voter(town))) for _ in range(2)}
    assert orders == {("safer",) * 3 + ("lively",) * 3, ("lively",) * 3 + ("safer",) * 3}


def test_without_a_quota_questions_take_turns_of_ten_unless_the_link_names_one(town):
    studies.add_question(town, "lively")
    voter = Api.voter(town)
    keys = [pair["question_key"] for pair in take_part(voter, most=25)]
    assert [len(list(run)) for _, run in itertools.groupby(keys)] == [10, 10, 5]
    only = standing(voter, question="lively")["turn"]
    assert (only["pair"]["question_key"], only["votes"]) == ("lively", None)
    assert voter.pair()["question_key"] == "safer"


def test_default_settings_bring_no_checks_repeats_or_end(town):
    voter = Api.voter(town)
    shown = take_part(voter)
    assert (
        len(shown) == len({frozenset(photos(pair)) for pair in shown}) == Vote.objects.counted().count() == 66
    )
    assert not any("slot" in pair for pair in shown)
    assert standing(voter)["outcome"] == ""  # more photos may come


def test_planned_repeats_swap_sides_and_never_count_twice(town):
    configure(town, quota=15, repeats=3)
    shown = take_part(Api.voter(town))
    repeats = [at for at, pair in enumerate(shown) if "slot" in pair]
    assert (len(shown), len(repeats)) == (15, 3)
    assert all(photos(shown[at])[::-1] in map(photos, shown[: at - 3]) for at in repeats)
    assert Counter(Vote.objects.with_status().values_list("status", flat=True)) == {
        "counted": 12,
        "repeat": 3,
    }
    assert len({frozenset(sides) for sides in Vote.objects.counted().values_list("left", "right")}) == 12


def test_attention_checks_are_instructions_and_are_never_stored_as_votes(town):
    configure(town, quota=6, attention_checks=2)
    shown = take_part(Api.voter(town))
    checks = {at: pair["question"].split()[-1] for at, pair in enumerate(shown) if "slot" in pair}
    assert checks == {2: "“Equal”.", 5: "“Skip”."}
    assert list(Vote.objects.values_list("choice", flat=True)) == [Vote.Choice.LEFT] * 6
    assert list(Voter.objects.values_list("checks_answered", "checks_failed", "outcome")) == [
        (2, 0, "completed")
    ]


def test_the_first_answer_to_a_check_stands_and_none_can_be_dodged(town):
    configure(town, quota=2, attention_checks=1, attention_failures=None)
    voter = Api.voter(town)
    for _ in range(2):
        voter.vote(voter.pair())
    assert Voter.objects.get().outcome == ""
    check, same_check = voter.pair(), voter.pair()
    assert [voter.vote(check, "left").status_code, voter.vote(same_check, obedient(check)).status_code] == [
        201,
        200,
    ]
    assert refusal(voter.post("votes/undo/", token=check["token"]))[1] == "no_vote"
    assert list(Voter.objects.values_list("checks_failed", "outcome")) == [(1, "completed")]


@pytest.mark.parametrize(
    ("failures", "outcome", "votes"), [(2, "failed_attention", 4), (None, "completed", 6)]
)
def test_failed_checks_end_a_visit_only_where_the_study_says_so(town, failures, outcome, votes):
    configure(town, quota=6, attention_checks=2, attention_failures=failures)
    voter = Api.voter(town)
    spare = voter.pair()
    take_part(voter, lambda _: "left")
    assert (standing(voter)["outcome"], Vote.objects.count()) == (outcome, votes)
    assert refusal(voter.vote(spare))[1] == "finished"


def test_a_flagged_photo_never_comes_back_to_that_voter(study):
    add_images(study, 4)
    voter = Api.voter(study)
    pair = voter.pair()
    voter.post("flags/", token=pair["token"], side="left", reason="private_or_offensive")
    shown = take_part(voter)
    assert len(shown) == 3
    assert pair["left"]["url"] not in itertools.chain(*map(photos, shown))
    assert len(take_part(Api.voter(study))) == 6


def test_a_quota_and_checks_cost_a_vote_one_more_query(town, django_assert_num_queries):
    add_images(town, 200)
    configure(town, quota=30, repeats=3, attention_checks=2)
    voter = Api.voter(town)
    pair = voter.pair()
    with django_assert_num_queries(4):
        voter.vote(pair)


def test_sources_are_linked_only_once_their_photos_are_judged(study):
    add_images(study, 3)
    for image in study.images.all():
        image.author, image.source_url = "A & B", f"https://photos.test/{image.name}"
        image.save()
    voter = Api.voter(study)
    pair = voter.pair()
    assert pair["left"]["credit"] == "A & B"
    assert "photos.test" not in str(pair) + voter.client.get("/s/town/credits/").text
    voter.vote(pair)
    assert voter.client.get("/s/town/credits/").text.count('href="https://photos.test/') == 2
    study.images.update(source_url="HTTPS://photos.test/")
    assert voter.client.get("/s/town/credits/").text.count('href="HTTPS://photos.test/') == 2
    study.images.update(source_url="javascript:alert(1)")
    assert "javascript:" not in voter.client.get("/s/town/credits/").text
