import numpy as np
import pytest

from scoring.simulation.voters import cast_votes, simulate_votes
from scoring.voter_quality import ADAPTIVE, UNKNOWN, Responses, assess_voters
from scoring.votes import EQUAL, LEFT, NOBODY, RIGHT, Votes


def assess(rows, *, repeats=(), not_counted=(), times=None):
    """Rows are voter, left, right, outcome."""
    voter, left, right, outcome = np.array(rows, dtype=int).reshape(-1, 4).T
    at = np.arange(len(rows))
    times = np.full(len(rows), np.nan) if times is None else np.array(times, dtype=float)
    votes = Votes(left, right, outcome, voter)
    return assess_voters(Responses(votes, times, np.isin(at, repeats), ~np.isin(at, not_counted)))


def test_figures_of_a_small_example():
    rows = [(7, 0, 1, LEFT), (7, 1, 2, EQUAL), (7, 1, 0, LEFT), (7, 2, 1, LEFT), (9, 0, 1, RIGHT)]
    found = assess([*rows, (NOBODY, 0, 1, LEFT)], repeats=[2, 3], times=[100, 400, np.nan, 200, np.nan, 5])
    assert (found.voter.tolist(), found.votes.tolist(), found.left_share.tolist()) == ([7, 9], [4, 1], [1, 0])
    assert (found.repeats.tolist(), found.reversals.tolist()) == ([2, 0], [1, 0])
    assert found.median_ms == pytest.approx([200, np.nan], nan_ok=True)
    assert found.agreement == pytest.approx([np.nan, 0], nan_ok=True)  # the others are split on 7's vote


def test_nobody_agrees_with_themselves_or_with_the_excluded():
    assert np.isnan(assess([(1, 0, 1, LEFT)] * 30).agreement).all()
    found = assess([(1, 0, 1, LEFT), (2, 0, 1, RIGHT), (2, 0, 1, RIGHT), (3, 0, 1, LEFT)], not_counted=[1, 2])
    assert found.agreement.tolist() == [1, 0, 1]


def test_no_votes_give_no_voters():
    assert len(assess([]).voter) == 0


def test_planted_careless_voters_are_flagged_and_careful_ones_rarely():
    rng = np.random.default_rng(0)
    votes = simulate_votes(rng.uniform(0, 10, 300), 400 * 40, rng=rng)
    kind = np.minimum(votes.voter // 20, 4)  # twenty voters of each careless kind
    careless = [rng.choice([LEFT, RIGHT], len(votes)), LEFT, EQUAL]
    outcome = np.select([kind == 0, kind == 1, kind == 2], careless, votes.outcome)
    times = rng.lognormal(np.where(kind == 3, 6, 8), 0.5)
    flags = assess(np.c_[votes.voter, votes.left, votes.right, outcome], times=times).flags
    assert flags["disagrees"][:20].mean() >= 0.6
    assert (flags["one-sided"][20:40] & flags["always-equal"][40:60] & flags["fast"][60:80]).all()
    assert np.any(list(flags.values()), axis=0)[80:].mean() <= 0.01


def close_pairs(rng, truth, count):
    by_truth, first = np.argsort(truth), rng.integers(len(truth) - 12, size=count)
    return rng.permuted([by_truth[first], by_truth[first + rng.integers(1, 12, size=count)]], axis=0)


def test_honest_voters_on_close_pairs_are_not_held_to_those_on_random_ones():
    rng = np.random.default_rng(0)
    truth = rng.uniform(0, 10, 200)
    imported = simulate_votes(truth, 4000, rng=rng)
    left, right = close_pairs(rng, truth, 12 * 80)
    repeated = np.arange(len(left)) % 80 < 5
    left, right = np.r_[left, right[repeated]], np.r_[right, left[repeated]]
    voter = 1000 + np.r_[np.arange(len(repeated)), np.flatnonzero(repeated)] // 80
    outcome = np.r_[imported.outcome, cast_votes(truth, left, right, noise=4, rng=rng)]
    votes = Votes(
        np.r_[imported.left, left], np.r_[imported.right, right], outcome, np.r_[imported.voter, voter]
    )
    outcome[votes.voter < 3] *= -1
    at = np.arange(len(votes))
    is_repeat, pairing = at >= len(imported) + len(repeated), np.where(at < len(imported), UNKNOWN, ADAPTIVE)
    found = assess_voters(Responses(votes, np.full(len(at), np.nan), is_repeat, ~is_repeat, pairing))
    assert not np.any(list(found.flags.values()), axis=0)[-12:].any()
    assert found.flags["disagrees"][:3].all()
    assert found.expected_agreement[-12:].max() < 0.6 < 0.75 < found.expected_agreement[:-12].min()


def test_ties_on_close_pairs_are_no_fault_where_others_call_as_many():
    rng = np.random.default_rng(1)
    left, right = close_pairs(rng, np.arange(100), 400)
    voter = np.arange(400) // 40
    outcome = np.where((rng.random(400) < 0.75) | (voter == 0), EQUAL, rng.choice([LEFT, RIGHT], 400))
    assert assess(np.c_[voter, left, right, outcome]).flags["always-equal"].tolist() == [True] + [False] * 9


def test_a_file_that_lists_winners_first_makes_nobody_one_sided():
    votes = simulate_votes(np.linspace(0, 10, 50), 400, rng=np.random.default_rng(2))
    winner, loser = np.where(votes.outcome == RIGHT, [votes.right, votes.left], [votes.left, votes.right])
    assert not assess(np.c_[votes.voter, winner, loser, np.abs(votes.outcome)]).flags["one-sided"].any()
