import numpy as np
import pytest
from scipy.stats import norm

from scoring.base.errors import InputError
from scoring.distances.straight import straight_neighbours
from scoring.simulation.city import simulate_city
from scoring.simulation.voters import cast_votes, simulate_votes
from scoring.votes import EQUAL, LEFT


def city(roughness=0.0):
    return simulate_city(roughness=roughness, rng=np.random.default_rng(0))


def test_the_city_is_the_papers():
    places, truth = city().places, city().truth
    assert len(truth) == 2544
    assert 0 <= truth.min() < 0.5 < 9.5 < truth.max() <= 10
    assert len(set(places.year)) == 5
    assert straight_neighbours(places, radius_m=400, count=8).distance_m == pytest.approx(333, rel=0.01)


@pytest.mark.parametrize("roughness", [0.3, 0.7, 1.0])
def test_roughness_is_a_share_of_the_same_variance(roughness):
    smooth, rough = city().truth, city(roughness).truth
    assert np.corrcoef(smooth, rough)[0, 1] ** 2 == pytest.approx(1 - roughness, abs=0.04)
    assert rough.std() == pytest.approx(smooth.std(), rel=0.05)


@pytest.mark.parametrize("noise", [1.0, 2.0, 4.0])
def test_votes_follow_equations_8_and_9(noise):
    sides = np.zeros(100_000, int), np.ones(100_000, int)
    outcome = cast_votes(np.array([6.4, 3.6]), *sides, noise=noise, rng=np.random.default_rng(0))
    chance = norm.pdf(np.arange(-10, 11), 2, noise)
    assert np.mean(outcome == LEFT) == pytest.approx(chance[11:].sum() / chance.sum(), abs=0.005)
    assert np.mean(outcome == EQUAL) == pytest.approx(chance[10] / chance.sum(), abs=0.005)


def test_no_image_meets_itself():
    votes = simulate_votes(np.array([2.0, 5.0, 8.0]), 300, rng=np.random.default_rng(0))
    assert (votes.left != votes.right).all()


@pytest.mark.parametrize(
    "mistake",
    [
        lambda rng: simulate_city(0, rng=rng),
        lambda rng: simulate_city(9, roughness=70, rng=rng),
        lambda rng: simulate_votes(np.zeros(1), 5, rng=rng),
        lambda rng: simulate_votes(np.zeros(3), 5, noise=0, rng=rng),
    ],
)
def test_mistakes_get_a_message(mistake):
    with pytest.raises(InputError):
        mistake(np.random.default_rng(0))
