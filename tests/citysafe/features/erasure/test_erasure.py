import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.core.files.storage import default_storage
from django.db import connection
from django.db.models import F
from django.test import Client
from django.utils import timezone

from citysafe.features.erasure.jobs import finish_erasures
from citysafe.features.predictor import versions
from citysafe.features.releases.jobs import available_releases
from citysafe.features.scores.runs import score_question
from citysafe.features.voters.jobs import assess
from citysafe.models import Model, ScoreRun
from citysafe.runtime.scheduler import sweep
from models_ml.contract import no_progress
from scoring.problem import Options
from survey import studies
from survey.models import Answer, Erasure, Flag, Quality, Vote, Voter
from survey.voting.erasure import erase
from survey.voting.tokens import read_pair
from tests.builders import add_images, add_votes, settle, staff_client
from tests.citysafe.features.voting.calls import Api, refusal
from tests.citysafe.features.voting.people import configure, recruit, take_part, use_panel

MY_DATA = "/s/town/my-data/"


@pytest.fixture
def town(study):
    configure(study, model_name="rcnn-tiny", method="wins")
    add_images(study, 6)
    return study


def refit_revision(study):
    return study.question().refit_revision


def score(study):
    return score_question(study.question(), study.method, Options(), publish=True)


def let_pass(**time):
    Erasure.objects.update(**{name: F(name) - timedelta(**time) for name in ("begun_at", "finished_at")})


def test_a_participant_downloads_and_erases_their_own_data_alone(town):
    age = town.background_questions.create(text="Age", options=["Young", "Old"])
    take_part(Api.voter(town), most=3)
    api = Api(town)
    api.post("voters/", consent=True, language="pt", answers={age.pk: "Old"})
    take_part(api, lambda _: "right", most=2)
    api.post("flags/", token=api.pair()["token"], side="left", reason="hard_to_see")
    data = api.client.get(MY_DATA + "download/").json()
    assert ([vote["choice"] for vote in data["votes"]], data["answers"]) == (["right"] * 2, {"Age": "Old"})
    assert data["consents"][0]["text"].startswith("Guardamos")
    assert data["flags"][0]["reason"] == "hard_to_see"

    assert api.client.post(MY_DATA).status_code == 403  # as from another site's form
    token = api.client.get(MY_DATA).context["csrf_token"]
    assert "foram apagados" in api.client.post(MY_DATA, {"csrfmiddlewaretoken": token}, follow=True).text
    assert [rows.objects.count() for rows in (Voter, Vote, Answer, Flag)] == [1, 3, 0, 0]
    assert api.client.cookies["citysafe_voter_town"].value == ""
    assert refit_revision(town) == 1


def test_no_page_sets_a_cookie_before_consent(town):
    for page in ("", "my-data/", "my-data/download/", "my-data/erased/", "credits/", "declined/"):
        response = Client().get(f"/s/town/{page}?lang=es")
        assert (response.status_code in (200, 302), response.cookies) == (True, {})


def test_erasing_only_skips_withdraws_releases_but_forces_no_refit(town):
    Api.voter(town)
    take_part(Api.voter(town), lambda _: "skip", most=2)
    release = town.releases.create(complete=True, created_at=timezone.now())
    idle, skipper = town.voters.order_by("pk")
    erase(idle)
    assert available_releases(town) == [release]
    erase(skipper)
    finish_erasures()
    assert (available_releases(town), refit_revision(town), Voter.objects.count()) == ([], 0, 0)
    erase(add_votes(town, 5)[0].voter)
    assert refit_revision(town) == 1  # with no rest first


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("call", ["votes/", "flags/"])
def test_a_request_that_an_erasure_overtakes_is_refused(town, call, monkeypatch):
    api = Api.voter(town)
    token = api.pair()["token"]
    monkeypatch.setattr(
        "citysafe.features.voting.api.read_pair",
        lambda *given: erase(Voter.objects.get()) or read_pair(*given),
    )
    response = api.post(call, token=token, choice="left", side="left", reason="hard_to_see")
    assert refusal(response) == (403, "no_voter", None)


@pytest.mark.django_db(transaction=True)
def test_an_erasure_does_not_deadlock_with_the_clock_or_an_exclusion(town):
    def at_once(duty):
        start.wait()
        try:
            duty()
        finally:
            connection.close()

    start, leaver = threading.Barrier(3), add_votes(town, 60, voters=1)[0].voter
    duties = (
        lambda: erase(leaver),
        studies.notice_votes,
        lambda: studies.exclude_voters(town.voters.all(), "x"),
    )
    with ThreadPoolExecutor(3) as threads:
        list(threads.map(at_once, duties))
    assert not Vote.objects.exists()


def test_figures_go_with_the_last_vote_behind_them(town):
    add_votes(town, 4, voters=2)
    assess(study_id=town.pk, progress=no_progress)
    Vote.objects.filter(voter__name="voter0").update(void=Vote.UNDONE)
    assess(study_id=town.pk, progress=no_progress)
    assert list(Quality.objects.values_list("voter__name", flat=True)) == ["voter1"]


@pytest.mark.django_db(transaction=True)
def test_an_erased_panel_id_leaves_the_files_of_the_database(town):
    if connection.vendor != "sqlite":
        pytest.skip("PostgreSQL reuses the space in its own time")
    use_panel(town)
    recruit(town, "erase0me0please")
    erase(Voter.objects.get())
    sweep()
    # In another process, since closing a file here would drop SQLite's locks on it.
    stored = [connection.settings_dict["NAME"] + ending for ending in ("", "-wal")]
    assert subprocess.run(["grep", "-q", "erase0me0please", *stored]).returncode == 1


def test_erasures_in_a_row_share_a_refit_after_a_rest(town):
    add_votes(town, 40, voters=5)
    score(town)
    for voter in town.voters.all()[:4]:
        erase(voter)
        score(town)
        finish_erasures()
    assert (refit_revision(town), score(town).votes) == (1, 8)
    let_pass(minutes=16)
    finish_erasures()
    last = score(town)
    finish_erasures()
    assert (refit_revision(town), list(ScoreRun.objects.all())) == (2, [last])
    assert not Erasure.objects.filter(finished_at=None).exists()


def test_a_clock_set_back_neither_delays_an_erasure_nor_spares_a_run_that_saw_the_votes(town):
    add_votes(town, 40, voters=5)
    erase(town.voters.first())
    score(town)
    finish_erasures()
    let_pass(hours=-2)
    Vote.objects.update(voted_at=F("voted_at") + timedelta(hours=2))
    erase(town.voters.first())
    refit = score(town)
    finish_erasures()
    assert (refit_revision(town), list(ScoreRun.objects.all())) == (2, [refit])


def test_pinned_runs_go_once_replaced_but_not_those_from_before_the_first_vote(
    town, django_capture_on_commit_callbacks
):
    add_votes(town, 20)
    innocent = score(town)
    take_part(Api.voter(town), most=2)
    tainted = score(town)
    ScoreRun.objects.update(pinned=True)
    leaver = town.voters.latest("pk")
    studies.exclude_voters(town.voters.filter(pk=leaver.pk), "their votes counted once, all the same")
    erase(leaver)
    finish_erasures()
    assert ScoreRun.objects.get(published=True) == tainted
    refit = score(town)
    with django_capture_on_commit_callbacks(execute=True):
        finish_erasures()
    assert list(ScoreRun.objects.order_by("pk")) == [innocent, refit]
    assert not default_storage.exists(tainted.file)


@pytest.mark.parametrize("why", ["no votes remain", "no worker refits"])
def test_results_that_cannot_be_replaced_are_taken_down(town, why):
    add_votes(town, 20, voters=1 if why == "no votes remain" else 2)
    score(town)
    town.question().models.create(name="rcnn", refit_revision=0, complete=True, live=True, pinned=True)
    erase(town.voters.first())
    if why == "no worker refits":
        finish_erasures()
        assert Model.objects.exists()
        let_pass(hours=25)
    finish_erasures()
    assert (ScoreRun.objects.count(), Model.objects.count(), town.question().scores_file) == (0, 0, "")


def test_a_pinned_model_is_replaced_and_then_taken_down_when_too_few_votes_remain(town):
    add_images(town, 50)
    add_votes(town, 330, voters=6)
    settle()
    first = versions.live_model(town.question())
    versions.pin(first)

    def withdraw(*names):
        for name in names:
            page = f"/console/studies/town/voters/{town.voters.get(name=name).pk}/"
            assert editor.post(page).status_code == 302
            let_pass(hours=7)
        finish_erasures()
        settle()
        finish_erasures()

    editor = staff_client(town)
    withdraw("voter0")
    assert list(Model.objects.values_list("live", "votes")) == [(True, 275)]
    withdraw("voter1", "voter2", "voter3", "voter4")
    assert not Model.objects.exists()
    assert list(ScoreRun.objects.values_list("published", "votes")) == [(True, 55)]
