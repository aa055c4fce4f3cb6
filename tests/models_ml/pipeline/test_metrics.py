import numpy as np
import pytest

from models_ml.pipeline.metrics import Z_90, HeldOutVotes, accuracy_figures, unexplained_spread
from scoring.scale import Calibration, fit_calibration
from tests.models_ml.scenes import simulate_votes


def judged(photos, count, hidden, seed=0):
    """Votes on photos whose log-odds a model knows but for `hidden`, its calibration, and both values."""
    random = np.random.default_rng(seed)
    known = random.normal(size=photos)
    truth = known + hidden * random.normal(size=photos)
    votes = simulate_votes(truth, count, seed + 1000)
    held_out = HeldOutVotes(votes, known[votes.left] - known[votes.right])
    return held_out, fit_calibration(held_out.difference, votes.outcome, centre=0), known, truth


@pytest.mark.parametrize("hidden", [0.3, 0.7, 1.2])
def test_nine_in_ten_true_scores_fall_in_their_interval(hidden):
    held_out, calibration, known, truth = judged(3000, 20_000, hidden)
    margin = Z_90 * unexplained_spread(held_out, calibration) / calibration.slope
    true_score = Calibration(tie_threshold=0.4).score(truth)
    inside = (calibration.score(known - margin) < true_score) & (
        true_score < calibration.score(known + margin)
    )
    assert inside.mean() == pytest.approx(0.9, abs=0.04)


def test_the_accuracy_interval_allows_for_votes_that_share_photos():
    def figures(*arguments):
        return accuracy_figures(*judged(*arguments)[:2])

    true = figures(100_000, 200_000, 1.0)["accuracy"]
    small = [figures(40, 800, 1.0, seed) for seed in range(150)]
    assert np.mean([each["low"] < true < each["high"] for each in small]) == pytest.approx(0.9, abs=0.07)


def test_overconfidence_shows_as_calibration_error():
    held_out, calibration, _, _ = judged(2000, 5000, 1.0)
    assert accuracy_figures(held_out, calibration)["calibration_error"] < 0.02
    assert accuracy_figures(held_out, Calibration(slope=5))["calibration_error"] > 0.15


def test_no_test_votes_give_no_accuracy():
    votes = simulate_votes(np.zeros(5), 0)
    assert accuracy_figures(HeldOutVotes(votes, np.empty(0)), Calibration())["accuracy"] is None
