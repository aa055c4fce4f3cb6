"""Sampling with this site's addresses, keys, streets and screens."""

import re
from functools import partial

from django.conf import settings

from citysafe.config import environment
from citysafe.models import Streets
from scoring.base.errors import InputError
from scoring.base.progress import Progress
from survey.imagery import coverage
from survey.imagery.plans import Plan, save_plan
from survey.imagery.shots import Access, Source
from survey.imagery.sources import SOURCES
from survey.models import Sampling, Study


def plan_sampling(study: Study, plan: Plan, key: str = "") -> Sampling:
    """Refuses now what could not run. A `key` is kept only until the sampling ends."""
    key = key if SOURCES[plan.source].key_setting else ""
    _access(plan.source, key, agreed=plan.agreed)
    if plan.along_streets and not Streets.objects.filter(study=study).exists():
        raise InputError(f"{study} has no streets yet. Import them first, or sample on the grid.")
    return save_plan(study, plan, key)


def run_sampling(sampling: Sampling, progress: Progress) -> tuple[str, list[str]]:
    """A summary and notes."""
    from citysafe.features.imagery import screening
    from citysafe.features.streets.network import study_network
    from survey.imagery.sampling import sample

    source: Source = SOURCES[sampling.source](_access(sampling.source, sampling.key, agreed=sampling.agreed))
    screen = screening.screen_beside(sampling.study.images.showable())
    streets = study_network(sampling.study) if sampling.along_streets else None
    sample(sampling, source, partial(screening.screen_jpegs, screen), streets=streets, progress=progress)
    return coverage.summary(sampling), coverage.notes(sampling) + screening.screen_notes(screen)


def site_key(source: str) -> str:
    """Keys are read when needed, so that they are never among Django's settings."""
    setting = SOURCES[source].key_setting
    return environment.text(setting) if setting else ""


def _access(name: str, own_key: str, *, agreed: bool) -> Access:
    source, key = SOURCES[name], own_key or site_key(name)
    if source.needs_agreement and not (agreed or settings.GOOGLE_AGREEMENT):
        raise InputError(
            "Google's standard terms forbid storing its photos and training on them. If you operate this "
            "site and hold your own agreement with Google, say so: tick the box in the console as a "
            "superuser, add --google-agreement to the command, or set CITYSAFE_GOOGLE_AGREEMENT=1."
        )
    if source.key_setting and not key:
        raise InputError(
            f"{source.title} needs a key. Enter it in the console, or set CITYSAFE_{source.key_setting}."
        )
    if not re.fullmatch(r"[!-~]*", key):
        raise InputError(f"The {source.title} key has spaces or other stray characters. Copy it again.")
    secret = "" if own_key or name != "streetview" else environment.text("GOOGLE_SIGNING_SECRET")
    return Access(settings.IMAGERY_URLS[name], key, secret)
