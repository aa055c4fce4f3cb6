"""Upper and lower bounds on the minimum of Equation 7, which tell the solver when to stop.

Flows give a lower bound only if they balance at every image, and a solver's never quite do. So each
imbalance is carried along a spanning forest of the links that have room for it. What cannot be carried
is charged at the largest score that an optimum needs: closing any gap wider than ε between consecutive
scores raises no term, so some optimum lies within ε n / 2 of zero.
"""

import numba
import numpy as np


@numba.njit(cache=True, inline="always")
def _root(parent: np.ndarray, image: int) -> int:
    while parent[image] != image:
        parent[image] = parent[parent[image]]
        image = parent[image]
    return image


@numba.njit(cache=True)
def _forest(
    start: np.ndarray, end: np.ndarray, low: np.ndarray, high: np.ndarray, flow: np.ndarray, images: int
) -> tuple[np.ndarray, np.ndarray]:
    """Build a spanning forest. Return each image's degree and the XOR of its links: a leaf's only link."""
    parent, degree, links = np.arange(images), np.zeros(images, np.int64), np.zeros(images, np.int64)
    for least_room in (0.05, 1e-3, 0.0):
        for link in range(len(flow)):
            if min(flow[link] - low[link], high[link] - flow[link]) > least_room:
                i, j = numba.int64(start[link]), numba.int64(end[link])
                first, second = _root(parent, i), _root(parent, j)
                if first != second:
                    parent[max(first, second)] = min(first, second)
                    for image in (i, j):
                        degree[image] += 1
                        links[image] ^= link
    return degree, links


@numba.njit(
    "UniTuple(f8, 2)(u4[::1], u4[::1], f8[::1], f8[::1], f8[::1], f8[::1], f8[::1], f8[::1], f8)", cache=True
)
def bounds(
    start: np.ndarray,
    end: np.ndarray,
    target: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    softness: np.ndarray,
    raw: np.ndarray,
    flow: np.ndarray,
    largest_score: float,
) -> tuple[float, float]:
    """Return the objective at `raw`, and a lower bound on its minimum."""
    flow, imbalance = flow.copy(), np.zeros(len(raw))
    for link in range(len(flow)):
        imbalance[start[link]] += flow[link]
        imbalance[end[link]] -= flow[link]

    degree, links = _forest(start, end, low, high, flow, len(raw))
    for leaf in range(len(raw)):
        while degree[leaf] == 1:
            link = links[leaf]
            i, j = numba.int64(start[link]), numba.int64(end[link])
            wanted = flow[link] + (-imbalance[i] if leaf == i else imbalance[j])
            change = min(max(wanted, low[link]), high[link]) - flow[link]
            flow[link] += change
            imbalance[i] += change
            imbalance[j] -= change
            degree[leaf] = 0
            leaf = i + j - leaf
            degree[leaf] -= 1
            links[leaf] ^= link

    upper = lower = 0.0
    for link in range(len(flow)):
        shortfall = target[link] - (raw[start[link]] - raw[end[link]])
        if softness[link]:
            upper += shortfall**2 / softness[link] / 2
        else:
            upper += max(low[link] * shortfall, high[link] * shortfall)
        lower += flow[link] * (target[link] - softness[link] * flow[link] / 2)
    for left_over in imbalance:
        lower -= largest_score * abs(left_over)
    return upper, lower
