import threading
from datetime import timedelta

import pytest
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.test import Client
from django.utils import timezone

from citysafe.features.monitoring import readiness
from citysafe.features.scores.runs import score_question
from citysafe.models import KeyCheck, Token
from citysafe.runtime.scheduler import Scheduler
from scoring.problem import Options
from survey.models import Photo
from survey.storage import files
from survey.studies import create_study, notice_votes
from tests.builders import add_images, add_votes, staff_client
from tests.citysafe.features.monitoring.scraping import samples
from tests.citysafe.features.voting.calls import Api

OPERATOR = {"Authorization": "Bearer operator-token"}


@pytest.fixture(autouse=True)
def _operator(settings, monkeypatch):
    settings.METRICS_TOKEN = "operator-token"
    monkeypatch.setattr(readiness, "FRESH_SECONDS", 1e-9)


def scrape(client=None, headers=OPERATOR):
    response = (client or Client()).get("/metrics", headers=headers)
    assert response.status_code == 200
    return samples(response.text)


def faults(status=None):
    response = Client().get("/readyz")
    found = {check: words for check, words in response.json()["checks"].items() if words != "ok"}
    assert response.status_code == (status or (503 if found else 200))
    return found


def scored(study, votes=20):
    add_images(study, 4)
    add_votes(study, votes)
    return score_question(study.question(), "wins", Options(), publish=True)


def test_each_thing_that_a_vote_needs_is_checked(study, monkeypatch):
    assert faults() == {}
    add_images(study, 2)
    first, second = (files.photo_name(photo.key) for photo in Photo.objects.all())
    files.delete(first)
    assert faults() == {}
    files.delete(second)
    KeyCheck.objects.create(digest="of another key")
    MigrationRecorder.Migration.objects.create(app="survey", name="9999_later")
    assert set(faults()) == {"storage", "key", "migrations"}
    assert scrape()["citysafe_ready", "storage"] == 0
    if connection.vendor == "sqlite":
        monkeypatch.setattr(readiness, "LEAST_FREE_BYTES", 2**62)
        assert faults()["database"] == "is on a full disk"


def test_a_storage_that_hangs_is_asked_once_and_not_waited_for(study, monkeypatch):
    answers, asked = threading.Event(), []
    monkeypatch.setattr(readiness, "STORAGE_SECONDS", 0.05)
    monkeypatch.setattr(
        readiness.default_storage, "exists", lambda name: asked.append(name) or answers.wait()
    )
    assert faults(200) == faults(200) == {"storage": "does not answer"}
    answers.set()
    readiness._storage_probe.search([]).result()
    assert len(asked) <= 2


def test_probes_may_call_a_server_by_its_own_address_over_http(db, settings):
    settings.SECURE_SSL_REDIRECT = True
    for path in ("/healthz", "/readyz", "/metrics"):
        assert Client().get(path, headers={"Host": "10.0.0.7:8000", **OPERATOR}).status_code == 200


def test_nobody_sees_the_figures_of_a_study_that_is_not_theirs(study, admin_client, settings):
    other = create_study("secret")
    for each in (study, other):
        scored(each)
        voter = Api.voter(each)
        assert voter.vote(voter.pair()).status_code == 201
    token = {"Authorization": f"Bearer {Token.issue(study, 'scraper')}"}
    for whole in (scrape(), scrape(admin_client, {})):
        assert whole["citysafe_scored_votes", "safer", "secret"] == 20
        assert whole["citysafe_request_duration_seconds_count", "api:votes", "201"] >= 2
    for own in (scrape(headers=token), scrape(staff_client(study, "viewer"), {})):
        assert own["citysafe_scored_votes", "safer", "town"] == 20
        assert own["citysafe_votes_total", "town"] >= 1
        assert all("town" in key for key in own)
    Token.objects.update(revoked=True)
    settings.METRICS_TOKEN = ""
    for headers in ({}, token, OPERATOR, {"Authorization": "Bearer "}, {"Authorization": "Bearer é"}):
        assert Client().get("/metrics", headers=headers).status_code == 401


def test_jobs_the_clock_and_stale_scores_show(study):
    run, ago = scored(study), timezone.now() - timedelta(minutes=10)
    study.question().runs.update(created_at=ago)
    for key, state in enumerate(("queued", "queued", "running", "failed", "done")):
        study.jobs.create(key=key, queue="gpu", state=state, not_before=ago, finished_at=ago)
    study.jobs.create(queue="gpu", state="failed", finished_at=ago - timedelta(hours=1))
    figures, stale = scrape(), ("citysafe_scores_stale_seconds", "safer", "town")
    counts = [figures[f"citysafe_jobs_{state}", "gpu", "town"] for state in ("queued", "running", "failed")]
    assert (counts, figures["citysafe_jobs_queued", "cpu", "town"]) == ([2, 1, 1], 0)
    assert 600 <= figures["citysafe_jobs_wait_seconds", "gpu", "town"] < 900
    assert (figures[stale], figures["citysafe_clock_age_seconds",]) == (0, float("inf"))
    add_votes(study, 1, seed=run.pk + 1)
    assert scrape()[stale] >= 600
    notice_votes()
    assert scrape()[stale] >= 600
    Scheduler().step()
    assert scrape()["citysafe_clock_age_seconds",] < 300


@pytest.mark.skipif(connection.vendor != "sqlite", reason="it counts SQLite's steps")
def test_a_scrape_does_no_more_work_for_more_votes(study):
    def steps():
        taken = []
        connection.connection.set_progress_handler(lambda: taken.append(1), 10)
        scrape()
        connection.connection.set_progress_handler(None, 0)
        return len(taken)

    scored(study)
    few = steps()
    add_votes(study, 2000, seed=1)
    notice_votes()
    assert steps() < few + 20
