"""The feature maps under RankingSVM and SVR (section 4.2.2): GIST, HOG, self-similarity and AlexNet's fc6."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from models_ml.base.cache import FeatureCache, decode_stored
from models_ml.contract import Photo, Workspace
from models_ml.descriptors import gist, hog, self_similarity
from models_ml.descriptors.words import PYRAMID, pyramid_histograms


@dataclass(frozen=True)
class FeatureMap:
    """One way to turn a photo into the vector that a linear model reads."""

    recipe: str  # its cache key
    side: int
    describe: Callable[[Sequence[Image.Image]], Iterable[np.ndarray]]
    levels: tuple[int, ...]  # the sides, in cells, of the square grids that make up the vector
    # For features with visual words: turns the output of `describe` into a grid of local descriptors.
    local: Callable[[np.ndarray], np.ndarray] | None = None
    frozen: Path | None = None

    def stored(self, photos: Sequence[Photo], workspace: Workspace) -> Iterator[np.ndarray]:
        def describe(some: Sequence[Photo]) -> Iterable[np.ndarray]:
            return self.describe([decode_stored(photo, (self.side, self.side)) for photo in some])

        threads = 1 if self.frozen else workspace.threads  # torch has threads of its own
        return FeatureCache(workspace, self.recipe).stream(photos, describe, batch=16, threads=threads)

    def vector(self, described: np.ndarray, vocabulary: np.ndarray | None) -> np.ndarray:
        if self.local is None or vocabulary is None:
            return described.ravel()
        # The root makes a linear model act like the histogram kernels that these words are meant for.
        return np.sqrt(pyramid_histograms(self.local(described), vocabulary)).ravel()

    def regions(self, shares: np.ndarray) -> np.ndarray:
        """Sum (photos, features) shares of the raw values onto the finest grid."""
        sizes, finest = np.square(self.levels), max(self.levels)
        cells = np.split(
            shares.reshape(len(shares), sizes.sum(), -1).sum(axis=2), sizes.cumsum()[:-1], axis=1
        )
        spread = [
            np.kron(level.reshape(-1, side, side), np.full((finest // side,) * 2, (side / finest) ** 2))
            for side, level in zip(self.levels, cells, strict=True)
        ]
        return np.sum(spread, axis=0)


def _each(descriptor: Callable[[Image.Image], np.ndarray], dtype: type) -> Callable[..., list[np.ndarray]]:
    return lambda pictures: [descriptor(picture).astype(dtype) for picture in pictures]


DESCRIPTORS = {
    "gist": FeatureMap("gist 1", gist.SIDE, _each(gist.gist, np.float32), (gist.GRID,)),
    "hog": FeatureMap("hog 1", hog.SIDE, _each(hog.hog, np.float16), PYRAMID, hog.two_by_two),
    "ssim": FeatureMap(
        "ssim 1",
        self_similarity.SIDE,
        _each(self_similarity.self_similarity, np.float16),
        PYRAMID,
        np.asarray,
    ),
}
