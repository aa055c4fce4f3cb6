"""Every scoring method, by name."""

import time
import warnings
from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING

from scoring.base.errors import InputError

if TYPE_CHECKING:
    from scoring.problem import Fit, Options, Problem

# Each module has `fit(problem, options) -> Fit`. They load on first use, as numba and cvxpy are slow to.
METHODS = {
    "ordinal": "scoring.ordinal.fit",
    "hinge": "scoring.hinge.fit",
    "trueskill": "scoring.baselines.trueskill",
    "wins": "scoring.baselines.wins",
    "feedback-arc": "scoring.baselines.feedback_arc",
}
DEFAULT_METHOD = "ordinal"


def fit_scores(problem: "Problem", method: str = DEFAULT_METHOD, options: "Options | None" = None) -> "Fit":
    from scoring.base.checks import require_type
    from scoring.problem import Options, Problem

    options = options or Options()
    require_type("problem", problem, Problem)
    require_type("options", options, Options)
    if method not in METHODS:
        raise InputError(f"There is no method “{method}”. Choose one of: {', '.join(METHODS)}.")
    if method != "hinge" and (options.solver != "fast" or options.preset):
        raise InputError(f"A solver or a preset applies to the hinge method only, not to {method}.")
    if problem.images == 0:
        raise InputError("There are no images to score yet. Import some first.")
    _warn_of_binary_codes(problem)
    fit_method = import_module(METHODS[method]).fit
    started = time.perf_counter()
    fit: Fit = fit_method(problem, options)
    if "unlinked_groups" not in fit.settings and (unlinked := _count_unlinked(problem)):
        fit = replace(fit, settings={**fit.settings, "unlinked_groups": unlinked})
    # A method with a choice of solvers times the solver itself.
    return replace(fit, solve_seconds=fit.solve_seconds or time.perf_counter() - started)


def _count_unlinked(problem: "Problem") -> int:
    from scoring.connectivity import unlinked_groups

    votes = problem.votes
    return max(int(unlinked_groups(votes.left, votes.right, votes.per_image(problem.images)).max()), 0)


def _warn_of_binary_codes(problem: "Problem") -> None:
    """Only a warning, since a file that lists the winner first and has many ties looks the same."""
    outcome = problem.votes.outcome
    if len(outcome) >= 50 and outcome.min() == 0 and 0.35 < outcome.mean() < 0.65:
        warnings.warn(
            "About half of the outcomes are 0, and none is -1. 0 means a tie: if yours means that the right "
            "image won, change it to -1.",
            stacklevel=3,
        )
