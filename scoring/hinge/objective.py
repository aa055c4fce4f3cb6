"""Equation 7 of Costa (2019), as arrays that both solvers take.

minimise  Σ_decided (ε - x_winner + x_loser)₊ + λ_ties Σ_ties |x_i - x_j| + ½ Σ_edges w_ij (x_i - x_j)²
with      w_ij = λ_geo / distance_ij + λ_time exp(-α |t_i - t_j|),  subject to Σ x = 0.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from scoring.votes import Votes

MARGIN = 0.01  # ε
DECAY_PER_YEAR = 0.2  # α
RADIUS_M = 350.0
NEIGHBOURS = 32  # the densest part of the paper's survey has 22 within the radius
SHORTEST_M = 5.0  # photos share positions, and no GPS fix is better than this


class Weights(NamedTuple):
    ties: float
    geo: float
    time: float


PAPER_WEIGHTS = Weights(ties=1.0, geo=4.0, time=200.0)


@dataclass(frozen=True)
class Graph:
    """Neighbouring images, with their edge weights in the geographic and the temporal Laplacian."""

    images: int
    first: np.ndarray
    second: np.ndarray
    geo: np.ndarray
    time: np.ndarray

    @classmethod
    def weigh(
        cls, first: np.ndarray, second: np.ndarray, distance_m: np.ndarray, year: np.ndarray
    ) -> "Graph":
        """Weight the edges. One with an undated end gets the mean temporal weight, or 1 if none is dated."""
        time = np.exp(-DECAY_PER_YEAR * np.abs(year[first] - year[second]))
        dated = np.isfinite(time)
        time[~dated] = time[dated].mean() if dated.any() else 1.0
        return cls(len(year), first, second, 1 / np.maximum(distance_m, SHORTEST_M), time)

    def stiffness(self, weights: Weights) -> np.ndarray:
        return weights.geo * self.geo + weights.time * self.time


def objective(raw: np.ndarray, votes: Votes, graph: Graph, weights: Weights) -> float:
    lead = raw[votes.left] - raw[votes.right]
    loss = np.where(votes.outcome, np.maximum(MARGIN - votes.outcome * lead, 0), weights.ties * np.abs(lead))
    return float(loss.sum() + graph.stiffness(weights) @ (raw[graph.first] - raw[graph.second]) ** 2 / 2)
