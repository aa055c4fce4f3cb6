"""Fits a small study by each method, which leaves numba's compiled kernels in its cache."""

import numpy as np

from scoring.methods import METHODS, fit_scores
from scoring.problem import Problem
from scoring.simulation.city import simulate_city
from scoring.simulation.voters import simulate_votes

if __name__ == "__main__":
    rng = np.random.default_rng(0)
    city = simulate_city(500, rng=rng)
    problem = Problem(simulate_votes(city.truth, 2000, rng=rng), city.places)
    for method in METHODS:
        fit_scores(problem, method)
