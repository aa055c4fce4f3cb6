"""How often a campaign is reported where there is none: on Lisbon's real votes, and on simulated crowds."""

import argparse

import numpy as np

from benchmarks.datasets import lisbon
from benchmarks.harness import print_table
from scoring.campaigns.leaning import find_leaning
from scoring.campaigns.picking import DECIDED, SKIPPED, TIED, UNANSWERED, Served, find_picking
from scoring.methods import fit_scores
from scoring.pairs import PairSampler
from scoring.problem import Problem
from scoring.simulation.city import simulate_city
from scoring.votes import Votes

STUDIES = ((40, 1000), (300, 4000), (2500, 12_000))  # images, and pairs served
ROUNDS = 4  # the first has no scores yet, so its pairs are as good as random


def honest_study(images: int, pairs: int, rng: np.random.Generator) -> tuple[Served, Problem, np.ndarray]:
    """Voters differ in length of visit, care, ties and reloads. Some skip the hardest pairs."""
    city = simulate_city(images, roughness=0.3, rng=rng)
    lengths = np.ceil(rng.lognormal(1.5, 1.5, pairs)).astype(int) + 3
    voter = np.repeat(np.arange(pairs), lengths)[:pairs]
    care, ties = rng.uniform(0.2, 1, pairs)[voter], rng.exponential(0.7, pairs)[voter]
    skips, reloads = (rng.choice([0, 0, share], pairs)[voter] for share in (0.9, 0.5))
    unanswered = (np.arange(pairs) >= np.cumsum(lengths)[voter] - 3) | (rng.random(pairs) < reloads)
    drawn, (score, low, high) = np.zeros((3, 0), int), np.full((3, images), np.nan)
    noise = rng.logistic(size=pairs)
    for _ in range(ROUNDS):
        sampler = PairSampler(score, low, high, np.bincount(drawn[:2].ravel(), minlength=images), rng)
        drawn = np.c_[drawn, np.array([sampler.draw() for _ in range(pairs // ROUNDS)]).T]
        (left, right, is_random), so_far = drawn, slice(drawn.shape[1])
        seen = care[so_far] * (city.truth[left] - city.truth[right]) + noise[so_far]
        cases = [unanswered[so_far], np.abs(seen) < skips[so_far], np.abs(seen) < ties[so_far]]
        answer = np.select(cases, [UNANSWERED, SKIPPED, TIED], DECIDED)
        outcome = np.sign(seen).astype(np.int8) * (answer == DECIDED)
        problem = Problem(Votes(left, right, outcome, voter[so_far]).take(answer >= TIED), city.places)
        fit = fit_scores(problem)
        score, low, high = fit.score, fit.low, fit.high
    return Served(left, right, voter, answer, outcome), problem, is_random[answer >= TIED] == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=20, help="of each size")
    studies, real = parser.parse_args().studies, lisbon()
    order = np.arange(len(real.votes))
    rows: list[list[object]] = [["Lisbon", len(order), "", len(find_leaning(real, order < 0, order)), ""]]
    for images, pairs in STUDIES:
        totals = np.zeros(4, int)
        for seed in range(studies):
            served, problem, is_adaptive = honest_study(images, pairs, np.random.default_rng([images, seed]))
            picking = find_picking(served, problem.places)
            bursts = find_leaning(problem, is_adaptive, np.arange(len(problem.votes)))
            lost = len(picking.others) + sum(len(each.rows) for each in picking.campaigns)
            totals += len(problem.votes), len(picking.campaigns), len(bursts), lost
        rows.append([f"{studies} studies of {images:,} images", *totals])
    print_table(["Honest votes", "Votes", "Picked pairs", "Bursts", "Votes lost"], rows)


if __name__ == "__main__":
    main()
