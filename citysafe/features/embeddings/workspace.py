"""Connect the site to `models_ml`: its workspace, the configured models, and a study's photos."""

from collections.abc import Iterable
from functools import partial

from django.conf import settings

from models_ml.contract import DEFAULT_EXTRACTOR, Photo, Workspace, no_progress
from models_ml.registry import model_spec
from models_ml.semantics.tagger import DEFAULT_TAGGER
from scoring.base.progress import Progress
from survey import models
from survey.storage import files


def workspace(progress: Progress = no_progress) -> Workspace:
    return Workspace(settings.CACHE_DIR / "models", settings.CACHE_BYTES, settings.MODEL_THREADS, progress)


def named_workspace(name: str, progress: Progress) -> Workspace:
    """Return a workspace that puts a model's name before each progress step."""
    return workspace(lambda step, share: progress(f"{name}: {step}", share))


def extractor_of(study: models.Study) -> str:
    return model_spec(study.model_name).extractor or configured_extractor()


def configured_extractor() -> str:
    return settings.EXTRACTOR or DEFAULT_EXTRACTOR


def configured_tagger() -> str | None:
    """Return the tagger's hub name or folder, or None if the operator has turned it off."""
    return None if settings.TAGGER.lower() == "none" else settings.TAGGER or DEFAULT_TAGGER


def readable(keys: Iterable[str]) -> list[Photo]:
    """Wrap the keys of stored photos as `models_ml` photos, which are read on demand."""
    return [Photo(key, partial(files.read, files.photo_name(key))) for key in keys]


def active_photos(study: models.Study) -> dict[int, str]:
    """Map the id of each photo in use to its key."""
    return dict(study.images.showable().order_by("photo").values_list("photo", "photo__key"))
