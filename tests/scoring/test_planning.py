from dataclasses import replace

import numpy as np
import pytest

from scoring import planning
from scoring.base.errors import InputError
from scoring.places import Places
from scoring.planning import votes_needed
from scoring.problem import Problem
from tests.scoring.ordinal.studies import city_study, correlation, fit, logit_votes


@pytest.mark.parametrize("reliability", [0.6, 0.8, 0.9])
@pytest.mark.parametrize(
    ("figure", "spread"),
    [("fewest", planning.CLEAR_SPREAD), ("votes", planning.USUAL_SPREAD), ("most", planning.FAINT_SPREAD)],
)
def test_the_planned_votes_reach_the_reliability(reliability, figure, spread):
    rng = np.random.default_rng(0)
    truth = rng.normal(0, spread, 1500)
    votes = logit_votes(truth, getattr(votes_needed(1500, reliability), figure), rng)
    reached = correlation(truth, fit(Problem(votes, Places.unknown(1500))).raw) ** 2
    assert reached == pytest.approx(reliability, abs=0.035)


@pytest.mark.parametrize("roughness", [0.0, 0.7, 1.0])
def test_the_votes_still_needed_get_a_study_there(roughness):
    truth, problem = city_study(1000, 20_000, roughness)

    def after(count):
        return fit(replace(problem, votes=problem.votes.take(np.arange(count))))

    so_far = 250 if roughness == 0 else 1500
    finished = after(so_far + after(so_far).settings["votes_to_reliability"])
    assert correlation(truth, finished.raw) ** 2 == pytest.approx(0.8, abs=0.06)
    assert after(20_000).settings["votes_to_reliability"] == 0


def test_without_votes_there_is_no_telling():
    settings = fit(city_study(50, 0)[1]).settings
    assert (settings["reliability"], settings["votes_to_reliability"]) == (0, None)


def test_the_plan_states_its_figures_and_assumptions():
    plan = votes_needed(2000)
    assert plan.fewest < plan.votes < plan.most
    assert f"About {plan.votes:,} votes for 2,000 images" in str(plan)
    assert "random pairs" in str(plan)


@pytest.mark.parametrize(
    ("images", "reliability"), [(1, 0.8), (-5, 0.8), (10, 0), (10, 1), (10, 80), (10, np.nan)]
)
def test_impossible_plans_get_a_message(images, reliability):
    with pytest.raises(InputError):
        votes_needed(images, reliability)
