"""Finding what is in a study's photos."""

from collections.abc import Sequence

import numpy as np

from citysafe.features.classes.stored import Classes, store_classes
from citysafe.features.embeddings.workspace import configured_tagger, readable, workspace
from citysafe.models import Description
from models_ml.base.cache import batches
from models_ml.contract import Photo
from models_ml.semantics.interface import Describer
from models_ml.semantics.segmenter import Segmenter
from models_ml.semantics.tagger import Tagger, TaggerUnavailableError
from models_ml.semantics.tags import SceneAttributes, StreetTags
from scoring.base.errors import InputError
from scoring.base.progress import Progress
from scoring.base.wording import counted
from survey.models import Study

BATCH = 32


def tag_study(study: Study, progress: Progress, segmenter: str = "") -> str:
    """Store the classes that a segmenter finds or, without one, the tagger's classes and scene attributes."""
    key_of = dict(study.images.showable().order_by("pk").values_list("pk", "photo__key"))
    if not key_of:
        raise InputError(
            "The study has no photos to tag. Import photos, or import the classes of its images from a "
            "table or label maps."
        )
    progress("Loading the model", 0)
    keys, photo_of = np.unique(list(key_of.values()), return_inverse=True)
    describers = _describers(segmenter)
    found = describe_all(list(describers.values()), readable(keys.tolist()), "Looking at photos", progress)
    stored = []
    for (kind, describer), present in zip(describers.items(), found, strict=True):
        stored.append(Classes(describer.names, np.array(list(key_of)), present[photo_of], describer.source))
        store_classes(study, stored[-1], kind)
    return f"Tagged {counted(len(key_of), 'image')} with {stored[0].source}. {stored[0].commonest_in_words()}"


def describe_all(
    describers: Sequence[Describer], photos: Sequence[Photo], step: str, progress: Progress
) -> list[np.ndarray]:
    """Run the describers over the photos, and return an (images, classes) array for each."""
    parts = []
    for done, some in enumerate(batches(photos, BATCH)):
        progress(step, done * BATCH / len(photos))
        parts.append([describer.describe(some) for describer in describers])
    return [np.concatenate(own) for own in zip(*parts, strict=True)]


def _describers(segmenter: str) -> dict[str, Describer]:
    if segmenter:
        return {Description.Kind.CLASSES: Segmenter(workspace(), segmenter)}
    if (source := configured_tagger()) is None:
        raise TaggerUnavailableError(
            "The tagger is turned off on this site (CITYSAFE_TAGGER). Name a segmenter, or import classes."
        )
    tagger = Tagger(workspace(), source)
    return {
        Description.Kind.CLASSES: StreetTags(tagger),
        Description.Kind.ATTRIBUTES: SceneAttributes(tagger),
    }
