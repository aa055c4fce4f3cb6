"""Small studies for tests."""

import io
from unittest import mock

import numpy as np
from django.contrib.auth.models import User
from django.test import Client
from django.utils import timezone
from PIL import Image as Pixels

from citysafe.runtime.local import run_ready_jobs
from citysafe.runtime.queue import ROLES, ready_jobs
from citysafe.runtime.scheduler import tick
from models_ml.photos import prepare_for_storage
from scoring.simulation.voters import simulate_votes
from survey.models import Image, Photo, Vote
from survey.storage import files


def jpeg(seed, size=(96, 64), brightness=128):
    """Coloured blocks; each seed gives a photo unlike the others."""
    blocks = np.random.default_rng(seed).normal(brightness, 35, (8, 12, 3)).clip(0, 255).astype(np.uint8)
    content = io.BytesIO()
    Pixels.fromarray(blocks).resize(size, Pixels.Resampling.NEAREST).save(content, "JPEG", quality=90)
    return content.getvalue()


def stored_photo(content):
    prepared = prepare_for_storage(content)
    key = files.content_key(prepared.jpeg)
    files.save(files.photo_name(key), io.BytesIO(prepared.jpeg))
    defaults = {"fingerprint": prepared.fingerprint, "width": prepared.width, "height": prepared.height}
    return Photo.objects.get_or_create(key=key, defaults=defaults)[0]


def add_images(study, count, *, photos=True):
    """Images `i0`, `i1`, ... about 90 m apart along one street; the later, the brighter."""
    start = study.images.count()
    images = Image.objects.bulk_create(
        Image(
            study=study,
            name=f"i{number}",
            lat=38.7,
            lon=-9.1 + number / 1000,
            photo=stored_photo(jpeg(number, brightness=60 + 140 * (number - start) / count))
            if photos
            else None,
        )
        for number in range(start, start + count)
    )
    study.mark_changed(images=True)
    return images


def add_votes(study, count, *, voters=5, seed=0, question=None):
    """Votes in which the later image tends to win."""
    rng = np.random.default_rng(seed)
    ids = np.array(study.images.order_by("pk").values_list("pk", flat=True))
    people = [study.voters.get_or_create(name=f"voter{number}")[0] for number in range(voters)]
    votes = simulate_votes(np.linspace(0, 10, len(ids)), count, rng=rng)
    question = question or study.question()
    return Vote.objects.bulk_create(
        Vote(
            question=question,
            name=rng.bytes(8).hex(),
            voter=people[row % voters],
            left_id=ids[votes.left[row]],
            right_id=ids[votes.right[row]],
            choice=votes.outcome[row],
            voted_at=timezone.now(),
        )
        for row in range(count)
    )


def staff_client(study, role="editor"):
    user = User.objects.create_user(f"{role}-of-{study.slug}")
    study.members.create(user=user, role=role)
    client = Client()
    client.force_login(user)
    return client


def settle():
    """Does all the background work that is due, without the pauses between runs."""
    with mock.patch("citysafe.features.scores.jobs._has_cooled_down", return_value=True):
        for _ in range(10):
            tick()
            if not ready_jobs().exists():
                return
            for role in ROLES:
                run_ready_jobs(role)
    raise AssertionError(f"work never ends: {list(ready_jobs())}")
