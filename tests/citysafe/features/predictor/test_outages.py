"""A missing file is an outage, and changes nothing. A dead predictor is not a busy one."""

import io
import socket
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from citysafe.features.predictor import client, inference, versions
from citysafe.features.storage.jobs import delete_leftovers
from citysafe.models import Embeddings, Job, Model, ScoreRun
from citysafe.runtime.local import run_ready_jobs
from scoring.base.caching import clear_caches
from survey.storage import files
from tests.builders import add_images, add_votes, jpeg, settle, staff_client
from tests.citysafe.console.pages import url
from tests.citysafe.features.predictor.serving import inference_thread
from tests.citysafe.features.voting.calls import Api


@pytest.fixture
def trained(study):
    study.model_name = "rcnn-tiny"
    study.save()
    add_images(study, 40)
    add_votes(study, 250)
    settle()
    return study


@contextmanager
def away(name=""):
    """Takes a stored file, or by default the whole storage, away for a while."""
    path = Path(default_storage.path(name))
    moved = path.rename(path.with_name(f"{path.name}.away"))
    clear_caches()
    inference._predictor.cache_clear()
    try:
        yield
    finally:
        moved.rename(path)


def predict(study, size=(96, 64)):
    return Api.with_token(study).upload("predict/", image=SimpleUploadedFile("a.jpg", jpeg(900, size)))


def wait_half_a_minute():
    Job.objects.filter(state="queued").update(not_before=timezone.now())
    run_ready_jobs("cpu")


def test_an_unmounted_volume_is_an_outage_that_changes_nothing(trained, settings, cli, tmp_path):
    editor, question = staff_client(trained), trained.question()
    versions.pin(versions.live_model(question))
    for page in ("release", "analysis"):
        editor.post(url(trained, page))
    settle()
    (tmp_path / "a.jpg").write_bytes(jpeg(1))

    def rows():
        return [
            list(rows.values())
            for rows in (Model.objects, ScoreRun.objects, Embeddings.objects, trained.questions)
        ]

    before, release = rows(), url(trained, "download-release", trained.releases.get().pk)
    with inference_thread(settings):
        with away():
            replies = [predict(trained), Api.with_token(trained).get("scores/")]
            replies += map(editor.get, (release, url(trained, "download-analysis"), "/s/town/map/offer/"))
            assert [(each.status_code, "missing" in each.text) for each in replies] == [(503, True)] * 5
            for page in (editor.get(url(trained, name)) for name in ("analysis", "map")):
                assert (page.status_code, "is missing" in page.text) == (200, True)
            for command in (("predict", "town", tmp_path), ("score", "town")):
                assert "is missing" in cli(*command).stderr
            wait_half_a_minute()
        assert rows() == before
        assert predict(trained).status_code == editor.get(release).status_code == 200


def test_a_computed_file_is_made_again_only_if_it_stays_missing(trained):
    api, model = Api.with_token(trained), versions.live_model(trained.question())
    with away(model.predictions_file):
        assert api.get("scores/").status_code == 503
    wait_half_a_minute()
    assert Model.objects.get().predictions_file == model.predictions_file

    default_storage.delete(model.predictions_file)
    assert api.get("scores/").status_code == 503
    wait_half_a_minute()
    settle()
    assert api.get("scores/").json()["features"][0]["properties"]["predicted"] is not None


def test_a_file_that_is_deleted_while_its_volume_is_away_goes_when_it_returns(db):
    name = files.save(files.new_name("releases", ".zip"), io.BytesIO(b"votes"))
    with away():
        files.delete(name)
        delete_leftovers()
    delete_leftovers()
    assert not default_storage.exists(name)


@pytest.mark.parametrize("is_socket_kept", [False, True])
def test_a_dead_predictor_is_not_called_busy(study, settings, monkeypatch, tmp_path, is_socket_kept):
    study.question().models.create(name="rcnn", refit_revision=0, complete=True, live=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(client, "RESTART_SECONDS", 0)
    settings.INFERENCE_SOCKET = "socket"
    with socket.socket(socket.AF_UNIX) as kept_by_the_supervisor:
        if is_socket_kept:
            kept_by_the_supervisor.bind("socket")
            kept_by_the_supervisor.listen()
        assert "is not running" in predict(study).json()["error"]["message"]
        monkeypatch.setattr(client, "_waiting", threading.BoundedSemaphore(0))
        assert "is not running" in predict(study).json()["error"]["message"]


def test_a_predictor_with_a_full_queue_is_called_busy(study, settings, monkeypatch):
    study.question().models.create(name="rcnn", refit_revision=0, complete=True, live=True)
    monkeypatch.setattr(inference, "QUEUE_LENGTH", 0)
    with inference_thread(settings):
        for size in ((96, 64), (4000, 3000)):
            assert "Too many predictions" in predict(study, size).json()["error"]["message"]
