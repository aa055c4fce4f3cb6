"""How often the map's 90% interval for an area holds the area's true mean score, in simulated cities."""

import argparse
from collections.abc import Iterator

import numpy as np

from benchmarks.harness import print_table
from citysafe.features.maps.estimates import Estimates, Members, average, with_posterior
from scoring.methods import fit_scores
from scoring.problem import Problem
from scoring.scale import Calibration
from scoring.simulation.city import simulate_city
from scoring.votes import Votes

SIDE, SPREAD, TIE_THRESHOLD = 48, 1.2, 0.6
# Roughness, votes to an image, and whether the votes fall in patches.
CASES = ((0.0, 4, False), (0.4, 4, False), (0.4, 1, False), (0.4, 15, False), (0.9, 4, False), (0.2, 4, True))
BLOCKS = (2, 6, 12)


def fitted_city(roughness: float, votes_each: int, patchy: bool, seed: int) -> tuple[Estimates, np.ndarray]:
    """The map's estimates, and the true scores."""
    rng = np.random.default_rng(seed)
    city = simulate_city(SIDE**2, roughness=roughness, rng=rng)
    raw = SPREAD * (city.truth - city.truth.mean()) / city.truth.std()
    row, column = np.divmod(np.arange(SIDE**2), SIDE)
    voted = np.flatnonzero((row // 6 + column // 6) % 2 if patchy else row >= 0)
    left, right = rng.choice(voted, (2, votes_each * len(voted)))
    left, right = left[left != right], right[left != right]
    seen = raw[left] - raw[right] + rng.logistic(size=len(left))
    outcome = (np.sign(seen) * (np.abs(seen) > TIE_THRESHOLD)).astype(np.int8)
    votes = Votes(left, right, outcome, np.arange(len(left)) // 40)
    fit = fit_scores(Problem(votes, city.places))
    own = Estimates.of(fit.score, votes.per_image(SIDE**2), fit.low, fit.high)
    estimates = with_posterior(own, fit.state["variance"], fit.calibration, fit.settings)
    return estimates, Calibration(tie_threshold=TIE_THRESHOLD).score(raw)


def judge_blocks(estimates: Estimates, truth: np.ndarray, block: int) -> np.ndarray:
    """For each square area: whether its interval holds, its half-width, and whether a root-n one holds."""
    row, column = np.divmod(np.arange(SIDE**2), SIDE)
    members = Members(row // block * SIDE + column // block, np.arange(SIDE**2), SIDE**2)
    means, images = average(estimates, members)
    true = average(estimates._replace(score=truth + 0 * estimates.score), members)[0].score
    margins = average(estimates._replace(score=(estimates.high - estimates.low) / 2), members)[0].score
    holds = (means.low <= true) & (true <= means.high)
    root_n_holds = np.abs(true - means.score) * np.sqrt(images) <= margins
    return np.column_stack([holds, (means.high - means.low) / 2, root_n_holds])[np.isfinite(means.score)]


def rows(seeds: range) -> Iterator[list[object]]:
    for roughness, votes_each, patchy in CASES:
        cities = [fitted_city(roughness, votes_each, patchy, seed) for seed in seeds]
        judged = [np.vstack([judge_blocks(*city, block) for city in cities]).mean(axis=0) for block in BLOCKS]
        cells = [f"{holds:.0%} ±{margin:.2f} ({root_n:.0%})" for holds, margin, root_n in judged]
        yield [roughness, f"{votes_each}{', in patches' * patchy}", *cells]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    seeds = range(2) if parser.parse_args().quick else range(100, 108)
    print("Coverage, mean half-width, and in brackets the coverage of dividing by root n.\n")
    print_table(["Roughness", "Votes per image", *(f"{block**2} images" for block in BLOCKS)], rows(seeds))
