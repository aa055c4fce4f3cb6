"""The images that can be shown and the sampler over them, kept by each web process."""

import logging
from dataclasses import dataclass
from functools import cache

import numpy as np

from scoring.base.caching import VersionedCache
from scoring.pairs import PairSampler
from survey.db.arrays import align
from survey.models import Image
from survey.models.images import credit_line
from survey.storage import files
from survey.voting.voters import Seat

logger = logging.getLogger(__name__)

QUICK_TO_READ = 10_000  # images


@dataclass(frozen=True)
class Pool:
    images_revision: int
    ids: np.ndarray
    photo_keys: tuple[str, ...]  # tuples, which the garbage collector need not walk through
    credits: tuple[str, ...]

    def still_shows(self, seat: Seat, *image_ids: int) -> bool:
        if self.images_revision == seat.images_revision:
            return True
        return Image.objects.filter(pk__in=image_ids).showable().count() == len(image_ids)

    def no_longer_shows(self, seat: Seat) -> set[int]:
        if self.images_revision == seat.images_revision:
            return set()
        shown = Image.objects.filter(study=seat.study_id).showable().values_list("pk", flat=True)
        return set(self.ids.tolist()).difference(shown)


class Dealer:
    def __init__(self, pool: Pool, scores_file: str) -> None:
        self.pool = pool
        self.draw = PairSampler(*_scores_so_far(pool.ids, scores_file), np.random.default_rng()).draw


pools: VersionedCache[Pool] = VersionedCache(32)
dealers: VersionedCache[Dealer | None] = VersionedCache(64)


def dealer_for(seat: Seat) -> Dealer | None:
    """While one request takes in new scores, or reads a large study's images again, the others go on."""

    def build() -> Dealer | None:
        pool = pools.get(seat.study_id, seat.images_revision, lambda: _read_pool(seat))
        return Dealer(pool, seat.scores_file) if len(pool.ids) >= 2 else None

    version = seat.images_revision, seat.scores_file
    last = dealers.get_or_last(seat.question_id, version, build)
    if last and (last.pool.images_revision == seat.images_revision or len(last.pool.ids) > QUICK_TO_READ):
        return last
    return dealers.get(seat.question_id, version, build)


def _read_pool(seat: Seat) -> Pool:
    images = Image.objects.filter(study=seat.study_id).showable()
    ids, keys, credits = [], [], []
    credit = cache(credit_line)  # a few authors have taken all the photos
    for pk, key, author, licence in images.values_list("pk", "photo__key", "author", "licence").iterator():
        ids.append(pk)
        keys.append(key)
        credits.append(credit(author, licence))
    return Pool(seat.images_revision, np.array(ids, dtype=np.int64), tuple(keys), tuple(credits))


def _scores_so_far(
    ids: np.ndarray, scores_file: str
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Score, low, high and number of votes for each image."""
    if scores_file:
        try:
            run = files.read_arrays(scores_file, "image", "score", "low", "high", "votes")
            score, low, high = (align(run[name], run["image"], ids) for name in ("score", "low", "high"))
            return score, low, high, align(run["votes"], run["image"], ids, missing=0)
        except Exception:  # voting must go on, whatever has happened to the storage
            logger.exception("Pairs are drawn evenly, since %s cannot be read", scores_file)
    unknown = np.full(len(ids), np.nan)
    return unknown, unknown, unknown, np.zeros(len(ids), dtype=np.int64)
