"""The values that an estimator learns, on the 0-10 scale. A fit's targets never use its test photos."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.stats import rankdata

from scoring.methods import fit_scores
from scoring.places import Places
from scoring.problem import Options, Problem
from scoring.votes import Votes


class Targets(Protocol):
    def among(self, photos: np.ndarray) -> np.ndarray:
        """Compute targets from the marked photos alone. A photo that gets none has NaN."""


@dataclass(frozen=True)
class RatingTargets:
    """Imported ratings, mapped to the scale of scores: ten times the share of photos that one beats."""

    ratings: np.ndarray

    def among(self, photos: np.ndarray) -> np.ndarray:
        ranks = rankdata(np.where(photos, self.ratings, np.nan), nan_policy="omit")
        return 10 * (ranks - 0.5) / max(np.isfinite(ranks).sum(), 1)


@dataclass(frozen=True)
class ScoreTargets:
    """Scores by the study's method. The photo prior is off, or the features would predict themselves."""

    votes: Votes
    places: Places
    method: str
    seed: int = 0

    def among(self, photos: np.ndarray) -> np.ndarray:
        return self.of_votes(self.votes.take(photos[self.votes.left] & photos[self.votes.right]))

    def of_votes(self, votes: Votes) -> np.ndarray:
        if not len(votes):
            return np.full(len(self.places), np.nan)
        scores = fit_scores(Problem(votes, self.places), self.method, Options(seed=self.seed)).score
        return np.where(votes.per_image(len(self.places)) > 0, scores, np.nan)
