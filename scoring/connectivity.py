"""Finding groups of images that were compared among themselves, and seldom or never with the rest."""

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import LinearOperator, eigsh
from scipy.special import entr, rel_entr

NO_GROUP = -1
# Groups that were kept apart may be different cities, so they are taken to differ by at least this much.
GROUP_SPREAD = 2.0  # a standard deviation, in logits
# A cut is weak if fewer pairs cross it than this share of what random pairing would send across.
WEAK_CUT = 0.25
# Pairs chosen for their close scores also cross seldom, but mostly from the few images beside the cut.
# Where they cross evenly from all images, a thicker cut still means two groups.
EVEN_CUT, EVEN_DISPERSION = 0.45, 1.2
FEWEST_IMAGES = 3
REGULARISER = 2.0  # added to each degree, or dangling chains of images would hide the real groups


def linked_groups(first: np.ndarray, second: np.ndarray, images: int) -> np.ndarray:
    """Label the connected components of the graph of votes."""
    links = coo_array((np.ones(len(first)), (first, second)), shape=(images, images))
    return connected_components(links, directed=False)[1]


def unlinked_groups(first: np.ndarray, second: np.ndarray, showings: np.ndarray) -> np.ndarray:
    """Number the components that have more votes than images. Other images get `NO_GROUP`.

    Random pairing leaves small trees unconnected, and the prior places those well. Two well-voted components
    do not arise by chance: they were kept apart, so their mean scores may differ.
    """
    group = linked_groups(first, second, len(showings))
    is_voted = np.bincount(group, showings) / 2 > np.bincount(group)
    return np.where(is_voted, np.cumsum(is_voted) - 1, NO_GROUP)[group]


def offset_prior(spread: float) -> float:
    """The variance of a group's offset before any vote, given the spread of true scores in logits."""
    return max(GROUP_SPREAD, spread) ** 2


def unlinked_variance(group: np.ndarray, spread: float) -> np.ndarray:
    """The variance of each image's group offset about the mean of all groups. No vote reduces it."""
    share = np.bincount(group + 1)[1:] / max(int(np.count_nonzero(group != NO_GROUP)), 1)
    return offset_prior(spread) * np.append(1 - 2 * share + share @ share, 0.0)[group]


def split_weakly_linked(first: np.ndarray, second: np.ndarray, group: np.ndarray, *, most: int) -> np.ndarray:
    """Cut groups in two, largest first, wherever few distinct pairs cross. Make at most `most` cuts.

    One part keeps its number, and the other gets the next.
    """
    group = group.copy()
    sizes = np.bincount(group + 1)[1:]
    waiting, last = list(np.argsort(-sizes, kind="stable")[:most]), len(sizes) - 1
    while waiting and last < len(sizes) - 1 + most:
        inside = group == (label := waiting.pop(0))
        rows, number = inside[first] & inside[second], np.cumsum(inside) - 1
        side = _weak_cut(number[first[rows]], number[second[rows]], int(inside.sum()))
        if side is not None:
            group[np.flatnonzero(inside)[side]] = last = last + 1
            waiting += [label, last]
    return group


def _weak_cut(first: np.ndarray, second: np.ndarray, images: int) -> np.ndarray | None:
    """Find a weak cut by spectral bisection, and return which images lie on one side of it."""
    if images < 2 * FEWEST_IMAGES or len(first) <= images:
        return None
    degree = np.bincount(first, minlength=images) + np.bincount(second, minlength=images)
    links = csr_array((np.ones(len(first)), (first, second)), shape=(images, images))
    rank = np.argsort(np.argsort(_slowest_mode(links, degree), kind="stable"))
    low, high = np.minimum(rank[first], rank[second]), np.maximum(rank[first], rank[second])
    crossing = np.cumsum(np.bincount(low, minlength=images) - np.bincount(high, minlength=images))
    share = np.cumsum(np.bincount(rank, degree)) / degree.sum()
    evidence = _evidence(crossing, share, np.arange(1, images + 1), images, len(first))
    best = int(evidence.argmax())
    if evidence[best] <= 0:
        return None
    side, thickness = rank <= best, crossing[best] / (2 * share[best] * (1 - share[best]) * len(first))
    is_even = thickness < EVEN_CUT and _dispersion(first, second, degree, side) < EVEN_DISPERSION
    return side if thickness < WEAK_CUT or is_even else None


def _dispersion(first: np.ndarray, second: np.ndarray, degree: np.ndarray, side: np.ndarray) -> float:
    """The variance of the images' numbers of crossing pairs, as a multiple of the binomial one."""
    crosses = side[first] != side[second]
    crossing = np.bincount(np.r_[first[crosses], second[crosses]], minlength=len(side))
    rate = (np.bincount(side, crossing) / np.bincount(side, degree))[side.astype(int)]
    return float(np.sum((crossing - rate * degree) ** 2) / max(degree @ (rate * (1 - rate)), 1e-9))


def _slowest_mode(links: csr_array, degree: np.ndarray) -> np.ndarray:
    """The leading eigenvector of the normalised modularity matrix, as a value for each image."""
    scale, share, reverse = (degree + REGULARISER) ** -0.5, degree / degree.sum(), links.T

    def apply(vector: np.ndarray) -> np.ndarray:
        values = scale * vector.ravel()
        return vector.ravel() + scale * (links @ values + reverse @ values - degree * (share @ values))

    operator = LinearOperator(links.shape, apply, dtype=float)
    start = np.random.default_rng(0).standard_normal(len(degree))
    return scale * eigsh(operator, 1, which="LA", v0=start, tol=0.01)[1][:, 0]


def _evidence(
    crossing: np.ndarray, share: np.ndarray, size: np.ndarray, images: int, pairs: int
) -> np.ndarray:
    """The log likelihood ratio of each cut against random pairing, less a description-length penalty.

    `share` is the first side's share of the pairs' ends. Sparse random graphs have thin cuts by chance, but
    none that outweighs the penalty.
    """
    across = crossing / pairs
    found = np.array([share - across / 2, 1 - share - across / 2, across]).clip(0)
    by_chance = np.array([share**2, (1 - share) ** 2, 2 * share * (1 - share)]).clip(1e-300)
    cost = images * (entr(size / images) + entr(1 - size / images)) + 2
    is_cut = (np.minimum(size, images - size) >= FEWEST_IMAGES) & (across < by_chance[2])
    return np.where(is_cut, pairs * rel_entr(found, by_chance).sum(axis=0) - cost, -np.inf)
