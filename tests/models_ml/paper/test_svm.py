"""The solver against LIBLINEAR, which is given the same problems in its own terms."""

import numpy as np
import pytest
from sklearn.svm import LinearSVC, LinearSVR

from models_ml.paper.linear import score_margins
from models_ml.paper.svm import Solver, ranking_margins, regression_margins
from models_ml.paper.validation import without_ties
from scoring.simulation.voters import simulate_votes

PENALTY = 0.01


@pytest.fixture(params=[10, 200], ids=["few features", "more features than photos"])
def features(request):
    return np.random.default_rng(0).normal(size=(60, request.param)).astype(np.float32) / request.param**0.5


def assert_solves(features, margins, expected):
    solver = Solver(features)
    solution = solver.solve(margins, PENALTY)
    assert np.linalg.norm(solver.weights(solution) - expected) < 0.01 * np.linalg.norm(expected)
    np.testing.assert_allclose(solver.raw(solution), features @ solver.weights(solution), atol=1e-4)


def test_ranking_is_the_squared_hinge_on_differences(features):
    votes = without_ties(simulate_votes(np.linspace(0, 10, 40), 300, rng=np.random.default_rng(1)))
    peer = LinearSVC(C=1 / (2 * PENALTY * len(votes)), fit_intercept=False, tol=1e-8, dual=False)
    peer.fit(features[votes.left] - features[votes.right], votes.outcome)
    assert_solves(features, ranking_margins(votes, 60), peer.coef_[0])


def test_regression_is_the_squared_insensitive_loss(features):
    scores, loss = np.linspace(-2, 2, 40), "squared_epsilon_insensitive"
    peer = LinearSVR(epsilon=0.1, C=1 / (80 * PENALTY), loss=loss, fit_intercept=False, tol=1e-8, dual=False)
    peer.fit(features[:40], scores)
    assert_solves(features, regression_margins(np.arange(40), scores, 60), peer.coef_)


def test_photos_without_a_training_vote_get_no_target():
    votes = simulate_votes(np.linspace(0, 10, 10), 200, rng=np.random.default_rng(1))
    margins = score_margins(votes, 60)
    assert set(margins.rows.indices) == set(range(10))
    assert np.corrcoef(margins.least[:10], np.arange(10))[0, 1] > 0.9


def test_a_fit_with_no_votes_gives_no_opinion(features):
    none = simulate_votes(np.zeros(2), 0, rng=np.random.default_rng(0))
    for margins in (ranking_margins(none, 60), score_margins(none, 60)):
        assert not Solver(features).solve(margins, PENALTY).any()


def test_photos_that_are_all_alike_give_no_opinion():
    solver = Solver(np.zeros((5, 8), np.float32))
    solution = solver.solve(regression_margins(np.arange(5), np.arange(5.0), 5), PENALTY)
    assert solver.weights(solution).tolist() == [0] * 8
