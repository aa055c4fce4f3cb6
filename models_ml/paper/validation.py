"""Select votes for the paper's rankers, and compare their settings by validation loss."""

from collections.abc import Sequence

import numpy as np

from models_ml.pipeline.interface import Trial
from scoring.scale import fit_calibration
from scoring.votes import EQUAL, Votes


def without_ties(votes: Votes) -> Votes:
    return votes.take(np.flatnonzero(votes.outcome != EQUAL))


def photos_in(*votes: Votes) -> np.ndarray:
    return np.unique(np.concatenate([side for each in votes for side in (each.left, each.right)]))


def validation_loss(raw: np.ndarray, trials: Sequence[Trial]) -> float:
    """Return the calibrated log loss of (trials, photos) raw values. It is steadier than accuracy."""
    held_out = [trial.validation for trial in trials]
    difference = np.concatenate([z[v.left] - z[v.right] for z, v in zip(raw, held_out, strict=True)])
    outcome, difference = np.concatenate([votes.outcome for votes in held_out]), difference.astype(float)
    calibration = fit_calibration(difference, outcome, centre=0.0)
    return float(-calibration.log_likelihood(difference, outcome).mean())
