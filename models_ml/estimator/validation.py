"""Five-fold cross-validation of an estimator, with and without each extra kernel (Costa 6.3)."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import rankdata

from models_ml.estimator.examples import Examples
from models_ml.estimator.kernels import REPORTS
from models_ml.pipeline.splits import FOLDS, NO_FOLD
from scoring.base.progress import Progress
from scoring.evaluation.accuracy import spearman

PARTS = 5
CURVE_POINTS = 101
_T_90 = 1.753  # with the 15 degrees of freedom of 16 folds
_LEAST_TESTED = 10

Kernels = tuple[str, ...]


@dataclass(frozen=True)
class CrossValidated:
    """Cross-validated predictions for the photos that have a fold and a target."""

    truth: np.ndarray
    folds: np.ndarray
    near_reports: np.ndarray
    leads: Mapping[Kernels, np.ndarray]  # each from a fit that did not see the photo


def cross_validate(
    examples: Examples, truth: np.ndarray, folds: np.ndarray, progress: Progress
) -> CrossValidated:
    """Cross-validate in five parts, each a run of the 16 `folds`, so that adjacent areas stay together."""
    names = tuple(examples.blocks)
    usable = (folds != NO_FOLD) & np.isfinite(truth) & examples.blocks[names[0]].known
    variants = [names[:count] for count in range(1, len(names) + 1)] + [(REPORTS,)] * (REPORTS in names)
    leads, part = {kernels: np.zeros(len(truth)) for kernels in variants}, folds * PARTS // FOLDS
    for tested in range(PARTS):
        progress("Cross-validating", tested / PARTS)
        rows = np.flatnonzero(usable & (part == tested))
        values = examples.targets.among(usable & (part != tested))
        for kernels, lead in leads.items():
            lead[rows] = examples.fit(kernels, values).lead(examples.blocks, rows)
    for kernels in variants[1 : len(names)]:  # as the served model does
        leads[kernels] = np.where(examples.has_extra_inputs(kernels), leads[kernels], leads[names[:1]])
    near = examples.blocks[REPORTS].known if REPORTS in names else np.zeros(len(truth), bool)
    return CrossValidated(
        truth[usable], folds[usable], near[usable], {key: lead[usable] for key, lead in leads.items()}
    )


def figures(tested: CrossValidated, split: str) -> list[dict[str, Any]]:
    """Return a row of figures for each set of kernels. Rank errors are shares of the number of photos."""
    if len(tested.truth) < _LEAST_TESTED:
        return []
    near, rows = tested.near_reports, []
    for kernels, lead in tested.leads.items():
        errors = np.abs(rankdata(lead) - rankdata(tested.truth)) / len(lead)
        curve = np.searchsorted(np.sort(errors), np.linspace(0, 1, CURVE_POINTS), "right") / len(lead)
        correlation, margin = spearman(lead, tested.truth), _margin(lead, tested)
        rows.append(
            {
                "split": split,
                "kernels": list(kernels),
                "photos": len(lead),
                "spearman": correlation,
                "low": max(correlation - margin, -1.0),
                "high": min(correlation + margin, 1.0),
                "photos_near_reports": int(near.sum()),  # the paper leaves the others out
                "spearman_near_reports": spearman(lead[near], tested.truth[near]) if near.any() else None,
                "mean_rank_error": float(errors.mean()),
                "curve": curve.round(4).tolist(),
            }
        )
    return rows


def _margin(lead: np.ndarray, tested: CrossValidated) -> float:
    """Return half a 90% interval for Spearman's ρ. A fold's photos err together, so jackknife by fold."""
    others = [tested.folds != fold for fold in np.unique(tested.folds)]
    without = [spearman(lead[kept], tested.truth[kept]) for kept in others]
    return float(_T_90 * np.sqrt((len(without) - 1) * np.var(without))) if len(without) > 1 else 2.0
