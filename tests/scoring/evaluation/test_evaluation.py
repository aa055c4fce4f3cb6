import json

import numpy as np
import pytest
from PIL import Image
from scipy.stats import spearmanr

from scoring.base.errors import InputError
from scoring.evaluation import comparison
from scoring.evaluation.accuracy import accuracy, held_out_differences, paired_difference, spearman
from scoring.evaluation.comparison import compare_methods
from scoring.evaluation.folds import assign_folds
from scoring.evaluation.rank_error import CURVES, NO_PREDICTION, RANDOM, rank_error_curves, rank_error_panel
from scoring.evaluation.rank_plot import plot_rank_errors
from scoring.methods import fit_scores
from scoring.places import Places
from scoring.problem import Problem
from scoring.votes import EQUAL, LEFT, RIGHT, Votes
from tests.scoring.studies import planted, votes_of


def test_folds_are_even_and_follow_the_seed_but_not_order_sides_or_numbers():
    votes = planted(2000, 5000)[0].votes
    rng = np.random.default_rng(0)
    order, number = rng.permutation(5000), rng.permutation(2000)
    other = Votes(number[votes.right], number[votes.left], -votes.outcome, votes.voter).take(order)
    fold = assign_folds(votes)
    assert np.bincount(fold).tolist() == [1000] * 5
    assert (assign_folds(other) == fold[order]).all()
    assert np.mean(assign_folds(votes, seed=1) == fold) == pytest.approx(0.2, abs=0.03)


def test_equal_votes_spread_over_the_folds():
    votes = votes_of(*[(0, 1, LEFT), (0, 1, RIGHT)] * 500)
    assert np.bincount(assign_folds(votes)[::2]) == pytest.approx(100, abs=25)


def test_no_vote_helps_to_foretell_itself():
    votes = votes_of(*[(2 * pair, 2 * pair + 1, LEFT) for pair in range(20)])
    difference = held_out_differences(
        votes, assign_folds(votes), lambda some: np.bincount(some.left, minlength=40)
    )
    assert not difference.any()


def test_accuracy_leaves_ties_out_and_gives_wilsons_interval():
    outcome = np.array([LEFT] * 7 + [RIGHT] * 3 + [EQUAL] * 5)
    difference = np.array([1] * 7 + [0, 0, 1] + [1] * 5)
    assert accuracy(difference, outcome) == pytest.approx((0.8, 0.4902, 0.9433), abs=1e-4)
    with pytest.raises(InputError, match="votes with a winner"):
        accuracy(np.ones(1), np.array([EQUAL]))


def test_paired_intervals_cover_the_true_gain():
    rng = np.random.default_rng(0)
    draws = rng.random((1000, 400))
    gains = [paired_difference(0.75 - draw, 0.8 - draw - 0.8 * (draw < 0.08), np.ones(400)) for draw in draws]
    truth = 0.75 - (0.8 - 0.08)
    assert np.mean([gain.value for gain in gains]) == pytest.approx(truth, abs=0.003)
    assert np.mean([gain.low <= truth <= gain.high for gain in gains]) == pytest.approx(0.95, abs=0.02)


def test_comparison_finds_that_neighbours_help():
    steps = []
    rows = compare_methods(
        planted(300, 900)[0], ["hinge", "trueskill"], progress=lambda *step: steps.append(step)
    )
    hinge, trueskill = json.loads(json.dumps(rows, allow_nan=False))
    assert hinge["gain"] == pytest.approx(hinge["accuracy"] - trueskill["accuracy"])
    assert 0 < hinge["gain_low"] < hinge["gain"] < hinge["gain_high"]
    assert hinge["log_loss"] < trueskill["log_loss"] < np.log(3)
    assert trueskill["gain"] is None
    assert steps == [(done, 10) for done in range(11)]


def test_only_marked_votes_are_tested_and_each_is_hidden_from_its_fit(monkeypatch):
    problem = Problem(votes_of(*[(0, other, LEFT) for other in range(1, 101)]), Places.unknown(101))
    trained = []

    def spy(training, method, options):
        trained.extend(training.votes.right)
        return fit_scores(training, method, options)

    monkeypatch.setattr(comparison, "fit_scores", spy)
    [row] = compare_methods(problem, ["trueskill"], tested=np.arange(100) < 40)
    assert row["votes"] == 40
    assert np.bincount(trained)[1:].tolist() == [4] * 40 + [5] * 60


def test_comparison_explains_what_it_lacks():
    with pytest.raises(InputError, match="at least 30 votes with a winner, and there are"):
        compare_methods(planted(10, 20)[0])
    with pytest.raises(InputError, match="no method"):
        compare_methods(planted()[0], ["elo"])


def test_rank_errors_of_a_known_order():
    problem = Problem(votes_of((0, 1, LEFT), (0, 2, LEFT), (1, 2, LEFT)), Places.unknown(4))
    panel = rank_error_panel(problem, np.array([5, 9, 1, np.nan]), methods=["wins", NO_PREDICTION])
    assert panel.curves["wins"] == pytest.approx([1 / 3, 1, 1])
    assert panel.mean_errors() == pytest.approx({"wins": 2 / 3, NO_PREDICTION: 1})


def test_the_papers_figures_improve_with_votes_and_are_drawn(tmp_path):
    by_votes, by_noise = rows = rank_error_curves(150, methods=CURVES[2:])
    fewest, most = by_votes[0].mean_errors(), by_votes[-1].mean_errors()
    assert most["trueskill"] < fewest["trueskill"] < fewest[RANDOM]
    assert by_noise[0].mean_errors()["wins"] < by_noise[-1].mean_errors()["wins"]
    plot_rank_errors([by_votes[:2], by_noise[:1]], tmp_path / "ranks.png")  # rows of unequal length
    with Image.open(tmp_path / "ranks.png") as picture:
        assert (0xD5, 0x5E, 0x00) in {colour for _, colour in picture.convert("RGB").getcolors(10**6)}
    with pytest.raises(InputError, match=r"\.png"):
        plot_rank_errors(rows, tmp_path / "ranks.csv")


def test_spearman_equals_scipys_with_ties_and_is_zero_without_an_order():
    first, second = np.random.default_rng(0).integers(5, size=(2, 40))
    assert spearman(first, first + second) == pytest.approx(spearmanr(first, first + second).statistic)
    assert [spearman(first, np.ones(40)), spearman(first[:1], second[:1])] == [0, 0]
