"""The compiled inner loops of the linear algebra. They work in place, on arrays of any number of columns."""

import numpy as np
from numba import njit

# Probes are solved this many at a time, as the columns of one array, so that they share each pass over the
# votes. Changing it changes the random draws, and so the scores of existing releases.
BLOCK = 16

Links = tuple[np.ndarray, np.ndarray, np.ndarray]  # a CSR matrix: row starts, parents, weights


@njit(cache=True, fastmath={"contract"})
def sweep_down(
    links: Links, steps: np.ndarray, search: np.ndarray, terms: np.ndarray, values: np.ndarray
) -> None:
    """Go from the coarsest knots to the images, making each node its parents' blend plus its own term."""
    starts, parents, weights = links
    for index in range(len(values) - 1, -1, -1):
        node = np.uint64(index)  # unsigned, so that numba does not check for negative indices
        for link in range(starts[node], starts[index + 1]):
            parent, weight = parents[link], weights[link]
            for column in range(terms.shape[1]):
                values[node, column] += weight * values[parent, column]
        spread, keep, pull = steps[node, 0], steps[node, 1], steps[node, 2]
        for column in range(terms.shape[1]):
            terms[node, column] = term = keep * search[node, column] - pull * values[node, column]
            values[node, column] += spread * term


@njit(cache=True, fastmath={"contract"})
def sweep_up(links: Links, steps: np.ndarray, terms: np.ndarray, values: np.ndarray) -> None:
    """Apply the transpose of `sweep_down`, leaving the result in `terms`."""
    starts, parents, weights = links
    for node in range(len(values)):
        spread, keep, pull = steps[node, 0], steps[node, 1], steps[node, 2]
        for column in range(terms.shape[1]):
            term = terms[node, column] + spread * values[node, column]
            values[node, column] -= pull * term
            terms[node, column] = keep * term
        for link in range(starts[node], starts[node + 1]):
            parent, weight = parents[link], weights[link]
            for column in range(terms.shape[1]):
                values[parent, column] += weight * values[node, column]


@njit(cache=True, fastmath={"contract"})
def subtract_adjacency(
    first: np.ndarray, second: np.ndarray, weights: np.ndarray, values: np.ndarray, out: np.ndarray
) -> None:
    """Subtract the adjacency matrix times `values`. With the degrees in `out`, that is the Laplacian."""
    for pair in range(len(weights)):
        i, j, weight = first[pair], second[pair], weights[pair]
        for column in range(out.shape[1]):
            out[i, column] -= weight * values[j, column]
            out[j, column] -= weight * values[i, column]


@njit(cache=True, fastmath={"contract"})
def add_pair_noise(
    first: np.ndarray,
    second: np.ndarray,
    spread: np.ndarray,
    signs: np.ndarray,
    picks: np.ndarray,
    out: np.ndarray,
) -> None:
    """Push each pair apart by its `spread`. Its row of `signs` gives the direction in each column."""
    for pair in range(len(spread)):
        i, j, pick, size = first[pair], second[pair], picks[pair], spread[pair]
        for column in range(out.shape[1]):
            out[i, column] += size * signs[pick, column]
            out[j, column] -= size * signs[pick, column]


@njit(cache=True)
def gather_precision(links: Links, variance: np.ndarray, precision: np.ndarray) -> None:
    """Pass each node's precision to its parents, less what its own term absorbs. Exact on a tree."""
    starts, parents, weights = links
    for node in range(len(precision)):
        passed = precision[node] / (1 + variance[node] * precision[node])
        for link in range(starts[node], starts[node + 1]):
            precision[parents[link]] += abs(weights[link]) * passed
