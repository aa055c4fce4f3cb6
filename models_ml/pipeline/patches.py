"""Find the patches that a model's strongest detectors respond to most (Porzi et al., Figures 5-8)."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from models_ml.base.cache import batches
from models_ml.contract import Photo, Workspace
from models_ml.pipeline.interface import Network


def strongest_detectors(
    network: Network, photos: Sequence[Photo], workspace: Workspace, *, detectors: int, patches: int
) -> dict[str, list[dict[str, Any]]]:
    photos = list({photo.key: photo for photo in photos}.values())
    weights = network.detector_weights
    if not len(weights) or not photos:
        return {"safe": [], "unsafe": []}
    peak, centre = _peaks(network, photos, workspace)
    strength = weights * peak.std(axis=0)  # a weight alone means little: responses differ in scale

    def describe(detector: int) -> dict[str, Any]:
        best = [row for row in np.argsort(-peak[:, detector])[:patches] if peak[row, detector] > 0]
        found = [
            {
                "photo": photos[row].key,
                "box": _box(centre[row, detector], np.array(network.patch_size)),
                "response": float(peak[row, detector]),
            }
            for row in best
        ]
        return {"detector": int(detector), "strength": float(strength[detector]), "patches": found}

    return {
        side: [
            describe(each) for each in np.argsort(-sign * strength)[:detectors] if sign * strength[each] > 0
        ]
        for side, sign in (("safe", 1), ("unsafe", -1))
    }


def _peaks(network: Network, photos: Sequence[Photo], workspace: Workspace) -> tuple[np.ndarray, np.ndarray]:
    """Return each detector's highest response in each photo, and its position as fractions (x, y)."""
    peaks, centres = [], []
    for done, some in enumerate(batches(photos, 32)):
        workspace.progress("Finding patches", 32 * done / len(photos))
        responses = np.asarray(network.run_stored(some, explain=True).responses)
        rows, columns = responses.shape[2:]
        flat = responses.reshape(*responses.shape[:2], -1)
        row, column = np.divmod(flat.argmax(axis=2), columns)
        peaks.append(flat.max(axis=2))
        centres.append(np.stack([(column + 0.5) / columns, (row + 0.5) / rows], axis=2))
    return np.concatenate(peaks), np.concatenate(centres)


def _box(centre: np.ndarray, size: np.ndarray) -> list[float]:
    """Return a patch's left, top, right and bottom, shifted to lie inside the photo."""
    corner = np.clip(centre - size / 2, 0, 1 - size)
    return np.r_[corner, corner + size].round(4).tolist()
