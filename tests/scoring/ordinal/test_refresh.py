import io
import json
from dataclasses import astuple, replace

import numpy as np
import pytest

from scoring.distances.straight import straight_neighbours
from scoring.places import Places
from scoring.problem import Problem
from scoring.votes import Votes
from tests.scoring.ordinal.studies import city_study, fit


@pytest.fixture(scope="module")
def problem():
    truth, study = city_study(600, 4000, roughness=0.4)
    embeddings = np.random.default_rng(1).normal(size=(600, 12)) + 0.2 * truth[:, None]
    return replace(study, embeddings=embeddings, keys=7 * np.arange(600))


def first_votes(problem, count):
    return replace(problem, votes=problem.votes.take(np.arange(count)))


def keep_images(problem, kept):
    index = np.full(problem.images, -1)
    index[kept] = np.arange(len(kept))
    votes = problem.votes.take((index[problem.votes.left] >= 0) & (index[problem.votes.right] >= 0))
    votes = replace(votes, left=index[votes.left], right=index[votes.right])
    places = Places(*np.array(astuple(problem.places))[:, kept])
    embeddings, keys = (None if each is None else each[kept] for each in (problem.embeddings, problem.keys))
    return Problem(votes, places, embeddings=embeddings, keys=keys)


def test_a_refresh_from_stored_state_matches_a_cold_fit(problem):
    earlier, file = fit(first_votes(problem, 3900)), io.BytesIO()
    np.savez(file, allow_pickle=False, **earlier.state)
    file.seek(0)
    warm, cold = fit(problem, dict(np.load(file))), fit(problem)
    assert (warm.settings["retuned"], cold.settings["retuned"]) == (False, True)
    assert json.loads(json.dumps(warm.settings, allow_nan=False))["smoothing"] == ["place", "photos"]
    np.testing.assert_allclose(warm.score, cold.score, atol=0.12)
    assert np.abs(warm.score - cold.score).mean() < np.abs(earlier.score - cold.score).mean() / 2


def test_a_refresh_follows_images_that_come_go_and_move(problem):
    earlier = fit(keep_images(problem, np.arange(592)))
    now = keep_images(problem, np.random.default_rng(0).permutation(np.arange(8, 600)))
    warm = fit(now, earlier.state)
    assert not warm.settings["retuned"]
    assert np.abs(warm.score - fit(now).score).mean() < 0.05


def test_small_steps_add_up_to_a_new_tuning(problem):
    state, retuned = None, []
    for count in range(3000, 3601, 120):
        fitted = fit(first_votes(problem, count), state)
        state = fitted.state
        retuned.append(fitted.settings["retuned"])
    assert retuned == [True, False, False, True, False, False]


def walking(places, **search):
    return replace(straight_neighbours(places, **search), kind="walking")


@pytest.mark.parametrize(
    "change",
    [
        lambda problem: {"votes": replace(problem.votes, outcome=-problem.votes.outcome)},
        lambda problem: {"embeddings": problem.embeddings[::-1]},
        lambda problem: {"embeddings": problem.embeddings[:, :10]},
        lambda problem: {"embeddings": None},
        lambda problem: {"places": Places.unknown(problem.images)},
        lambda problem: {"find_neighbours": walking},
    ],
)
def test_a_changed_study_is_tuned_again(problem, change):
    changed = replace(problem, **change(problem))
    np.testing.assert_array_equal(fit(changed, fit(problem).state).score, fit(changed).score)


@pytest.mark.parametrize("placed", [True, False])
def test_order_sides_and_numbering_change_nothing(problem, placed):
    if not placed:
        problem = Problem(problem.votes.take(np.arange(700)), Places.unknown(600))
    rng = np.random.default_rng(0)
    images = rng.permutation(600)
    moved = keep_images(problem, images)
    votes = moved.votes.take(rng.permutation(len(moved.votes)))
    swapped = Votes(votes.right, votes.left, -votes.outcome, 500 - votes.voter)
    one, other = fit(problem), fit(replace(moved, votes=swapped))
    # Mirror-image branches of the vote graph may trade their probes, which shows in the intervals alone.
    for column, tolerance in {"score": 1e-3, "unsmoothed": 1e-3, "low": 0.02, "high": 0.02}.items():
        np.testing.assert_allclose(getattr(other, column), getattr(one, column)[images], atol=tolerance)
