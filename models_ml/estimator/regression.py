"""Support vector regression on a learned mix of kernels (Costa 6.2).

With weights d on the simplex and K = Σ d_m K_m, it solves

    min_d max_α  yᵀα - ε Σ|α_i| - ½ αᵀKα,   |α_i| ≤ C,   Σ α_i = 0

by dual coordinate descent (Ho and Lin, 2012), with the weights updated as by Kloft et al. (2011) and the
bias as a Lagrange multiplier. A free bias makes the constant in Eq. 11 redundant.
scikit-learn has no such mix, and its solvers hold a kernel or a 16-byte copy of every feature.
"""

from typing import Any

import numpy as np
from numba import njit

from models_ml.estimator.kernels import Blocks, Regression
from models_ml.registry import EPSILON, C

TOLERANCE = 2e-3  # of the duality gap, as a share of the loss of predicting the mean
_MOST_PASSES, _SHORT_PASSES = 200, 6
_HALVES = np.arange(2**16, dtype=np.uint16).view(np.float16).astype(np.float32)  # numba has no float16


def fit_regression(
    blocks: Blocks,
    rows: np.ndarray,
    target: np.ndarray,
    c: float = C,
    epsilon: float = EPSILON,
    seed: int = 0,
) -> Regression:
    """Fit `target`, one value for each of `rows`.

    The first kernel is as the paper defines it, so that C keeps its meaning. The others are scaled to its
    size, without which the mix would favour large kernels over useful ones.
    """
    means, scales, sizes = zip(*(block.scaling(rows) for block in blocks.values()), strict=True)
    scales = tuple(s * np.sqrt((sizes[0] or 1) / (size or 1)) for s, size in zip(scales, sizes, strict=True))
    edges = np.cumsum([0, *map(len, means)])
    centre, scale = (np.concatenate(each).astype(np.float32) for each in (means, scales))
    tables = tuple(_bits(block.values) for block in blocks.values())
    direction, mix = _solve((tables, edges, centre, scale), rows, target - target.mean(), c, epsilon, seed)
    weights = np.split((direction * scale * np.repeat(mix, np.diff(edges))).astype(np.float32), edges[1:-1])
    parts: tuple[list[Any], ...] = (np.split(centre, edges[1:-1]), weights, mix.tolist())
    return Regression(*(dict(zip(blocks, each, strict=True)) for each in parts))


def _bits(values: np.ndarray) -> np.ndarray:
    bits = np.ascontiguousarray(values).view(np.uint16)
    bits.flags.writeable = False  # so that all tables have one type
    return bits


def _solve(
    features: tuple, rows: np.ndarray, target: np.ndarray, c: float, epsilon: float, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Run the coordinate descent. Return Σ α_i x_i and the kernel weights."""
    rng, (tables, edges, centre, scale) = np.random.default_rng(seed), features
    alpha, direction = np.zeros(len(rows)), np.zeros(edges[-1], np.float32)
    mix = np.full(len(edges) - 1, 1 / (len(edges) - 1))

    enough = TOLERANCE * c * np.abs(target).sum()

    def sweep(some: np.ndarray) -> float:
        target[:] -= alpha.sum()  # into the bias
        order = rng.permutation(some)
        return _sweep(
            tables, edges, centre, scale, _HALVES, rows, target, order, mix, alpha, direction, c, epsilon
        )

    for _ in range(_MOST_PASSES):
        before = alpha.copy()
        gap = sweep(np.arange(len(rows)))
        norms = np.add.reduceat(direction.astype(float) ** 2, edges[:-1])
        if gap + (norms.max() - mix @ norms) / 2 + abs(alpha.sum()) <= enough:
            break
        unsettled = np.flatnonzero(alpha != before)  # most α soon rest at ±C
        for _ in range(_SHORT_PASSES):
            useful = np.maximum(mix, 1e-4) * np.sqrt(np.add.reduceat(direction**2, edges[:-1]))
            mix = useful / useful.sum() if useful.any() else mix
            sweep(unsettled)
    return direction, mix


@njit(cache=True, fastmath={"reassoc", "contract"}, nogil=True)
def _sweep(
    tables: tuple,
    edges: np.ndarray,
    centre: np.ndarray,
    scale: np.ndarray,
    halves: np.ndarray,
    rows: np.ndarray,
    target: np.ndarray,
    order: np.ndarray,
    mix: np.ndarray,
    alpha: np.ndarray,
    direction: np.ndarray,
    c: float,
    epsilon: float,
) -> float:
    """Update each α in `order`. Returns the duality gap of those rows, as it found them."""
    scaled, bias, gap = np.empty(len(direction), np.float32), alpha.sum(), 0.0
    for i in order:
        error, size = target[i] - bias, 1.0
        for m in range(len(tables)):
            start, end, bits = edges[m], edges[m + 1], tables[m][rows[i]]
            lead, length = _read(
                bits, halves, centre[start:end], scale[start:end], direction[start:end], scaled[start:end]
            )
            error -= mix[m] * lead
            size += mix[m] * length
        gap += c * max(abs(error) - epsilon, 0.0) + epsilon * abs(alpha[i]) - alpha[i] * error
        free = alpha[i] + error / size
        best = np.sign(free) * min(max(abs(free) - epsilon / size, 0.0), c)
        if best != alpha[i]:
            step = np.float32(best - alpha[i])
            alpha[i], bias = best, bias + step
            for f in range(len(scaled)):
                direction[f] += step * scaled[f]
    return gap


@njit(cache=True, fastmath={"reassoc", "contract"}, nogil=True)
def _read(
    bits: np.ndarray,
    halves: np.ndarray,
    centre: np.ndarray,
    scale: np.ndarray,
    direction: np.ndarray,
    x: np.ndarray,
) -> tuple[np.float32, np.float32]:
    """Fill `x` with a row's scaled features. Returns x · direction and x · x."""
    lead = length = np.float32(0)
    missing = np.isnan(halves[bits[0]])
    for f in range(len(x)):
        x[f] = halves[bits[f]]
    for f in range(len(x)):
        x[f] = np.float32(0) if missing else (x[f] - centre[f]) * scale[f]
        lead += x[f] * direction[f]
        length += x[f] * x[f]
    return lead, length
