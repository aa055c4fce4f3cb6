"""How carefully each voter seems to have voted. A flag is a reason to look, never a verdict."""

from dataclasses import dataclass

import numpy as np

from scoring.votes import EQUAL, LEFT, NOBODY, Votes

FAST_MS, LEAST_TIMED = 800, 10
LEAST_VOTES = 20  # below this, no share raises a flag
ONE_SIDED, ALWAYS_EQUAL, NEAR_CHANCE = 0.75, 0.8, 0.55
SIDE_DEVIATIONS, AGREEMENT_DEVIATIONS = 3.0, 2.5
LEAST_REVERSALS = 3


@dataclass(frozen=True)
class Responses:
    """One entry for each vote, planned repeats included."""

    votes: Votes
    response_ms: np.ndarray  # NaN where unknown
    is_repeat: np.ndarray  # of an earlier vote of that voter, with the sides swapped
    counts: np.ndarray  # whether other voters are held against it


@dataclass(frozen=True)
class Assessment:
    """One entry for each voter. A share is NaN where there is nothing to take it of."""

    voter: np.ndarray
    votes: np.ndarray
    median_ms: np.ndarray
    left_share: np.ndarray  # of the votes that are not ties
    agreement: np.ndarray  # of those, where the other voters lean either way
    repeats: np.ndarray
    reversals: np.ndarray  # repeats that the other image won; a change to or from a tie is none
    flags: dict[str, np.ndarray]


def assess_voters(responses: Responses) -> Assessment:
    keys, voter = np.unique(responses.votes.voter, return_inverse=True)
    named, outcome = keys != NOBODY, responses.votes.outcome

    def count(rows: np.ndarray) -> np.ndarray:
        return np.bincount(voter[rows], minlength=len(keys))[named]

    timed = ~np.isnan(responses.response_ms)
    votes, decided, lefts = count(np.full(len(voter), True)), count(outcome != EQUAL), count(outcome == LEFT)
    median_ms = _medians(voter[timed], responses.response_ms[timed], len(keys))[named]
    lean = np.where(responses.is_repeat, 0, outcome * _lead_among_others(responses, voter))
    compared, agreed = count(lean != 0), count(lean > 0)
    earlier, has_earlier = _earlier_outcomes(responses, voter)
    repeats, reversals = count(has_earlier), count(earlier * outcome > 0)
    flags = {
        "fast": (count(timed) >= LEAST_TIMED) & (median_ms < FAST_MS),
        "one-sided": _favours_a_side(lefts, decided),
        "always-equal": (votes >= LEAST_VOTES) & (votes - decided >= ALWAYS_EQUAL * votes),
        "inconsistent": (reversals >= LEAST_REVERSALS) & (2 * reversals > repeats),
        "disagrees": _agrees_by_chance(agreed, compared),
    }
    shares = _share(lefts, decided), _share(agreed, compared)
    return Assessment(keys[named], votes, median_ms, *shares, repeats, reversals, flags)


def _lead_among_others(responses: Responses, voter: np.ndarray) -> np.ndarray:
    """Left minus right in net wins per showing, with all of the vote's own voter left out."""
    votes, weight = responses.votes, np.tile(responses.counts & ~responses.is_repeat, 2)
    image, net_win = np.r_[votes.left, votes.right], np.r_[votes.outcome, -votes.outcome]
    own = _numbered(np.tile(voter, 2), image)

    def of_others(values: np.ndarray) -> np.ndarray:
        return np.bincount(image, values)[image] - np.bincount(own, values)[own]

    left, right = (of_others(weight * net_win) / (of_others(weight) + 2)).reshape(2, -1)
    return left - right


def _earlier_outcomes(responses: Responses, voter: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each repeat, the outcome of the vote that it mirrors, and whether there is one."""
    rows = np.flatnonzero(np.isin(voter, voter[responses.is_repeat]))
    votes, is_repeat = responses.votes.take(rows), responses.is_repeat[rows]
    first, second = np.where(is_repeat, [votes.right, votes.left], [votes.left, votes.right])
    pair = _numbered(voter[rows], _numbered(first, second))
    of_pair = np.full(len(rows), np.nan)
    of_pair[pair[~is_repeat]] = votes.outcome[~is_repeat]
    earlier = np.full(len(voter), np.nan)
    earlier[rows[is_repeat]] = of_pair[pair[is_repeat]]
    return np.nan_to_num(earlier), ~np.isnan(earlier)


def _numbered(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The same small number for the same two values."""
    both = first.astype(np.int64) * (int(second.max(initial=0)) + 1) + second
    return np.unique(both, return_inverse=True)[1]


def _medians(group: np.ndarray, values: np.ndarray, groups: int) -> np.ndarray:
    sizes = np.bincount(group, minlength=groups)
    ordered, start = np.append(values[np.lexsort((values, group))], np.nan), np.cumsum(sizes) - sizes
    return np.where(sizes > 0, (ordered[start + (sizes - 1) // 2] + ordered[start + sizes // 2]) / 2, np.nan)


def _favours_a_side(lefts: np.ndarray, decided: np.ndarray) -> np.ndarray:
    """Sides are drawn at random, so a careful voter's are coin tosses."""
    most = np.maximum(lefts, decided - lefts)
    is_beyond_chance = 2 * most - decided > SIDE_DEVIATIONS * np.sqrt(decided)
    return (decided >= LEAST_VOTES) & (most >= ONE_SIDED * decided) & is_beyond_chance


def _agrees_by_chance(agreed: np.ndarray, compared: np.ndarray) -> np.ndarray:
    """Near a coin's share, and clearly below what this study's voters usually reach."""
    usual = agreed.sum() / max(compared.sum(), 1)
    is_low = usual * compared - agreed > AGREEMENT_DEVIATIONS * np.sqrt(compared * usual * (1 - usual))
    return (compared >= LEAST_VOTES) & (agreed <= NEAR_CHANCE * compared) & is_low


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return np.where(whole > 0, part / np.maximum(whole, 1), np.nan)
