"""RankingSVM and support vector regression, as one problem solved in the primal.

Both minimise λ‖w‖² + mean |b - A X w|₊², with photos' features in X. A vote is one sparse row of A, so the
differences of features, which would take votes x features of memory, are never formed.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse
from scipy.optimize import minimize

from models_ml.rcnn.logistic import pair_matrix
from scoring.votes import Votes

SVR_TOLERANCE = 0.1  # LIBLINEAR's ε, here in standard deviations of the scores


@dataclass(frozen=True)
class Margins:
    """What is asked of the photos' raw values z: that `rows @ z` reach `least`."""

    rows: sparse.csr_array
    least: np.ndarray
    examples: int  # that the loss is a mean over


def ranking_margins(votes: Votes, photos: int) -> Margins:
    """The squared hinge |1 - y (z_I - z_J)|₊² (Porzi et al., section 3.2.1), on votes without ties."""
    rows = sparse.diags_array(votes.outcome.astype(float)) @ pair_matrix(votes, photos)
    return Margins(rows.tocsr(), np.ones(len(votes)), len(votes))


def regression_margins(scored: np.ndarray, scores: np.ndarray, photos: int) -> Margins:
    """The squared ε-insensitive loss on the photos `scored`: a margin below each score, and one above."""
    picks = sparse.eye_array(photos, format="csr")[scored]
    return Margins(sparse.vstack([picks, -picks], "csr"), np.r_[scores, -scores] - SVR_TOLERANCE, len(scored))


class Solver:
    """Turns the features to their principal axes once; every fit is then small and well conditioned.

    The turn changes no solution, so it may be made with held-out photos among the features.
    """

    def __init__(self, features: np.ndarray) -> None:
        wide = features.shape[1] > len(features)
        products = features @ features.T if wide else features.T @ features
        energy, vectors = linalg.eigh(products, driver="evd", overwrite_a=True)
        kept = energy > 1e-6 * max(energy[-1], 1e-12)  # the rest is float32's rounding
        self._features, self._wide = features, wide
        self._energy, self._vectors = energy[kept], vectors[:, kept]
        self._turned = self._vectors * np.sqrt(self._energy) if wide else features @ self._vectors

    def solve(self, margins: Margins, penalty: float, start: np.ndarray | None = None) -> np.ndarray:
        """The minimiser, along the principal axes."""
        if not (margins.examples and len(self._energy)):
            return np.zeros(len(self._energy))
        unit = 1 / np.sqrt(penalty + self._energy.astype(float) / len(self._turned))  # evens out curvature
        columns = margins.rows.T.tocsr()

        def cost(scaled: np.ndarray) -> tuple[float, np.ndarray]:
            solution = scaled * unit
            short = np.maximum(margins.least - margins.rows @ self.raw(solution), 0)
            pull = (columns @ short).astype(np.float32) @ self._turned / margins.examples
            value = penalty * solution @ solution + short @ short / margins.examples
            return value, 2 * unit * (penalty * solution - pull)

        first = np.zeros(len(unit)) if start is None else start / unit
        return minimize(cost, first, jac=True, method="L-BFGS-B", options={"ftol": 1e-7}).x * unit

    def raw(self, solution: np.ndarray) -> np.ndarray:
        return self._turned @ solution.astype(np.float32)

    def weights(self, solution: np.ndarray) -> np.ndarray:
        """The solution as one weight for each feature."""
        if self._wide:
            return (self._vectors @ (solution / np.sqrt(self._energy))).astype(np.float32) @ self._features
        return self._vectors @ solution.astype(np.float32)
