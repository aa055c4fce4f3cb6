"""Compare candidate fits by their loss on validation votes."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from models_ml.pipeline.interface import Trial

PROBE_VOTES = 100  # validation votes that show whether a costly step is worth trying on every trial


def validation_losses(raw: np.ndarray, trials: Sequence[Trial]) -> np.ndarray:
    """Turn (trials, photos, candidates) raw values into (votes, candidates) losses, each best scaled."""
    votes = [trial.validation for trial in trials]
    lead = np.concatenate([values[v.left] - values[v.right] for values, v in zip(raw, votes, strict=True)])
    target = (np.concatenate([each.outcome for each in votes])[:, None] + 1) / 2
    lead = lead / (np.sqrt((lead**2).sum(axis=0) / max(len(lead), 1)) + 1e-12)
    scale = np.zeros(lead.shape[1])
    for _ in range(6):  # Newton's method, with the weak prior that calibration uses
        chance = expit(scale * lead)
        slope = ((chance - target) * lead).sum(axis=0) + scale / 4
        scale = np.maximum(scale - slope / ((chance * (1 - chance) * lead**2).sum(axis=0) + 1 / 4), 0)
    return np.logaddexp(0, scale * lead) - target * scale * lead


def clear_winner(losses: np.ndarray) -> int:
    """Return the best candidate if it beats the first by a standard error and over rounding, else 0."""
    gains = losses[:, :1] - losses
    best = int(gains.sum(axis=0).argmax())
    return best if gains[:, best].sum() > max(np.linalg.norm(gains[:, best]), 0.5) else 0
