"""The inner loops of the linear algebra. Each works in place, on one column or on `LANES` of them."""

import numpy as np
from numba import njit

from scoring.ordinal.simd import blend

Links = tuple[np.ndarray, np.ndarray, np.ndarray]  # a CSR matrix: row starts, parents, weights


@njit(cache=True)
def sweep_down(
    links: Links, steps: np.ndarray, search: np.ndarray, terms: np.ndarray, values: np.ndarray, lanes: tuple
) -> None:
    """From the coarsest knot to the images: each node is its parents' blend plus its own term."""
    starts, parents, weights = links
    for node in range(len(values) - 1, -1, -1):
        for link in range(starts[node], starts[node + 1]):
            blend(values, node, 1.0, values, parents[link], weights[link], lanes)
        blend(terms, node, 0.0, search, node, steps[node, 1], lanes)
        blend(terms, node, 1.0, values, node, -steps[node, 2], lanes)
        blend(values, node, 1.0, terms, node, steps[node, 0], lanes)


@njit(cache=True)
def sweep_up(links: Links, steps: np.ndarray, terms: np.ndarray, values: np.ndarray, lanes: tuple) -> None:
    """The transpose of `sweep_down`; the result is left in `terms`."""
    starts, parents, weights = links
    for node in range(len(values)):
        blend(terms, node, 1.0, values, node, steps[node, 0], lanes)
        blend(values, node, 1.0, terms, node, -steps[node, 2], lanes)
        blend(terms, node, 0.0, terms, node, steps[node, 1], lanes)
        for link in range(starts[node], starts[node + 1]):
            blend(values, parents[link], 1.0, values, node, weights[link], lanes)


@njit(cache=True)
def subtract_adjacency(
    first: np.ndarray,
    second: np.ndarray,
    weights: np.ndarray,
    values: np.ndarray,
    out: np.ndarray,
    lanes: tuple,
) -> None:
    """With the degrees already in `out`, this makes the Laplacian."""
    for pair in range(len(weights)):
        blend(out, first[pair], 1.0, values, second[pair], -weights[pair], lanes)
        blend(out, second[pair], 1.0, values, first[pair], -weights[pair], lanes)


@njit(cache=True)
def add_pair_noise(
    first: np.ndarray,
    second: np.ndarray,
    spread: np.ndarray,
    signs: np.ndarray,
    picks: np.ndarray,
    out: np.ndarray,
    lanes: tuple,
) -> None:
    """Push each pair apart by its `spread`, with a row of `signs` that gives each lane its own direction."""
    for pair in range(len(spread)):
        blend(out, first[pair], 1.0, signs, picks[pair], spread[pair], lanes)
        blend(out, second[pair], 1.0, signs, picks[pair], -spread[pair], lanes)


@njit(cache=True)
def gather_precision(links: Links, variance: np.ndarray, precision: np.ndarray) -> None:
    """Hand each node's precision on to its parents, less what its own term absorbs. Exact on a tree."""
    starts, parents, weights = links
    for node in range(len(precision)):
        passed = precision[node] / (1 + variance[node] * precision[node])
        for link in range(starts[node], starts[node + 1]):
            precision[parents[link]] += abs(weights[link]) * passed
