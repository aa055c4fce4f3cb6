"""The fast solver for Equation 7: the method of multipliers on its dual, a network flow.

Every vote and every edge is a *link* from image i to image j, whose term in the objective is

    max over low ≤ y ≤ high of  y (target - x_i + x_j) - softness y² / 2.

The dual asks for flows y that balance at every image, and the scores x are the multipliers of those
balances. A sweep sets each link's flow to its best value in turn, then moves each score by its imbalance.
A link sees the updates before it at once, which takes far fewer sweeps than a primal-dual gradient step.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numba
import numpy as np

from scoring.hinge.certificate import bounds
from scoring.hinge.objective import MARGIN, Graph, Weights
from scoring.votes import EQUAL, RIGHT, Votes

TOLERANCE = 1e-5
ROUGH_SWEEPS, MAX_SWEEPS = 40, 200_000


class Solution(NamedTuple):
    raw: np.ndarray
    gap: float  # proven bound on the objective's relative distance from its minimum
    sweeps: int


class _Links(NamedTuple):
    start: np.ndarray
    end: np.ndarray
    target: np.ndarray
    low: np.ndarray
    high: np.ndarray
    softness: np.ndarray


def solve(votes: Votes, graph: Graph, weights: Weights, *, tolerance: float = TOLERANCE) -> Solution:
    """Minimise Equation 7 until the duality gap is within `tolerance` of the objective, or of ε if larger."""
    links = _links(votes, graph, weights)
    for sweeps, raw, flow in _iterates(links, _steps(votes, graph, weights)):
        upper, lower = bounds(*links, raw, flow, MARGIN * graph.images / 2)
        if (gap := max(upper - lower, 0) / max(lower, MARGIN)) <= tolerance:
            return Solution(raw, gap, sweeps)
    raise RuntimeError(f"The hinge solver stopped at a duality gap of {gap:.1e}. Try the cvxpy solver.")


def solve_roughly(votes: Votes, graph: Graph, weights: Weights) -> np.ndarray:
    """Run a fixed few sweeps, which is accurate enough to rank held-out votes."""
    iterates = _iterates(_links(votes, graph, weights), _steps(votes, graph, weights))
    return next(raw for sweeps, raw, _ in iterates if sweeps >= ROUGH_SWEEPS)


def _iterates(links: _Links, step: np.ndarray) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """Yield the number of sweeps so far, the scores and the flows, at growing intervals."""
    raw, flow = np.zeros(len(step)), links.target / MARGIN  # each term's slope at x = 0
    link_step = step[links.start] + step[links.end]
    sweeps, scale = 0, 1.0
    while sweeps < MAX_SWEEPS:
        batch = 10 * max(1, sweeps // 40) if sweeps else 20
        earlier_raw, earlier_flow = raw, flow
        raw, flow = _advance(links, scale * step, raw.copy(), flow.copy(), batch)
        sweeps += batch
        yield sweeps, raw, flow
        if sweeps > batch:
            # Steps settle where scores and flows move alike, as in PDLP (Applegate et al., 2021).
            moved = ((raw - earlier_raw) ** 2 / step).sum(), ((flow - earlier_flow) ** 2 * link_step).sum()
            balanced = 2 * np.sqrt((moved[0] + 1e-30) / (moved[1] + 1e-30))
            scale = np.clip(np.sqrt(scale * np.clip(balanced, scale / 4, scale * 4)), 0.1, 1e3)


def _advance(
    links: _Links, step: np.ndarray, raw: np.ndarray, flow: np.ndarray, sweeps: int
) -> tuple[np.ndarray, np.ndarray]:
    """Run a batch of sweeps. A long batch returns the mean of its iterates, which circle the optimum."""
    samples = sweeps // 10 if sweeps >= 50 else 1
    mean_raw, mean_flow = np.zeros_like(raw), np.zeros_like(flow)
    for _ in range(samples):
        _sweep(*links, step, raw, flow, sweeps // samples)
        mean_raw += raw / samples
        mean_flow += flow / samples
    return mean_raw, mean_flow.clip(links.low, links.high)


def _links(votes: Votes, graph: Graph, weights: Weights) -> _Links:
    """Turn votes and edges into links. They are shuffled, since sweeping along a street spreads errors."""
    rng = np.random.default_rng(0)
    votes, stiffness = votes.take(rng.permutation(len(votes))), graph.stiffness(weights)
    edges = rng.permutation(np.flatnonzero(stiffness > 1e-100))
    tied, swapped = votes.outcome == EQUAL, votes.outcome == RIGHT
    zeros, unbounded = np.zeros(len(edges)), np.full(len(edges), np.inf)
    return _Links(
        start=np.r_[np.where(swapped, votes.right, votes.left), graph.first[edges]].astype(np.uint32),
        end=np.r_[np.where(swapped, votes.left, votes.right), graph.second[edges]].astype(np.uint32),
        target=np.r_[MARGIN * ~tied, zeros],
        low=np.r_[-weights.ties * tied, -unbounded],
        high=np.r_[np.where(tied, weights.ties, 1.0), unbounded],
        softness=np.r_[np.zeros(len(votes)), 1 / stiffness[edges]],
    )


def _steps(votes: Votes, graph: Graph, weights: Weights) -> np.ndarray:
    """How far an imbalance moves each score: less for an image held by many votes or stiff edges."""
    stiffness = graph.stiffness(weights)
    by_edges = sum(np.bincount(end, stiffness, graph.images) for end in (graph.first, graph.second))
    by_votes = (votes.per_image(graph.images) + 0.5) / MARGIN
    return 1 / (by_votes / 4 + np.sqrt(by_votes * by_edges))


# With a signature, numba loads its cached code on import, outside the timed solve.
@numba.njit(
    "void(u4[::1], u4[::1], f8[::1], f8[::1], f8[::1], f8[::1], f8[::1], f8[::1], f8[::1], i8)",
    cache=True,
)
def _sweep(
    start: np.ndarray,
    end: np.ndarray,
    target: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    softness: np.ndarray,
    step: np.ndarray,
    raw: np.ndarray,
    flow: np.ndarray,
    sweeps: int,
) -> None:
    ahead, gain = raw.copy(), np.empty(len(flow))  # `ahead` is where the present imbalance would move `raw`
    for link in range(len(flow)):
        i, j = start[link], end[link]
        ahead[i] += step[i] * flow[link]
        ahead[j] -= step[j] * flow[link]
        gain[link] = 1 / (step[i] + step[j] + softness[link])
    for _ in range(sweeps):
        for link in range(len(flow)):
            i, j, old = start[link], end[link], flow[link]
            pull = target[link] - (ahead[i] - ahead[j]) - softness[link] * old
            flow[link] = new = min(max(old + gain[link] * pull, low[link]), high[link])
            ahead[i] += step[i] * (new - old)
            ahead[j] -= step[j] * (new - old)
        for image in range(len(raw)):
            raw[image], ahead[image] = ahead[image], 2 * ahead[image] - raw[image]
