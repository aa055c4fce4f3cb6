"""Work that is shared out gives the result of one worker alone, whatever the others do."""

import io
from datetime import timedelta

import numpy as np
import pytest
from django.core.files.storage import default_storage
from django.utils import timezone
from PIL import ExifTags, Image

from citysafe.console.job_pages import recent_jobs
from citysafe.features.embeddings import jobs, stored
from citysafe.features.imports import part_jobs
from citysafe.models import Job
from citysafe.runtime.queue import enqueue, ready_jobs
from citysafe.runtime.registry import JobRequest
from citysafe.runtime.worker import run_job
from scoring.base.errors import InputError
from scoring.base.progress import no_progress
from survey.importing import distributed
from survey.importing.images import import_images
from survey.models import Photo
from survey.studies import create_study
from tests.builders import add_images, add_votes, jpeg, settle

pytestmark = pytest.mark.django_db(transaction=True)

PHOTOS = 30


@pytest.fixture(autouse=True)
def _small_parts(settings, monkeypatch):
    settings.BROKER_URL = "redis://127.0.0.1:1/0"  # never called: these tests hand out the jobs themselves
    monkeypatch.setattr(distributed, "FEWEST_PHOTOS", 3)
    monkeypatch.setattr(stored, "FEWEST_PHOTOS", 4)


@pytest.fixture
def folder(tmp_path):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = "2024:05:06 07:08:09"
    exif.get_ifd(ExifTags.IFD.GPSInfo).update({1: "N", 2: (38, 42, 7), 3: "W", 4: (9, 8, 1)})
    for number in range(PHOTOS):
        Image.open(io.BytesIO(jpeg(number))).save(tmp_path / f"{number:02}.jpg", exif=exif)
    return tmp_path


def waiting_parts():
    return ready_jobs().filter(kind__endswith=".part")


def finish():
    for part in waiting_parts():
        run_job(part.pk)


def stall():
    waiting_parts().update(state=Job.State.RUNNING, heartbeat_at=timezone.now())


def fail():
    waiting_parts().update(state=Job.State.FAILED, finished_at=timezone.now())


def stay_away():
    pass


def import_beside(others, study, folder, **options):
    shares = []

    def progress(step, share):
        if step == "Reading photos":
            shares.append(share)
            assert not recent_jobs(study)
            others()

    with part_jobs.other_workers(study) as helpers:
        summary = import_images(study, folder, helpers=helpers, progress=progress, **options)
    assert shares == sorted(shares)
    return summary, helpers.prepared


def rows_of(study):
    fields = ("name", "lat", "lon", "captured_at", "photo__key", "photo__fingerprint", "photo__width")
    return list(study.images.order_by("pk").values_list(*fields))


def stored_parts():
    return default_storage.listdir("parts")[1]


@pytest.mark.parametrize("others", [finish, stall, fail, stay_away])
def test_a_shared_import_equals_one_done_alone(study, folder, others):
    _, helped = import_beside(others, study, folder)
    shared = rows_of(study)
    study.images.all().delete()
    Photo.objects.all().delete()
    import_images(alone := create_study("alone"), folder)
    assert shared == rows_of(alone)
    assert all(row[1] and row[3] for row in shared)
    assert (helped > 0) == (others is finish)
    assert (Job.objects.count(), stored_parts()) == (0, [])


def test_a_bad_photo_in_a_helpers_part_is_named_and_nothing_is_imported(study, folder):
    (folder / f"{PHOTOS - 2}.jpg").write_bytes(b"not a photo")
    with pytest.raises(InputError, match=f"{PHOTOS - 2}.jpg"):
        import_beside(finish, study, folder)
    assert (study.images.count(), Photo.objects.count(), stored_parts()) == (0, 0, [])
    summary, helped = import_beside(finish, study, folder, skip_bad=True)
    assert (summary.added, summary.skipped, helped > 0) == (PHOTOS - 1, 1, True)


def test_parts_of_a_killed_import_are_swept_and_a_withdrawn_one_leaves_nothing(study, monkeypatch):
    workers = part_jobs.OtherWorkers(study)
    workers.offer(io.BytesIO(b"abandoned"))
    Job.objects.update(created_at=timezone.now() - timedelta(hours=2))
    workers.offer(io.BytesIO(b"recent"))
    part_jobs.delete_abandoned_parts()
    assert len(stored_parts()) == 1
    monkeypatch.setattr(distributed, "prepare_pack", lambda *_: workers.withdraw_all() or 0)
    finish()
    assert stored_parts() == []


def test_without_a_broker_nothing_is_offered(study, settings):
    settings.BROKER_URL = ""
    with part_jobs.other_workers(study) as helpers:
        assert helpers is None


@pytest.fixture
def tiny(study):
    study.model_name = "rcnn-tiny"
    study.save()
    add_images(study, 12)
    return study


def embedded(study):
    return sum(study.embeddings.values_list("photos", flat=True))


def test_embedding_leaves_parts_in_other_hands_and_repeats_none(tiny):
    jobs.embed(study_id=tiny.pk, progress=lambda *_: Job.objects.count() == 2 and stall())
    held = Job.objects.all()
    assert (embedded(tiny), held.count()) == (4, 2)
    assert jobs.embed(study_id=tiny.pk, progress=no_progress) == {"photos": 0}
    for _ in range(2):
        held.update(state=Job.State.QUEUED)
        finish()
    assert embedded(tiny) == 12
    ids = np.array(tiny.images.values_list("photo", flat=True))
    shared = stored.stored_embeddings(tiny, ids)
    tiny.embeddings.all().delete()
    stored.embed_missing(tiny, no_progress)
    np.testing.assert_array_equal(shared, stored.stored_embeddings(tiny, ids))


def test_a_part_that_fails_after_the_job_has_ended_is_made_good(tiny):
    add_votes(tiny, 20)
    settle()
    tiny.embeddings.last().delete()
    enqueue(JobRequest("photos.embed.part", tiny, {}, "lost"))
    fail()
    settle()
    assert (embedded(tiny), Job.objects.filter(state=Job.State.FAILED).count()) == (12, 0)
