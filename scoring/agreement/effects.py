"""Which classes go with winning, and which with losing (Costa, 2019, section 4.2)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betainc

from scoring.agreement.comparisons import Comparisons
from scoring.agreement.significance import FALSE_ALARMS, holm
from scoring.evaluation.accuracy import wilson_interval
from scoring.votes import NOBODY


@dataclass(frozen=True)
class Effects:
    """One entry for each class. Shares are of the comparisons in which the class appears."""

    appears: np.ndarray
    winner_only: np.ndarray  # (3, classes): P(W, not L | S), and its 95% interval
    loser_only: np.ndarray  # P(not W, L | S)
    p_value: np.ndarray  # against winners drawn by a coin, adjusted for the number of classes

    @property
    def lead(self) -> np.ndarray:
        return self.winner_only[0] - self.loser_only[0]

    @property
    def found(self) -> np.ndarray:
        return self.p_value <= FALSE_ALARMS


def class_effects(comparisons: Comparisons) -> Effects:
    """Test whether each class wins or loses more than chance, by a sign test with clustered variance."""
    counts = [_count(comparisons, has) for has in comparisons.present.T]
    appears, won, lost, overlap = np.array(counts, float).reshape(-1, 4).T
    fewer, more = np.sort([won, lost], axis=0) / overlap
    p_value = np.minimum(2 * betainc(np.maximum(more, 1e-9), fewer + 1, 0.5), 1)
    seen = np.maximum(appears, 1)
    shares = (np.array([n / seen, *wilson_interval(n / seen, seen / overlap)]) for n in (won, lost))
    return Effects(appears.astype(int), next(shares), next(shares), holm(p_value))


def _count(comparisons: Comparisons, has: np.ndarray) -> tuple[int, int, int, float]:
    in_winner, in_loser = has[comparisons.winner], has[comparisons.loser]
    lead = in_winner.astype(np.int8) - in_loser
    won, lost = int((lead > 0).sum()), int((lead < 0).sum())
    variance = max(_variance_by_image(comparisons, has), _variance_by_voter(comparisons, lead))
    return int((in_winner | in_loser).sum()), won, lost, max(variance / (won + lost), 1) if won + lost else 1


def _variance_by_image(comparisons: Comparisons, has: np.ndarray) -> float:
    """The variance clustered by image: many votes on a few photos say little about their class."""
    wins, losses = (np.bincount(side, minlength=len(has)) for side in (comparisons.winner, comparisons.loser))
    usual = (wins + losses) @ has / max(2 * len(comparisons), 1)
    return float((((has - usual) * (wins - losses)) ** 2).sum())


def _variance_by_voter(comparisons: Comparisons, lead: np.ndarray) -> float:
    """The variance clustered by voter: many votes by one voter say little about the others."""
    named = comparisons.voter != NOBODY
    residual = lead - np.abs(lead) * (lead.sum() / max(np.count_nonzero(lead), 1))
    by_voter = np.bincount(comparisons.voter[named], residual[named])
    return float(by_voter @ by_voter + residual[~named] @ residual[~named])
