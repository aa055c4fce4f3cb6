"""What a fit claims where the votes know little: groups that were kept apart, and coin flips."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from scoring.methods import METHODS, fit_scores
from scoring.pairs import PairSampler
from scoring.places import Places
from scoring.problem import Problem
from scoring.reliability import reliability_of
from scoring.surface import Surface
from scoring.votes import Votes
from tests.scoring.ordinal.studies import city_study, coverage, fit, join, logit_votes, places_at


def votes_on(truth, left, right, rng):
    seen = truth[left] - truth[right] + rng.logistic(size=len(left))
    return Votes(left, right, np.sign(seen) * (np.abs(seen) > 0.5), np.arange(len(left)) % 50)


def kept_apart(sizes, means, bridges, seed=0):
    """Groups that are voted on within themselves, and by `bridges` votes between each and the next."""
    rng, starts = np.random.default_rng(seed), np.cumsum([0, *sizes])
    truth = rng.normal(size=starts[-1]) + np.repeat(means, sizes)
    parts = []
    for start, end in pairwise(starts):
        within = logit_votes(truth[start:end], 10 * (end - start), rng)
        parts.append(replace(within, left=within.left + start, right=within.right + start))
    for start, middle, end in zip(starts, starts[1:], starts[2:], strict=False):
        parts.append(
            votes_on(truth, rng.integers(start, middle, bridges), rng.integers(middle, end, bridges), rng)
        )
    return truth, Problem(join(*parts), Places.unknown(len(truth)))


def said(fitted):
    return " ".join(reliability_of(fitted.settings).sentences)


@pytest.mark.parametrize("bridges", [0, 1, 10, 200])
def test_intervals_cover_the_truth_however_few_votes_link_the_groups(bridges):
    """A group's images all err together, so it takes several studies to tell."""
    designs = ((100, 100), (1.2, -1.2)), ((170, 30), (0, 2.5)), ((60, 60, 60), (1.5, 0, -1.5))
    studies = (kept_apart(*design, bridges, seed) for design in designs for seed in range(3))
    assert np.mean([coverage(fit(problem), truth) for truth, problem in studies]) > 0.8


def test_unlinked_groups_are_named_and_no_number_of_votes_is_promised():
    fitted = fit(kept_apart((100, 100), (1, -1), 0)[1])
    verdict = reliability_of(fitted.settings)
    assert (verdict.state, verdict.label, fitted.settings["votes_to_reliability"]) == (
        "unlinked",
        "not known",
        None,
    )
    assert "2 groups with no vote between them" in said(fitted)
    assert "would bring it" not in said(fitted)
    assert fitted.settings["reliability_within_groups"] == pytest.approx(0.8, abs=0.08)


def test_a_few_votes_between_groups_set_their_order_and_are_called_few():
    _, problem = kept_apart((100, 100), (1.5, -1.5), 5)
    fitted = fit(problem)
    for scores in (fitted.score, fitted.unsmoothed):
        assert scores[:100].mean() > scores[100:].mean() + 2
    assert "2 groups with few votes between them" in said(fitted)
    assert "would bring it" not in said(fitted)
    np.testing.assert_allclose(fit(problem, fitted.state).score, fitted.score, atol=0.05)


def test_a_stray_group_is_named_but_leaves_the_study_its_figure():
    fitted = fit(kept_apart((1500, 3), (0, 0), 0)[1])
    assert reliability_of(fitted.settings).value > 0.7
    assert "no vote between them" in said(fitted)


def test_a_place_between_unlinked_groups_is_as_uncertain_as_they_are():
    places = places_at(*np.random.default_rng(0).uniform(0, 5000, (2, 200)))
    fitted = fit(replace(kept_apart((100, 100), (0, 0), 0)[1], places=places))
    surface = Surface(places, fitted.state, fitted.score, fitted.calibration)
    estimate = surface.at(places.lat[0] + 0.001, places.lon[0])
    assert estimate.high - estimate.low > np.median(fitted.high - fitted.low)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_names_unlinked_groups_and_allows_for_them(method):
    truth, problem = kept_apart((40, 40), (1.2, -1.2), 0)
    fitted = fit_scores(problem, method)
    assert "2 groups with no vote between them" in said(fitted)
    if fitted.low is not None:
        true_score = replace(fitted.calibration, centre=0, slope=1).score(truth - truth.mean())
        assert np.mean((fitted.low <= true_score) & (true_score <= fitted.high)) > 0.85


def test_the_sampler_links_unlinked_groups():
    truth, problem = kept_apart((100, 100), (1, -1), 0)
    fitted, rng = fit(problem), np.random.default_rng(0)
    for _ in range(2):
        sampler = PairSampler(fitted.score, fitted.low, fitted.high, problem.votes.per_image(200), rng)
        left, right = np.array([sampler.draw()[:2] for _ in range(100)]).T
        assert np.mean((left < 100) != (right < 100)) > 0.2
        problem = replace(problem, votes=join(problem.votes, votes_on(truth, left, right, rng)))
        fitted = fit(problem, fitted.state)
    assert reliability_of(fitted.settings).state == "measured"
    assert coverage(fitted, truth) > 0.84


@pytest.mark.parametrize(
    ("images", "votes"), [(300, 200), (300, 330), (300, 500), (300, 900), (12, 40), (40, 3000)]
)
def test_random_pairs_are_not_taken_for_groups(images, votes):
    for seed in range(3):
        settings = fit(city_study(images, votes, 0.5, seed)[1]).settings
        assert (settings["unlinked_groups"], settings["weakly_linked_groups"]) == (0, 0)


@pytest.mark.parametrize(
    ("images", "votes", "words"), [(100, 100, "too few"), (100, 2000, "no better than coin flips")]
)
def test_coin_flips_get_no_reliability_and_no_advice_to_go_on(images, votes, words):
    for seed in range(4):
        flips = logit_votes(np.zeros(images), votes, np.random.default_rng(seed))
        fitted = fit(replace(city_study(images, 0)[1], votes=flips))
        assert (fitted.settings["reliability"], fitted.settings["votes_to_reliability"]) == (0, None)
        assert words in said(fitted)
        assert "Reliability so far" not in said(fitted)


def test_faint_differences_are_not_called_coin_flips():
    rng = np.random.default_rng(0)
    votes = logit_votes(rng.normal(0, 0.35, 200), 4000, rng)
    assert "would bring it to 0.8" in said(fit(Problem(votes, Places.unknown(200))))


def test_runs_of_the_first_release_are_read_as_far_as_they_say():
    old = {"spread": 1.1, "unlinked_groups": 0, "reliability": 0.61, "votes_to_reliability": 1643}
    assert reliability_of(old).sentences == [
        "Reliability so far: 0.61. About 1,643 more votes would bring it to 0.8."
    ]
    apart = reliability_of(old | {"unlinked_groups": 1})
    assert (apart.value, apart.votes_to_go, apart.state) == (None, None, "unlinked")
    assert (reliability_of({}).label, reliability_of({}).sentences) == ("–", [])
