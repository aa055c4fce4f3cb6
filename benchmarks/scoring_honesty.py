"""What `ordinal` claims where the votes know little: groups that were kept apart, and coin flips."""

import argparse
from collections.abc import Iterator
from itertools import islice, product

import numpy as np

from benchmarks.harness import print_table
from scoring.methods import fit_scores
from scoring.places import Places
from scoring.problem import Problem
from scoring.reliability import reliability_of
from scoring.simulation.city import City, simulate_city
from scoring.simulation.survey import run_survey
from scoring.simulation.voters import simulate_votes
from scoring.votes import Votes

FIRST_SEED = 2000
IMAGES, VOTES_EACH, TIE_THRESHOLD = 400, 8, 0.4
GAPS = (0.0, 1.0, 2.0, 3.0)  # between the groups' true means, in logits; images spread by 1 within them
BRIDGES = (0, 1, 5, 25, 100, 600, 1200, 2000)
STUDIES = ((20, 200), (100, 100), (100, 1000), (500, 500), (500, 3000))  # images and votes


def vote(truth: np.ndarray, left: np.ndarray, right: np.ndarray, rng: np.random.Generator) -> Votes:
    seen = truth[left] - truth[right] + rng.logistic(size=len(left))
    return Votes(left, right, np.sign(seen) * (np.abs(seen) > TIE_THRESHOLD), np.arange(len(left)) // 40)


def random_pairs(images: int, count: int, rng: np.random.Generator) -> np.ndarray:
    left = rng.integers(images, size=count)
    return np.array([left, (left + rng.integers(1, images, size=count)) % images])


def two_groups(gap: float, bridges: int, seed: int) -> float:
    """The share of images whose interval holds the truth."""
    rng, half = np.random.default_rng(seed), IMAGES // 2
    truth = rng.normal(size=IMAGES) + np.repeat([gap / 2, -gap / 2], half)
    within = [start + random_pairs(half, VOTES_EACH * half, rng) for start in (0, half)]
    pairs = np.hstack([*within, rng.integers(half, size=(2, bridges)) + np.array([[0], [half]])])
    pairs = rng.permuted(rng.permutation(pairs, axis=1), axis=0)
    fit = fit_scores(Problem(vote(truth, *pairs, rng), Places.unknown(IMAGES)))
    score = fit.calibration.score(truth - truth.mean() + fit.calibration.centre)
    return float(np.mean((fit.low <= score) & (score <= fit.high)))


def reported_state(images: int, votes: int, pairs: str, is_coin: bool, seed: int) -> str | None:
    rng = np.random.default_rng(seed)
    city = simulate_city(images, roughness=0.7, rng=rng)
    city = City(city.places, np.zeros(images)) if is_coin else city
    if pairs == "chosen":
        fit = next(islice(run_survey(city, votes_per_run=votes // 4, rng=rng), 3, None))[1]
    else:
        fit = fit_scores(Problem(simulate_votes(city.truth, votes, rng=rng), city.places))
    return reliability_of(fit.settings).state


def signal_rows(coin_seeds: range, real_seeds: range) -> Iterator[list[object]]:
    for (images, votes), pairs in product(STUDIES, ("random", "chosen")):
        coin = [reported_state(images, votes, pairs, True, seed) for seed in coin_seeds]
        real = [reported_state(images, votes, pairs, False, seed) for seed in real_seeds]
        false_signals = sum(state not in ("chance", "too_few_votes") for state in coin)
        missed = (f"{real.count(state)} of {len(real)}" for state in ("too_few_votes", "chance"))
        yield [images, votes, pairs, f"{false_signals} of {len(coin)}", *missed]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="two studies of each kind, not 30 and 100")
    few, many = (2, 2) if parser.parse_args().quick else (30, 100)
    seeds = range(FIRST_SEED, FIRST_SEED + many)
    print_table(
        ["Votes between the groups", *(f"Cover, gap {gap:g}" for gap in GAPS)],
        (
            [bridges, *(f"{np.mean([two_groups(gap, bridges, s) for s in seeds[:few]]):.0%}" for gap in GAPS)]
            for bridges in BRIDGES
        ),
    )
    header = [
        "Images",
        "Votes",
        "Pairs",
        "Coin flips given a figure",
        "Real votes: too few",
        "Real votes: chance",
    ]
    print_table(header, signal_rows(seeds, seeds[:few]))


if __name__ == "__main__":
    main()
