import csv
import io
import logging

import pytest
from django.test import Client

from citysafe.features.exports.tables import export_table
from survey import studies
from survey.models import Recruit, Vote, Voter
from survey.tables.writing import stream_table
from tests.builders import add_images, staff_client
from tests.citysafe.features.voting.calls import Api, refusal
from tests.citysafe.features.voting.people import (
    CODES,
    add_screener,
    configure,
    recruit,
    standing,
    take_part,
    use_panel,
)

LINK = "/s/town/?PROLIFIC_PID=pid0001"
MY_DATA = "/s/town/my-data/"


@pytest.fixture
def panel(study):
    add_images(study, 10)
    return use_panel(study)


def codes_in(*texts):
    return [code for code in CODES.values() if code in str(texts)]


def test_the_code_leaves_the_server_only_once_earned(study, panel):
    seen = [Client().get(LINK).text]
    api = recruit(study)
    seen += [take_part(api, most=2), standing(api)]
    seen += [api.client.get(path).text for path in (LINK, MY_DATA, MY_DATA + "download/")]
    seen.append(staff_client(study, "viewer").get("/console/studies/town/survey/preview/").text)
    assert not codes_in(seen)
    take_part(api)
    assert codes_in(standing(api)) == ["DONE42"]
    assert standing(api)["completion_url"] == "https://app.prolific.com/submissions/complete?cc=DONE42"


def test_somebody_who_is_not_from_the_panel_gets_no_code(study, panel):
    api = Api.voter(study)
    take_part(api)
    assert (standing(api)["outcome"], codes_in(standing(api))) == ("completed", [])


def test_an_earned_code_can_be_collected_after_the_study_closes(study, panel):
    take_part(recruit(study))
    configure(study, state="closed", quota=50)
    assert 'id="start"' in Client().get(LINK).text
    assert standing(recruit(study, expect=200))["code"] == "DONE42"


def test_a_participant_who_returns_without_the_cookie_resumes(study, panel):
    take_part(recruit(study), most=2)
    assert not Client().get(LINK).cookies
    again = recruit(study, expect=200)
    assert len(take_part(again)) == 1
    assert (Voter.objects.count(), Vote.objects.count(), standing(again)["code"]) == (1, 3, "DONE42")


def test_two_participants_at_one_computer_are_two_voters(study, panel):
    api = recruit(study)
    assert api.post("voters/", consent=True, panel={"PROLIFIC_PID": "pid0002"}).status_code == 201
    assert api.post("voters/", consent=True, panel={"PROLIFIC_PID": "pid0002"}).status_code == 200
    assert list(Recruit.objects.order_by("pk").values_list("participant_id", "voter__resumptions")) == [
        ("pid0001", 0),
        ("pid0002", 0),
    ]


def test_screened_out_stays_screened_out(study, panel):
    question = add_screener(study).pk
    assert refusal(Api(study).post("voters/", consent=True))[1] == "invalid_answer"
    first = recruit(study, answers={question: "No"})
    assert first.post("voters/", consent=True, answers={question: "Yes"}).status_code == 200
    without_cookie = recruit(study, answers={question: "Yes"}, expect=200)
    for api in (first, without_cookie):
        assert (standing(api)["turn"], codes_in(standing(api))) == (None, ["OUT42"])
        assert api.get("pair/").status_code == 204
    eraser = Client()
    eraser.cookies = first.client.cookies
    eraser.post(MY_DATA)
    assert not Recruit.objects.exists()
    assert standing(recruit(study, answers={question: "Yes"}))["code"] == "OUT42"
    assert standing(recruit(study, "pid0002", answers={question: "Yes"}))["turn"]


def test_failed_checks_and_declined_consent_have_their_own_codes(study, panel):
    configure(study, attention_checks=2)
    declined = Client().get("/s/town/declined/?PROLIFIC_PID=pid0001")
    assert (codes_in(declined.text), declined.cookies, Voter.objects.count()) == (["NOPE42"], {}, 0)
    api = recruit(study)
    take_part(api, lambda _: "left")
    assert codes_in(standing(api)) == ["LAX42"]


def test_another_panel_has_its_own_parameters_and_address(study):
    add_images(study, 4)
    url = "https://panel.test/end?rid={participant}&c={code}"
    use_panel(study, participant_parameter="rid", completion_url=url, required=True)
    api = Api(study)
    assert refusal(api.post("voters/", consent=True, panel={"PROLIFIC_PID": "x"})) == (
        400,
        "no_panel_id",
        "panel",
    )
    assert "link is not complete" in api.client.get("/s/town/").text
    api.post("voters/", consent=True, panel={"rid": "a=b/c"})
    take_part(api)
    assert standing(api)["completion_url"] == "https://panel.test/end?rid=a%3Db%2Fc&c=DONE42"


@pytest.mark.parametrize("given", ["{{%PROLIFIC_PID%}}", "a,b", "x" * 129])
def test_a_link_that_the_panel_has_not_filled_in_makes_no_voter(study, panel, given):
    assert Client().get("/s/town/", {"PROLIFIC_PID": given}).status_code == 400
    recruit(study, given, expect=400)
    assert not Voter.objects.exists()


@pytest.mark.parametrize("owner_comes_first", [True, False])
def test_knowing_a_panel_id_neither_shows_nor_erases_its_owners_data(study, panel, owner_comes_first):
    age = study.background_questions.create(text="Age", options=["Young", "Old"]).pk
    if owner_comes_first:
        owner, other = recruit(study, answers={age: "Old"}), recruit(study, expect=200)
    else:
        other, owner = recruit(study), recruit(study, answers={age: "Old"}, expect=200)
    take_part(owner, most=2)
    take_part(other, lambda _: "equal", most=1)
    assert Client().get(MY_DATA + "download/?PROLIFIC_PID=pid0001").status_code == 302
    Client().post(MY_DATA + "?PROLIFIC_PID=pid0001")
    theirs = other.client.get(MY_DATA + "download/")
    assert [vote["choice"] for vote in theirs.json()["votes"]] == ["equal"]
    assert "Old" not in theirs.text

    def erase(api):
        browser = Client()
        browser.cookies = api.client.cookies
        return browser.post(MY_DATA, follow=True).text

    assert "in this browser is erased" in erase(other)
    assert list(Vote.objects.values_list("choice", flat=True)) == [Vote.Choice.LEFT] * 2
    assert Voter.objects.get().answers.count() == owner_comes_first
    assert "Your data is erased" in erase(owner)
    assert not any([Voter.objects.exists(), Recruit.objects.exists(), Vote.objects.exists()])


def test_panel_ids_stay_out_of_logs_referrers_and_ordinary_exports(study, panel, caplog):
    caplog.set_level(logging.DEBUG)
    assert Client().get(LINK)["Referrer-Policy"] == "strict-origin"
    Client().get(LINK + "&question=none")
    take_part(recruit(study))
    exports = [b"".join(stream_table(export_table(study, kind), "csv")) for kind in ("votes", "voters")]
    assert all(export.count(b"\n") > 1 for export in exports)
    assert "pid0001" not in f"{exports}{caplog.text}"


def test_the_approval_list_pays_excluded_voters_and_is_for_editors(study, panel, monkeypatch):
    for participant, most in (("pid0001", 3), ("pid0002", 1), ("=pid3", 3)):
        take_part(recruit(study, participant), most=most)
    studies.exclude_voters(study.voters.all(), "disagrees")
    editor, page = staff_client(study), "/console/studies/town/recruitment/"
    rows = csv.DictReader(io.StringIO(editor.get(page + "approvals.csv").getvalue().decode()))
    assert [(row["participant_id"], row["outcome"], row["votes"]) for row in rows] == [
        ("pid0001", "completed", "3"),
        ("pid0002", "unfinished", "1"),
        ("'=pid3", "completed", "3"),
    ]
    assert 'value="pid0001,=pid3"' in editor.get(page).text
    monkeypatch.setattr("citysafe.features.recruitment.pages.MOST_IDS_TO_PASTE", 1)
    assert [words in editor.get(page).text for words in ("pid0001", "Too many have completed")] == [
        False,
        True,
    ]
    viewer = staff_client(study, "viewer")
    assert [viewer.get(path).status_code for path in (page, page + "approvals.csv")] == [403, 403]
