"""Detect out-of-distribution photos: those unlike any that a model was trained on."""

from dataclasses import dataclass

import numpy as np

REFERENCE_PHOTOS = 512
_NEIGHBOURS = 3
_FURTHEST = 0.7  # photos with nothing in common lie at 0.8 or more, however varied the study


@dataclass(frozen=True)
class Familiarity:
    reference: np.ndarray  # (photos, width), unit length
    limit: float  # the cosine distance beyond which a photo is unfamiliar

    def unfamiliar(self, embedding: np.ndarray) -> np.ndarray:
        """Mark the photos that lie beyond the limit from their nearest reference photos."""
        return _distance(_unit(embedding) @ self.reference.T) > self.limit


def fit_familiarity(embedding: np.ndarray) -> Familiarity:
    """Set the limit from how far the study's own photos lie from each other."""
    reference = _unit(embedding).astype(np.float16).astype(np.float32)
    similarity = reference @ reference.T
    np.fill_diagonal(similarity, -1)
    # Quantiles, since real studies hold a few indoor or black photos that must not stretch the limit.
    middle, far = np.quantile(_distance(similarity), [0.5, 0.95])
    return Familiarity(reference, min(float(far + 2 * (far - middle)), _FURTHEST))


def _unit(embedding: np.ndarray) -> np.ndarray:
    embedding = embedding.astype(np.float32)
    return embedding / np.maximum(np.linalg.norm(embedding, axis=1, keepdims=True), 1e-12)


def _distance(similarity: np.ndarray) -> np.ndarray:
    return 1 - np.sort(similarity, axis=1)[:, -_NEIGHBOURS:].mean(axis=1)
