"""Clustering voters by complete linkage on cosine distances (Costa, 2019, section 4.3).

The paper's raw profiles mostly reflect which classes are common and how long a voter stayed. So this clusters
departures instead: winners less losers, less what the general taste would give.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from scoring.agreement.comparisons import Comparisons, directions
from scoring.agreement.significance import FALSE_ALARMS

MOST_GROUPS, LEAST_MEMBERS = 6, 10
MOST_VOTERS, MOST_TURNS = 600, 200  # the search takes a sample; all voters are then assigned
SHUFFLES, FIRST_LOOK = 199, 19
REASSIGNMENTS = 4


@dataclass(frozen=True)
class Grouping:
    group: np.ndarray  # of each voter, the largest first; all 0 where none were found
    p_value: float  # against the same votes dealt out among the voters at random
    tree: np.ndarray  # SciPy's linkage of the departures of the voters searched
    raw_tree: np.ndarray  # of their raw profiles, as in the paper
    sampled: bool

    @property
    def groups(self) -> int:
        return int(self.group.max()) + 1


def group_voters(
    comparisons: Comparisons, *, seed: int = 0, least_members: int = LEAST_MEMBERS
) -> Grouping | None:
    """Cluster voters into groups of `least_members` or more. Return None if there is too little data."""
    if comparisons.voters < 2 * least_members or len(comparisons.classes) < 2:
        return None
    rng = np.random.default_rng(seed)
    chosen = np.sort(rng.permutation(comparisons.voters)[:MOST_VOTERS])
    sample = _first_turns(comparisons, chosen)
    leads = sample.present[sample.winner].astype(np.float32) - sample.present[sample.loser]
    usual, spread = leads.mean(axis=0), np.maximum(leads.std(axis=0), 0.05)
    leads = (leads - usual) / spread
    departures = _sum_by_voter(leads, sample.voter)
    found, p_value = _test(leads, sample.voter, least_members, rng)
    group = np.zeros(comparisons.voters, int)
    if p_value <= FALSE_ALARMS:
        net = np.subtract(*comparisons.profiles().transpose(1, 0, 2))
        everyone = (net - np.outer(comparisons.per_voter(), usual)) / spread
        group = (everyone @ directions(_totals(departures, found)).T).argmax(axis=1)
        group[chosen] = found
        group = np.argsort(np.argsort(-np.bincount(group), kind="stable"))[group]
    raw = directions(sample.profiles().reshape(sample.voters, -1))
    sampled = len(sample) < comparisons.per_voter().sum()
    return Grouping(group, p_value, _link(departures), _link(raw), bool(sampled))


def _first_turns(comparisons: Comparisons, chosen: np.ndarray) -> Comparisons:
    sample = comparisons.take(np.isin(comparisons.voter, chosen))
    sample = sample.take(sample.turns() < MOST_TURNS)
    return replace(sample, voter=np.searchsorted(chosen, sample.voter), voter_keys=sample.voter_keys[chosen])


def _test(
    leads: np.ndarray, voter: np.ndarray, least_members: int, rng: np.random.Generator
) -> tuple[np.ndarray, float]:
    """Return the best cut of the tree, and its p-value from a permutation test.

    Each permutation picks its own best cut, which corrects for that choice. Permuting votes among voters
    keeps any shared taste, so only differences between voters count.
    """
    cuts, own = _cuts(_sum_by_voter(leads, voter), least_members)
    widths = [own]
    for shuffles in (FIRST_LOOK, SHUFFLES):
        while len(widths) <= shuffles:
            widths.append(_cuts(_sum_by_voter(leads, rng.permutation(voter)), least_members)[1])
        excess = np.array(widths) - np.mean(widths, axis=0)
        as_good = excess.max(axis=1) >= excess[0].max()
        if as_good.sum() > 3:  # there will be no finding
            break
    best = cuts[int(excess[0].argmax())]
    return best, float(as_good.mean()) if best.any() else 1.0


def _sum_by_voter(leads: np.ndarray, voter: np.ndarray) -> np.ndarray:
    return directions(_totals(leads, voter))


def _totals(rows: np.ndarray, owner: np.ndarray) -> np.ndarray:
    return sparse.csc_array((np.ones(len(owner), rows.dtype), owner, np.arange(len(owner) + 1))) @ rows


def _link(units: np.ndarray) -> np.ndarray:
    return hierarchy.linkage(squareform(np.clip(1 - units @ units.T, 0, 2), checks=False), "complete")


def _cuts(units: np.ndarray, least_members: int) -> tuple[list[np.ndarray], list[float]]:
    tree = _link(units)
    counts = range(2, min(MOST_GROUPS, len(units) // least_members) + 1)
    cuts = [_settle(units, hierarchy.fcluster(tree, n, "maxclust") - 1, least_members) for n in counts]
    return cuts, [_silhouette(units, cut) for cut in cuts]


def _settle(units: np.ndarray, group: np.ndarray, least_members: int) -> np.ndarray:
    """Move voters to the nearest group and dissolve small groups, since linkage never undoes a merge."""
    centres = np.eye(group.max() + 1)[group].T @ units
    for _ in range(REASSIGNMENTS):
        centres = np.eye(len(centres))[(units @ directions(centres).T).argmax(axis=1)].T @ units
    while True:
        group = (units @ directions(centres).T).argmax(axis=1)
        sizes = np.bincount(group, minlength=len(centres))
        if sizes.min() >= least_members:
            return group
        centres = np.delete(centres, sizes.argmin(), axis=0)


def _silhouette(units: np.ndarray, group: np.ndarray) -> float:
    """Rousseeuw's mean silhouette width, from each group's sum and without a voter-by-voter matrix."""
    if not group.any():
        return 0.0
    member = np.eye(group.max() + 1)[group]
    cosines = units @ (units.T @ member) - member * (units**2).sum(axis=1, keepdims=True)
    distance = 1 - cosines / np.maximum(member.sum(axis=0) - member, 1)
    own, other = distance[member > 0], np.where(member > 0, np.inf, distance).min(axis=1)
    return float(np.mean((other - own) / np.maximum(np.maximum(own, other), 1e-9)))
