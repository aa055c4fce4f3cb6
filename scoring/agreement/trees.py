"""Pruning dendrograms so that no branch reveals a small set of voters."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Branch:
    voters: int
    distance: float  # at which it splits; or, with no parts, the greatest between two of its voters
    parts: tuple["Branch", ...] = ()

    def walk(self, depth: int = 0) -> Iterator[tuple["Branch", int]]:
        yield self, depth
        for part in self.parts:
            yield from part.walk(depth + 1)


def pruned_tree(linkage: np.ndarray, least_voters: int) -> Branch:
    """Build the tree, adding any branch that is too small to the largest part of its sibling."""
    branches = [Branch(1, 0.0)] * (len(linkage) + 1)
    for one, other, distance, voters in linkage:
        small, large = sorted((branches[int(one)], branches[int(other)]), key=lambda branch: branch.voters)
        if small.voters >= least_voters:
            branches.append(Branch(int(voters), float(distance), (large, small)))
        else:
            branches.append(
                _grown(large, small.voters) if large.parts else Branch(int(voters), float(distance))
            )
    return branches[-1]


def _grown(branch: Branch, voters: int) -> Branch:
    parts = (_grown(branch.parts[0], voters), branch.parts[1]) if branch.parts else ()
    return Branch(branch.voters + voters, branch.distance, parts)
