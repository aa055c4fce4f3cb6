"""Who earns which code, and what the approval list says of them."""

import csv
import io

import pytest
from django.test import Client

from survey.models import Panel, Recruit, Voter
from survey.voting.consent import revise_consent
from tests.builders import add_images, staff_client
from tests.citysafe.console.pages import agree
from tests.citysafe.features.questionnaire.forms import Tab
from tests.citysafe.features.voting.calls import Api
from tests.citysafe.features.voting.people import configure, obedient, recruit, standing, take_part, use_panel

PAGE = "/console/studies/town/recruitment/"
DECLINED = "/s/town/declined/?PROLIFIC_PID=pid0001&SESSION_ID=s1"


@pytest.fixture
def editor(study):
    add_images(study, 4)
    use_panel(study)
    return staff_client(study)


def approvals(editor):
    rows = csv.DictReader(io.StringIO(editor.get(PAGE + "approvals.csv").getvalue().decode()))
    return [(row["participant_id"], row["outcome"]) for row in rows]


def code_after(api, choose=obedient):
    take_part(api, choose)
    return standing(api)["code"]


@pytest.mark.parametrize(
    ("checks", "limit", "code"), [(1, 2, "LAX42"), (2, 5, "LAX42"), (1, 1, "LAX42"), (1, None, "DONE42")]
)
def test_failing_every_check_reaches_any_limit(study, editor, checks, limit, code):
    configure(study, attention_checks=checks, attention_failures=limit)
    assert code_after(recruit(study), lambda _: "left") == code
    assert code_after(recruit(study, "pid0002")) == "DONE42"


def test_running_out_of_pairs_dodges_no_check(study, editor):
    configure(study, quota=50, attention_checks=2)
    assert code_after(recruit(study), lambda _: "left") == "LAX42"
    assert code_after(recruit(study, "pid0002")) == "DONE42"
    assert list(Voter.objects.values_list("checks_answered", flat=True)) == [2, 2]


@pytest.mark.parametrize(
    ("quota", "answers", "code"), [(3, 0, ""), (3, 2, ""), (50, 2, ""), (50, 3, "DONE42")]
)
def test_a_small_study_is_completed_by_answering_half_of_its_pairs(study, editor, quota, answers, code):
    configure(study, quota=quota)
    choices = iter(["left"] * answers)
    assert code_after(recruit(study), lambda _: next(choices, "skip")) == code
    assert approvals(editor) == [("pid0001", "completed" if code else "unfinished")]


def test_skipped_pairs_come_back_once_to_somebody_who_would_else_end_with_no_code(study, editor):
    assert len(take_part(recruit(study), lambda _: "skip")) == 12
    choices = iter(["skip"] * 6)
    assert code_after(recruit(study, "pid0002"), lambda _: next(choices, "left")) == "DONE42"


def test_flagging_every_photo_earns_nothing(study, editor):
    api = recruit(study)
    while turn := standing(api)["turn"]:
        api.post("flags/", token=turn["pair"]["token"], side="left", reason="hard_to_see")
    assert (standing(api)["outcome"], standing(api)["code"]) == ("", "")


def test_stopping_the_panel_asks_first_and_those_who_have_started_still_get_their_codes(study, editor):
    halfway = recruit(study)
    take_part(halfway, most=1)
    reading = Client().get("/s/town/?PROLIFIC_PID=pid0002").context["settings"]["panel"]
    asking = editor.post(PAGE, {"stop": ""})
    assert ("Still in the survey: 1" in asking.text, "PROLIFIC_PID=" in editor.get(PAGE).text) == (True, True)
    assert "DONE42" in agree(asking, follow=True).text
    assert "need a quota" in Tab(editor, "/console/studies/town/survey/").send({"length-quota": ""}).text
    assert code_after(recruit(study, expect=200)) == standing(halfway)["code"] == "DONE42"
    late = Api(study)
    late.post("voters/", consent=True, panel=reading)
    assert code_after(late) == "DONE42"

    assert "takes no more people" in Client().get("/s/town/?PROLIFIC_PID=pid0003").text
    assert (code_after(recruit(study, "pid0003")), Recruit.objects.count()) == ("", 2)
    assert "in use again" in Tab(editor, PAGE).send().text
    assert code_after(recruit(study, "pid0004")) == "DONE42"


def test_a_stopped_panel_keeps_nobody_out_and_a_stale_form_does_not_restart_it(study, editor):
    Panel.objects.update(required=True)
    stale = Tab(editor, PAGE)
    asking = editor.post(PAGE, {"stop": ""})
    assert "anybody with the open link can vote" in asking.text
    agree(asking)
    assert "stopped using the panel" in stale.send({"screened_out_code": "NEW"}).text
    assert Api.voter(study).pair()


def test_participants_keep_the_codes_that_they_started_with_unless_it_is_a_correction(study, editor):
    first = recruit(study)
    said = Tab(editor, PAGE).send({"completed_code": "WAVE2", "completion_url": "", "no_consent_code": ""})
    second = recruit(study, "pid0002")
    Tab(editor, PAGE).send({"completed_code": "WAVE3"})
    assert [code_after(api) for api in (first, second, recruit(study, "pid0003"))] == [
        "DONE42",
        "WAVE2",
        "WAVE3",
    ]
    assert standing(first)["completion_url"].endswith("cc=DONE42")
    assert "keep the codes" in said.text
    Tab(editor, PAGE).send({"for_everybody": "on"})
    assert standing(first)["code"] == "WAVE3"


def test_a_decliner_is_listed_once_until_they_consent_or_erase_their_id(study, editor):
    for _ in range(2):
        assert "see your panel id" in Client().get(DECLINED).text
    assert approvals(editor) == [("pid0001", "no_consent")]
    assert "<dt>No consent</dt><dd>1</dd>" in editor.get(PAGE).text
    my_data = DECLINED.replace("declined", "my-data")
    assert 'name="decliner"' in Client().get(my_data).text
    assert "is erased" in Client().post(my_data, {"decliner": ""}, follow=True).text
    assert approvals(editor) == []
    Client().get(DECLINED)
    assert "is erased" in editor.post(PAGE, {"decliner": " pid0001"}, follow=True).text
    assert approvals(editor) == []
    Client().get(DECLINED)
    recruit(study)
    Client().get(DECLINED)
    assert (approvals(editor), study.decliners.count()) == ([("pid0001", "unfinished")], 0)


def test_declining_a_new_consent_text_is_listed_but_takes_back_no_outcome(study, editor):
    recruit(study)
    take_part(recruit(study, "pid0002"))
    revise_consent(study, "New terms.")
    for person in ("pid0001", "pid0002"):
        Client().get(DECLINED.replace("pid0001", person))
    assert approvals(editor) == [("pid0001", "no_consent"), ("pid0002", "completed")]
    recruit(study, expect=200)
    assert approvals(editor)[0] == ("pid0001", "unfinished")
