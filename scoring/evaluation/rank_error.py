"""How far each method's ranks lie from a known truth: Figures 7 and 8 of Costa (2019)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import rankdata

from scoring.base import checks
from scoring.base.errors import InputError
from scoring.methods import fit_scores
from scoring.places import Neighbours, Places
from scoring.problem import Options, Problem
from scoring.simulation.city import simulate_city
from scoring.simulation.voters import simulate_votes

PAPER_IMAGES, PAPER_RADIUS_M = 2544, 1000.0
VOTE_COUNTS, NOISES = (5000, 8000, 20_000, 40_000, 80_000), (1.0, 2.0, 3.0, 4.0)
USUAL_VOTES, USUAL_NOISE = 8000, 2.0
PAPER_HINGE, VOTES_ONLY, RANDOM, NO_PREDICTION = (
    "hinge, paper's weights",
    "hinge, votes only",
    "random",
    "no prediction",
)
CURVES = ("ordinal", "hinge", PAPER_HINGE, VOTES_ONLY, "trueskill", "wins", RANDOM, NO_PREDICTION)


@dataclass(frozen=True)
class Panel:
    title: str
    # Per method, entry k is the share of images whose rank is within k places of their true rank.
    curves: dict[str, np.ndarray]

    def mean_errors(self) -> dict[str, float]:
        return {name: float((1 - curve).sum()) for name, curve in self.curves.items()}


def rank_error_curves(
    images: int = PAPER_IMAGES,
    *,
    roughness: float = 0.0,
    methods: Sequence[str] = CURVES,
    seed: int = 0,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> list[list[Panel]]:
    """Simulate a city and return two rows of panels: one varies the votes, the other the noise."""
    rng = np.random.default_rng(seed)
    city = simulate_city(images, roughness=roughness, rng=rng)
    rows = [(votes, USUAL_NOISE) for votes in VOTE_COUNTS], [(USUAL_VOTES, noise) for noise in NOISES]
    cases, panels = dict.fromkeys([*rows[0], *rows[1]]), {}
    for done, (paper_votes, noise) in enumerate(cases):
        progress(done, len(cases))
        votes = simulate_votes(city.truth, round(paper_votes * images / PAPER_IMAGES), noise=noise, rng=rng)
        title = f"{len(votes):,} votes, σ = {noise:g}"
        panel = rank_error_panel(
            Problem(votes, city.places), city.truth, title=title, methods=methods, seed=seed
        )
        panels[paper_votes, noise] = panel
    progress(len(cases), len(cases))
    return [[panels[case] for case in row] for row in rows]


def rank_error_panel(
    problem: Problem, truth: np.ndarray, *, title: str = "", methods: Sequence[str] = CURVES, seed: int = 0
) -> Panel:
    """Compute the rank-error curve of each of `methods`, which are scoring methods or other `CURVES`.

    Images whose `truth` is NaN are left out.
    """
    truth = checks.numbers("truth", truth)
    known = np.isfinite(truth)
    if len(truth) != problem.images or known.sum() < 2:
        raise InputError("Rank errors need a true score for at least two images, and NaN for the others.")
    true_rank, curves = _ranks(truth[known]), {}
    for name in methods:
        error = np.abs(_ranks(_raw(problem, name, seed)[known]) - true_rank)
        curves[name] = np.cumsum(np.bincount(error, minlength=len(error))) / len(error)
    return Panel(title or f"{len(problem.votes):,} votes", curves)


def _ranks(values: np.ndarray) -> np.ndarray:
    """Rank from the highest down. Equal scores share the best of their ranks, as in the paper."""
    return rankdata(-values, method="min").astype(int)


def _raw(problem: Problem, name: str, seed: int) -> np.ndarray:
    def within_paper_radius(places: Places, *, radius_m: float, count: int) -> Neighbours:
        return problem.find_neighbours(places, radius_m=PAPER_RADIUS_M, count=count)

    if name == NO_PREDICTION:
        return np.zeros(problem.images)
    if name == RANDOM:
        return np.random.default_rng([seed, 1]).random(problem.images)
    if name in (PAPER_HINGE, VOTES_ONLY):
        places = problem.places if name == PAPER_HINGE else Places.unknown(problem.images)
        as_in_paper = replace(problem, places=places, find_neighbours=within_paper_radius)
        return fit_scores(as_in_paper, "hinge", Options(preset="paper", seed=seed)).raw
    return fit_scores(problem, name, Options(seed=seed)).raw
