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
    """Soft constraints on the photos' raw values z: `rows @ z >= least`."""

    rows: sparse.csr_array
    least: np.ndarray
    examples: int  # the number that the loss is averaged over


def ranking_margins(votes: Votes, photos: int) -> Margins:
    """Set up the squared hinge |1 - y (z_I - z_J)|₊² (section 3.2.1), for votes without ties."""
    rows = sparse.diags_array(votes.outcome.astype(float)) @ pair_matrix(votes, photos)
    return Margins(rows.tocsr(), np.ones(len(votes)), len(votes))


def regression_margins(scored: np.ndarray, scores: np.ndarray, photos: int) -> Margins:
    """Set up the squared ε-insensitive loss: one margin below each photo's score, and one above."""
    picks = sparse.eye_array(photos, format="csr")[scored]
    return Margins(sparse.vstack([picks, -picks], "csr"), np.r_[scores, -scores] - SVR_TOLERANCE, len(scored))


class Solver:
    """Rotates the features to their principal axes once, so that every fit is small and well conditioned.

    The rotation changes no solution, so held-out photos may be among the features.
    """

    def __init__(self, features: np.ndarray) -> None:
        wide = features.shape[1] > len(features)
        products = features @ features.T if wide else features.T @ features
        eigenvalues, vectors = linalg.eigh(products, driver="evd", overwrite_a=True)
        kept = eigenvalues > 1e-6 * max(eigenvalues[-1], 1e-12)  # the rest is float32's rounding
        self._features, self._wide = features, wide
        self._eigenvalues, self._vectors = eigenvalues[kept], vectors[:, kept]
        self._rotated = self._vectors * np.sqrt(self._eigenvalues) if wide else features @ self._vectors

    def solve(self, margins: Margins, penalty: float, start: np.ndarray | None = None) -> np.ndarray:
        """Return the minimiser, in the coordinates of the principal axes."""
        if not (margins.examples and len(self._eigenvalues)):
            return np.zeros(len(self._eigenvalues))
        unit = 1 / np.sqrt(
            penalty + self._eigenvalues.astype(float) / len(self._rotated)
        )  # evens out curvature
        columns = margins.rows.T.tocsr()

        def cost(scaled: np.ndarray) -> tuple[float, np.ndarray]:
            solution = scaled * unit
            short = np.maximum(margins.least - margins.rows @ self.raw(solution), 0)
            pull = (columns @ short).astype(np.float32) @ self._rotated / margins.examples
            value = penalty * solution @ solution + short @ short / margins.examples
            return value, 2 * unit * (penalty * solution - pull)

        first = np.zeros(len(unit)) if start is None else start / unit
        return minimize(cost, first, jac=True, method="L-BFGS-B", options={"ftol": 1e-7}).x * unit

    def raw(self, solution: np.ndarray) -> np.ndarray:
        return self._rotated @ solution.astype(np.float32)

    def weights(self, solution: np.ndarray) -> np.ndarray:
        """Convert a solution to one weight for each feature."""
        if self._wide:
            return (self._vectors @ (solution / np.sqrt(self._eigenvalues))).astype(
                np.float32
            ) @ self._features
        return self._vectors @ solution.astype(np.float32)
