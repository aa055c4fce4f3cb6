"""Equation 7 in cvxpy: the slow reference against which the fast solver is checked."""

from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from scoring.hinge.objective import MARGIN, Graph, Weights
from scoring.votes import EQUAL, Votes


def solve_with_cvxpy(
    votes: Votes, graph: Graph, weights: Weights, *, solver: str = "CLARABEL", **solver_options: Any
) -> np.ndarray:
    sides = _differences(votes.left, votes.right, graph.images)
    edges = _differences(graph.first, graph.second, graph.images)
    laplacian = edges.T @ (edges * graph.stiffness(weights)[:, None])
    tied = votes.outcome == EQUAL

    x = cp.Variable(graph.images)
    cost = cp.quad_form(x, laplacian.tocsc(), assume_PSD=True) / 2
    if not tied.all():
        cost += cp.sum(cp.pos(MARGIN - cp.multiply(votes.outcome[~tied], sides[~tied] @ x)))
    if tied.any():
        cost += weights.ties * cp.norm1(sides[tied] @ x)
    problem = cp.Problem(cp.Minimize(cost), [cp.sum(x) == 0])
    problem.solve(solver=solver, **solver_options)
    if x.value is None:
        raise RuntimeError(f"{solver} did not solve the hinge problem: {problem.status}.")
    return np.asarray(x.value)


def _differences(first: np.ndarray, second: np.ndarray, images: int) -> sparse.csr_array:
    identity = sparse.eye_array(images, format="csr")
    return identity[first] - identity[second]
