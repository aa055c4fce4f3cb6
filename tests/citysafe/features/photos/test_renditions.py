"""Lighter copies of photos: what is served, when they are made, and when they go."""

import errno
import io
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from itertools import islice

import numpy as np
import pytest
from django.db import connection
from django.test import Client
from PIL import Image as Pixels

from citysafe.config import environment
from citysafe.features.photos import jobs, views
from citysafe.features.studies.jobs import start_deletion
from citysafe.models import Job
from survey.models import Photo
from survey.storage import disk_cache, files, renditions
from tests.builders import add_images, jpeg, settle, stored_photo


@pytest.fixture(autouse=True)
def _empty_folders(db, settings, tmp_path):
    settings.CACHE_DIR = tmp_path / "cache"
    settings.STORAGES = settings.STORAGES | {"default": environment.storage(tmp_path)}


def fetch(photo, variant="800.avif"):
    return Client(raise_request_exception=False).get(f"/photos/{photo.key}-{variant}")


def cached():
    return sorted(path.name for path in disk_cache.path_of("renditions").glob("*/*"))


def add_photos(study, *sizes):
    photos = [stored_photo(jpeg(number, size)) for number, size in enumerate(sizes, study.images.count())]
    for photo in photos:
        study.images.create(name=photo.key, photo=photo)
    study.mark_changed(images=True)
    return photos


@pytest.mark.parametrize(
    ("stored", "variant", "served"),
    [
        ((1280, 960), "800.avif", (800, 600)),
        ((960, 1280), "800.webp", (450, 600)),
        ((1280, 640), "400.webp", (400, 200)),
        ((321, 239), "1280.avif", (321, 239)),
    ],
)
def test_a_rendition_is_the_whole_picture_never_enlarged_and_is_cached_for_good(stored, variant, served):
    photo = stored_photo(jpeg(1, stored))
    reply, original = fetch(photo, variant), Client().get(photo.url)
    shown, kind = Pixels.open(io.BytesIO(reply.content)), variant.partition(".")[2]
    assert (shown.size, shown.format.lower(), reply["Content-Type"]) == (served, kind, f"image/{kind}")
    assert reply["Cache-Control"] == original["Cache-Control"] == "public, max-age=31536000, immutable"
    assert not reply.has_header("Vary")
    assert original.content == files.read(files.photo_name(photo.key))
    expected = Pixels.open(io.BytesIO(original.content)).resize(served)
    assert np.abs(np.asarray(shown, float) - np.asarray(expected, float)).mean() < 4


@pytest.mark.parametrize(("variant", "most"), [("800.avif", 1 / 5), ("800.webp", 1 / 3)])
def test_camera_photos_weigh_a_fraction_on_a_phone(shared_data, variant, most):
    paths = [shared_data / "awkward-photos" / name for name in ("Landscape_1.jpg", "jolla.jpg")]
    photos = [stored_photo(path.read_bytes()) for path in paths]
    whole = sum(len(Client().get(photo.url).content) for photo in photos)
    assert whole * most > sum(len(fetch(photo, variant).content) for photo in photos) > whole / 10


def test_only_the_fixed_sizes_and_formats_are_made():
    photo = stored_photo(jpeg(1))
    for variant in ("801.avif", "0800.avif", "800.png", "800.jpg", "800.avif/x"):
        assert fetch(photo, variant).status_code == 404
    assert cached() == []


def test_a_rendition_is_made_once_and_then_costs_no_query(monkeypatch, django_assert_num_queries):
    photo = stored_photo(jpeg(1))
    first = fetch(photo).content
    monkeypatch.setattr(renditions, "encode", pytest.fail)
    with django_assert_num_queries(0):
        assert fetch(photo).content == first


def test_a_lost_or_damaged_photo_is_not_found_but_absent_storage_is_an_outage(study):
    lost, damaged, sound = (image.photo for image in add_images(study, 3))
    files.delete(files.photo_name(lost.key))
    files.save(files.photo_name(damaged.key), io.BytesIO(b"\xff\xd8"))
    for reply in (fetch(lost), fetch(damaged)):
        assert (reply.status_code, reply.json()["error"]["code"]) == (404, "not_found")
        assert "no-store" in reply["Cache-Control"]
    assert fetch(sound).status_code == 200
    shutil.rmtree(files.local_path("photos"))
    original = Client(raise_request_exception=False).get(sound.url)
    assert (fetch(sound).status_code, original.status_code) == (503, 503)


def test_a_full_disk_still_serves_the_photo(monkeypatch):
    photo = stored_photo(jpeg(1))

    def no_room(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(files, "write_whole", no_room)
    assert (fetch(photo).status_code, cached()) == (200, [])


def test_the_cache_keeps_to_its_cap(study, settings):
    photos = [image.photo for image in add_images(study, 8)]
    settings.CACHE_BYTES = 2 * len(fetch(photos[0]).content)
    assert {fetch(photo).status_code for photo in photos} == {200}
    assert f"{photos[-1].key}-800.avif" in cached()
    assert len(cached()) <= 4


def test_renditions_go_with_their_photo(study, django_capture_on_commit_callbacks):
    photo = add_images(study, 1)[0].photo
    assert [fetch(photo, variant).status_code for variant in ("800.avif", "400.webp")] == [200, 200]
    with django_capture_on_commit_callbacks(execute=True):
        start_deletion(study)
        settle()
    assert (cached(), fetch(photo).status_code) == ([], 404)


def test_a_photo_that_is_deleted_while_it_is_encoded_leaves_no_rendition(monkeypatch):
    photo, encode = stored_photo(jpeg(1)), renditions.encode
    monkeypatch.setattr(renditions, "encode", lambda *given: Photo.objects.all().delete() and encode(*given))
    fetch(photo)
    assert cached() == []


def test_a_crowd_is_sent_to_the_stored_photo_while_few_wait_for_the_encoder(study, monkeypatch):
    ready, *photos = [image.photo for image in add_images(study, views.MOST_WAITING + 3)]
    fetch(ready)
    release = threading.Event()
    monkeypatch.setattr(renditions, "make", lambda *_: release.wait(30) and b"made")

    def view(photo):
        try:
            return photo, fetch(photo)
        finally:
            connection.close()

    with ThreadPoolExecutor(len(photos)) as crowd:
        replies = as_completed([crowd.submit(view, photo) for photo in photos])
        turned_away = [each.result() for each in islice(replies, 2)]
        meanwhile = fetch(ready)
        release.set()
        assert [each.result()[1].content for each in replies] == [b"made"] * views.MOST_WAITING
    assert meanwhile.status_code == 200
    for photo, reply in turned_away:
        assert (reply.status_code, reply["Location"]) == (302, photo.url)
        assert "no-store" in reply["Cache-Control"]


def test_jobs_make_the_phones_renditions_ahead_in_batches_and_follow_new_photos(study, monkeypatch):
    monkeypatch.setattr(jobs, "PHOTOS_PER_JOB", 2)
    add_photos(study, (96, 64))
    settle()
    assert not Job.objects.filter(kind=jobs.KIND).exists()
    damaged, *photos = add_photos(study, *[(480, 64)] * 3)
    files.save(files.photo_name(damaged.key), io.BytesIO(b""))
    settle()
    assert list(Job.objects.filter(kind=jobs.KIND).values_list("state", flat=True)) == ["done"] * 2
    photos += add_photos(study, (480, 64))
    settle()
    assert cached() == sorted(f"{photo.key}-800.avif" for photo in photos)
