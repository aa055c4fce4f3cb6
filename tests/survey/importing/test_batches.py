import os
import signal
import subprocess
import sys
import threading
from datetime import timedelta

import pytest
from django.conf import settings
from django.db import connection
from django.utils import timezone

from scoring.base.errors import InputError
from survey.importing import batches, rows
from survey.importing.batches import open_import, sweep_abandoned
from survey.importing.votes import import_votes
from survey.models import Import, Vote
from tests.builders import add_images
from tests.survey.importing.inputs import everything, rows_of, write

VOTES = "left_id,right_id,winner,voter,question\n" + "".join(f"a,b{n},left,v{n},lively\n" for n in range(9))
KILLED_MIDWAY = """
import django, os, signal, sys
from django.conf import settings
settings.DATABASES["default"]["NAME"] = sys.argv[1]
django.setup()
from survey.importing import rows, votes
from survey.models import Study
rows.BATCH_ROWS = 4
def progress(step, share):
    if step == "Storing votes" and share:
        os.kill(os.getpid(), signal.SIGKILL)
votes.import_votes(Study.objects.get(), sys.argv[2], create_missing=True, progress=progress)
"""


@pytest.fixture
def votes_file(tmp_path, monkeypatch):
    monkeypatch.setattr(rows, "BATCH_ROWS", 4)
    return write(tmp_path, "v.csv", VOTES)


def midway(action):
    return lambda step, share: action() if step == "Storing votes" and 0 < share < 0.5 else None


def age_imports():
    Import.objects.update(heartbeat_at=timezone.now() - timedelta(minutes=5))


def test_nothing_is_seen_before_the_flip(study, votes_file):
    seen = []

    def look():
        visible = (
            Vote.objects.counted().count(),
            study.images.active().count(),
            study.voters.visible().count(),
        )
        seen.append((Vote.objects.count(), *visible, rows_of(study, "votes"), study.question().revision))

    import_votes(study, votes_file, create_missing=True, progress=midway(look))
    assert seen[0] == (4, 0, 0, 0, [], 0)
    assert Vote.objects.counted().count() == 9


def test_an_interrupted_import_leaves_nothing(study, votes_file):
    def interrupt():
        raise KeyboardInterrupt

    before = everything()
    with pytest.raises(KeyboardInterrupt):
        import_votes(study, votes_file, create_missing=True, progress=midway(interrupt))
    assert everything() == before


def test_a_swept_import_never_publishes(study, votes_file):
    def stall():
        assert sweep_abandoned() == 0
        age_imports()
        assert sweep_abandoned() == 1

    before = everything()
    with pytest.raises(InputError, match="abandoned"):
        import_votes(study, votes_file, create_missing=True, progress=midway(stall))
    assert everything() == before


def test_a_published_import_is_never_swept(study, votes_file):
    import_votes(study, votes_file, create_missing=True)
    age_imports()
    assert (sweep_abandoned(), Vote.objects.count()) == (0, 9)


@pytest.mark.django_db(transaction=True)
def test_a_retry_after_kill_9_imports_each_vote_once(study, votes_file):
    command = [sys.executable, "-c", KILLED_MIDWAY, connection.settings_dict["NAME"], votes_file]
    environment = os.environ | {"DJANGO_SETTINGS_MODULE": "citysafe.settings"}
    environment["CITYSAFE_DATA_DIR"] = str(settings.DATA_DIR)
    assert subprocess.run(command, env=environment, timeout=60).returncode == -signal.SIGKILL
    assert (Vote.objects.count(), Vote.objects.counted().count()) == (4, 0)
    age_imports()
    assert import_votes(study, votes_file, create_missing=True).added == 9
    assert Vote.objects.count() == Vote.objects.counted().count() == 9


def in_thread(function):
    def run():
        try:
            function()
        finally:
            connection.close()

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    return thread


@pytest.mark.django_db(transaction=True)
def test_a_second_import_waits_for_the_first(study, votes_file):
    waiting = threading.Event()

    def progress(step, share):
        if step.startswith("Waiting"):
            waiting.set()

    with open_import(study, "first"):
        second = in_thread(lambda: import_votes(study, votes_file, create_missing=True, progress=progress))
        assert waiting.wait(20)
        assert not Vote.objects.exists()
    second.join(20)
    assert Vote.objects.counted().count() == 9


@pytest.mark.django_db(transaction=True)
def test_a_voter_gets_in_between_batches(study, votes_file):
    left, right = add_images(study, 2, photos=False)
    cast = []

    def vote():
        Vote.objects.create(question=study.question(), name="live", left=left, right=right, choice=1)

    def wait_for_voter():
        in_thread(vote).join(10)
        cast.append(Vote.objects.counted().count())

    import_votes(study, votes_file, create_missing=True, progress=midway(wait_for_voter))
    assert cast == [1]


def test_a_killed_import_holds_nobody_up_after_the_clock_is_set_back(study, votes_file, monkeypatch):
    monkeypatch.setattr(batches, "STALE_AFTER", timedelta(seconds=0.05))
    monkeypatch.setattr(batches, "POLL_SECONDS", 0.02)
    Import.objects.create(study=study, source="killed", heartbeat_at=timezone.now() + timedelta(hours=2))
    waits = []

    def progress(step, share):
        waits.extend([step] * step.startswith("Waiting"))
        assert len(waits) < 20

    assert import_votes(study, votes_file, create_missing=True, progress=progress).added == 9
    assert waits, "a heartbeat ahead of the clock may be a live import's"
    assert list(Import.objects.values_list("source", flat=True)) == ["v.csv"]
