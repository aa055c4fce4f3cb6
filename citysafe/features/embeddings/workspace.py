"""What the site hands to `models_ml`: a place to work, and a study's photos."""

from collections.abc import Iterable
from functools import partial

from django.conf import settings

from models_ml.contract import DEFAULT_EXTRACTOR, Photo, Workspace, no_progress
from models_ml.registry import model_spec
from scoring.base.progress import Progress
from survey import models
from survey.storage import files


def workspace(progress: Progress = no_progress) -> Workspace:
    return Workspace(settings.CACHE_DIR / "models", settings.CACHE_BYTES, settings.MODEL_THREADS, progress)


def named_workspace(name: str, progress: Progress) -> Workspace:
    """For one of several models, whose steps would otherwise look alike."""
    return workspace(lambda step, share: progress(f"{name}: {step}", share))


def extractor_of(study: models.Study) -> str:
    return model_spec(study.model_name).extractor or configured_extractor()


def configured_extractor() -> str:
    return settings.EXTRACTOR or DEFAULT_EXTRACTOR


def configured_tagger() -> str | None:
    """None where the operator has turned it off."""
    from models_ml.semantics.tagger import DEFAULT_TAGGER

    return None if settings.TAGGER.lower() == "none" else settings.TAGGER or DEFAULT_TAGGER


def readable(keys: Iterable[str]) -> list[Photo]:
    return [Photo(key, partial(files.read, files.photo_name(key))) for key in keys]


def active_photos(study: models.Study) -> dict[int, str]:
    """The key of each photo, by id."""
    return dict(study.images.showable().order_by("photo").values_list("photo", "photo__key"))
