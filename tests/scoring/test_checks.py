"""What the library does with arrays that are miscoded, misaligned or merely of another type."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from scoring.agreement.comparisons import comparisons_of
from scoring.agreement.typical import typical_attributes
from scoring.base.errors import InputError
from scoring.distances.osm import fetch_streets
from scoring.evaluation.comparison import compare_methods
from scoring.evaluation.rank_error import rank_error_panel
from scoring.methods import fit_scores
from scoring.pairs import PairSampler
from scoring.places import Neighbours, Places
from scoring.planning import votes_needed
from scoring.problem import Options, Problem
from scoring.scale import Calibration
from scoring.simulation.city import simulate_city
from scoring.simulation.voters import simulate_votes
from scoring.surface import Surface
from scoring.votes import NOBODY, Votes

nan, rng = np.nan, np.random.default_rng
CITY = simulate_city(30, rng=rng(0))
VOTES = simulate_votes(CITY.truth, 300, rng=rng(0))
PROBLEM = Problem(VOTES, CITY.places)
GOOD = {"left": [0, 1, 2], "right": [1, 2, 0], "outcome": [1, 0, -1], "voter": [7, 7, NOBODY]}
LISBON = {"lat": [38.7, 38.8], "lon": [-9.1, -9.2], "year": [2020, nan]}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"outcome": [1, 2, 2]}, r"`outcome\[1\]` is 2 \(1 more like it\).*-1 where the right"),
        ({"outcome": [1, 0.5, 0]}, r"`outcome\[1\]` is 0.5"),
        ({"outcome": [1, nan, 0]}, r"`outcome\[1\]` is nan"),
        ({"outcome": [True, False, True]}, "True and False"),
        ({"outcome": ["left", "equal", "right"]}, "array of numbers.*1 where the left"),
        ({"outcome": np.array([1, 0, 255], np.uint8)}, "is 255"),
        ({"outcome": np.ma.masked_equal([1, 0, -1], 0)}, "is nan"),
        ({"outcome": [1, 0]}, "`right` has 3, `outcome` has 2"),
        ({"left": [0, -1, 2]}, r"`left\[1\]` is -1"),
        ({"right": [1, 2, 0.5]}, r"`right\[2\]` is 0.5"),
        ({"right": [1, None, 0]}, r"`right\[1\]` is nan"),
        ({"right": [1, 1, 0]}, r"`right\[1\]` is 1.*with itself"),
        ({"left": [[0], [1], [2]]}, r"flat array.*\(3, 1\)"),
        ({"left": ["a", "b", "c"]}, "Number the images"),
        ({"voter": [7, -5, 7]}, r"`voter\[1\]` is -5"),
        ({"voter": [7, nan, 7]}, "-1 where the voter is not known"),
        ({"voter": [7, 2.0**60, 7]}, r"`voter\[1\]`"),
        ({"voter": None}, "`voter`"),
    ],
)
def test_votes_that_would_give_noise_are_refused(change, message):
    with pytest.raises(InputError, match=message):
        Votes(**GOOD | change)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"lat": [139.7, 139.8], "lon": [35.6, 35.7]}, "swapped"),
        ({"lat": [4_287_000, 4_288_000], "lon": [487_000, 488_000]}, "WGS 84"),
        ({"lon": [-9.1, 487_000]}, r"`lon\[1\]`.*WGS 84"),
        ({"lat": [38.7, np.inf]}, "Use NaN"),
        ({"year": [1.6e9, nan]}, "2019.5"),
        ({"year": np.array(["2020-01", "2021-01"], "M8[D]")}, "`year` must be an array of numbers"),
        ({"year": [2020]}, "`year` has 1"),
    ],
)
def test_places_that_are_not_degrees_and_years_are_refused(change, message):
    with pytest.raises(InputError, match=message):
        Places(**LISBON | change)


def linking(first, second, distance_m):
    return replace(PROBLEM, find_neighbours=lambda places, **_: Neighbours(first, second, distance_m))


MISTAKES = {
    "numbered from 1": lambda: Problem(
        replace(VOTES, left=VOTES.left + 1, right=VOTES.right + 1), CITY.places
    ),
    "`votes` must be a scoring.votes.Votes": lambda: Problem(CITY.places, VOTES),
    "`places` must be": lambda: Problem(VOTES, None),
    "`find_neighbours`": lambda: Problem(VOTES, CITY.places, np.ones((30, 4))),
    "`embeddings` has 29": lambda: replace(PROBLEM, embeddings=np.ones((29, 4))),
    "a row for each image": lambda: replace(PROBLEM, embeddings=np.ones(30)),
    "has a gap": lambda: replace(PROBLEM, embeddings=np.full((30, 2), [1, nan])),
    "`keys` has 3": lambda: replace(PROBLEM, keys=[1, 2, 3]),
    "key of its own": lambda: replace(PROBLEM, keys=np.zeros(30, int)),
    "`problem` must be": lambda: fit_scores(VOTES),
    "no solver": lambda: Options(solver="gurobi"),
    "no preset": lambda: Options(preset="Paper"),
    "`seed`": lambda: Options(seed=0.5),
    "`Fit.state`": lambda: Options(warm=np.zeros(30)),
    r"`distance_m\[0\]` is -5": lambda: fit_scores(linking([0], [1], [-5]), "hinge"),
    r"`distance_m\[0\]` is nan": lambda: fit_scores(linking([0], [1], [nan]), "hinge"),
    r"`first\[0\]` is -1": lambda: fit_scores(linking([-1], [1], [5]), "hinge"),
    "`tested` has 2": lambda: compare_methods(PROBLEM, tested=[True, False]),
    "True or False": lambda: compare_methods(PROBLEM, tested=np.arange(300)),
    "list of names": lambda: compare_methods(PROBLEM, "ordinal"),
    "true score": lambda: rank_error_panel(PROBLEM, [1.0, 2.0]),
    "from 0 to 100": lambda: simulate_votes([0, 100], 5, rng=rng(0)),
    r"`truth\[1\]` is nan": lambda: simulate_votes([2.0, nan], 5, rng=rng(0)),
    "`count`": lambda: simulate_votes(CITY.truth, -1, rng=rng(0)),
    "`images` must be a whole": lambda: simulate_city(2.5, rng=rng(0)),
    "whole number": lambda: votes_needed(nan),
    "`high` has 1": lambda: PairSampler([5, 5], [4, 4], [6], [0, 0], rng(0)),
    "above `high`": lambda: PairSampler([5, 5], [6, 6], [4, 4], [0, 0], rng(0)),
    r"`votes\[1\]` is nan": lambda: PairSampler([5, 5], [4, 4], [6, 6], [0, nan], rng(0)),
    "`score` has 31": lambda: Surface(CITY.places, {}, np.ones(31), Calibration()),
    "there are 20 images": lambda: comparisons_of(VOTES, np.ones((20, 2), bool)),
    r"`present\[0, 0\]` is 0.3": lambda: comparisons_of(VOTES, np.full((30, 2), 0.3)),
    "`described` has 2": lambda: comparisons_of(VOTES, np.ones((30, 2), bool), [True, True]),
    r"`score\[0\]` is nan": lambda: typical_attributes([nan, 1, 2], np.ones((3, 2), bool)),
    "`present` has 4": lambda: typical_attributes([0, 1, 2], np.ones((4, 2), bool)),
    "at least three": lambda: typical_attributes([0, 1], np.ones((2, 2), bool)),
    "west, south, east, north": lambda: fetch_streets((-9.2, 38.7), "http://127.0.0.1:9"),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_each_entry_point_names_the_mistake(message):
    with pytest.raises(InputError, match=message):
        MISTAKES[message]()


@pytest.mark.parametrize("convert", [np.ndarray.tolist, pl.Series, lambda column: column.astype(float)])
@pytest.mark.parametrize("method", ["ordinal", "wins"])
def test_lists_series_and_whole_floats_give_the_same_scores_as_arrays(convert, method):
    votes = Votes(*(convert(getattr(VOTES, name)) for name in GOOD))
    places = Places(*(convert(getattr(CITY.places, name)) for name in LISBON))
    expected = fit_scores(PROBLEM, method).score
    np.testing.assert_array_equal(fit_scores(Problem(votes, places), method).score, expected)


def test_narrow_and_unsigned_indices_cannot_overflow():
    votes = Votes(np.array([200], np.uint8), np.array([100], np.int8), np.array([1], np.uint8), [0])
    assert (votes.left * 1000, votes.right * 1000, -votes.outcome) == (200_000, 100_000, -1)


def test_ones_and_zeros_serve_as_classes():
    present = rng(0).random((30, 3)) < 0.5
    found = [comparisons_of(VOTES, each, least_appearances=1).present for each in (present, present * 1)]
    assert found[1].dtype == bool
    np.testing.assert_array_equal(*found)


def test_outcomes_coded_one_and_zero_get_a_warning():
    decided = VOTES.take(VOTES.outcome != 0)
    with pytest.warns(UserWarning, match="0 means a tie"):
        fit_scores(Problem(replace(decided, outcome=(decided.outcome > 0) * 1), CITY.places), "wins")
