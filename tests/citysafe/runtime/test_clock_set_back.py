"""Background work goes on when the machine's clock is set back."""

from datetime import timedelta

import pytest
from django.utils import timezone

from citysafe.features.analysis.stored import current_analysis, read_report, store_report
from citysafe.features.monitoring.gauges import clock_gauge
from citysafe.features.scores.runs import find_run
from citysafe.features.voters.jobs import refresh_if_stale
from citysafe.models import Job, LastTick
from citysafe.runtime.local import run_ready_jobs
from citysafe.runtime.queue import ready_jobs
from citysafe.runtime.scheduler import tick
from citysafe.web.document import Report
from tests.builders import add_images, add_votes, settle


@pytest.fixture
def set_back(monkeypatch):
    now = timezone.now
    return lambda: monkeypatch.setattr(timezone, "now", lambda: now() - timedelta(hours=2))


@pytest.fixture
def voted(study):
    add_images(study, 10, photos=False)
    add_votes(study, 100)
    return study


def test_scores_follow_new_votes(voted, set_back):
    settle()
    set_back()
    add_votes(voted, 50, seed=1)
    voted.mark_changed()
    tick()
    run_ready_jobs("scores")
    assert find_run(voted.question()).votes == 150


def test_a_job_that_was_queued_is_ready(voted, set_back):
    tick()
    queued = set(ready_jobs())
    set_back()
    assert set(ready_jobs()) == queued != set()


def test_a_job_whose_worker_died_is_queued_again(voted, set_back):
    tick()
    Job.objects.update(state=Job.State.RUNNING, attempts=1, heartbeat_at=timezone.now())
    set_back()
    tick()
    assert set(Job.objects.values_list("state", flat=True)) == {Job.State.QUEUED}


def test_failed_work_is_tried_again(voted, set_back):
    tick()
    Job.objects.update(state=Job.State.FAILED, finished_at=timezone.now())
    set_back()
    settle()
    assert find_run(voted.question()).votes == 100


def test_the_voters_figures_are_refreshed(voted, set_back):
    refresh_if_stale(voted)
    settle()
    set_back()
    voted.mark_changed()
    assert refresh_if_stale(voted).state == Job.State.QUEUED


def test_a_new_report_replaces_the_old(study, set_back):
    question = study.question()
    store_report(question, Report("Old", "", []), 0, timezone.now())
    set_back()
    store_report(question, Report("New", "", []), 0, timezone.now())
    assert read_report(current_analysis(question)).title == "New"


def test_a_clock_that_has_stopped_does_not_look_alive(db, set_back):
    LastTick.note()
    set_back()
    assert clock_gauge().samples[0].value > 3600
