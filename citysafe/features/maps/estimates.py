"""Scores with intervals, and the intervals of their averages and differences. It uses no Django."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import scipy  # its submodules load on first use, which keeps processes quick to start

from scoring.scale import Calibration
from scoring.surface import INTERVAL_Z

LEAST_VOTES = 5  # on the images of an area; with fewer it is left blank
INFORMED = 0.8  # an image without votes is shown once its variance is below this share of the prior's


class Estimates(NamedTuple):
    """Scores with one entry per image or area. `score` is NaN where no data supports one."""

    score: np.ndarray
    low: np.ndarray  # 90% interval, or NaN
    high: np.ndarray
    votes: np.ndarray  # NaN where the score does not rest on the image's votes
    # These two are NaN unless `with_posterior` has filled them in.
    prior_margin: np.ndarray  # half the interval that the image would have with no votes
    evidence: np.ndarray  # the precision from its own votes, as a multiple of the prior's

    @classmethod
    def of(cls, score: np.ndarray, votes: np.ndarray, *interval: np.ndarray) -> "Estimates":
        unknown = np.full(len(score), np.nan)
        low, high = interval or (unknown, unknown)
        return cls(score, low, high, votes, unknown, unknown)

    def only(self, supported: np.ndarray) -> "Estimates":
        """Blank the entries that are not `supported`."""
        score, low, high = (np.where(supported, values, np.nan) for values in self[:3])
        return self._replace(score=score, low=low, high=high)


class Members(NamedTuple):
    """The images that count towards each area, with one entry for each (area, image) pair."""

    area: np.ndarray
    image: np.ndarray
    areas: int
    weight: np.ndarray | None = None


def with_posterior(
    own: Estimates, variance: np.ndarray, calibration: Calibration, settings: Mapping[str, Any]
) -> Estimates:
    """Add what a method that `reports_variance` knows, and blank the images that it knows little about.

    `variance` is the posterior variance of each raw score.
    """
    prior = settings["spread"] ** 2
    # No number of votes within a group says how it compares with the others.
    if not (settings["unlinked_groups"] or settings.get("weakly_linked_groups")):
        noise = 1 / _information_of_a_vote(prior, calibration.tie_threshold) + variance.mean()
        prior_margin = (own.high - own.low) / 2 * np.sqrt(prior / np.maximum(variance, 1e-12))
        own = own._replace(prior_margin=prior_margin, evidence=own.votes * prior / noise)
    informed = bool(settings["smoothing"]) & (variance < INFORMED * prior)
    return own.only((own.votes > 0) | informed)


def _information_of_a_vote(prior_variance: float, tie_threshold: float) -> float:
    """The Fisher information of one vote on a random pair, under the ordered logit."""
    lead = np.sqrt(2 * prior_variance) * scipy.special.ndtri(np.linspace(0.01, 0.99, 50))
    win, loss = scipy.special.expit(lead - tie_threshold), scipy.special.expit(-lead - tie_threshold)
    return float(np.mean(win * (1 - win) * (1 - loss) + loss * (1 - loss) * (1 - win)))


def average(estimates: Estimates, members: Members) -> tuple[Estimates, np.ndarray]:
    """Return each area's mean over its supported images, and the number of those images.

    The errors of smoothed neighbours are correlated, so the margin does not shrink with the square root of
    their number. It is the smaller of two conservative margins: one for perfectly correlated errors, and one
    from the area's own votes with no help from outside it.
    """
    used = np.isfinite(estimates.score[members.image])
    area = members.area[used]
    score, low, high, votes, prior_margin, evidence = (values[members.image[used]] for values in estimates)

    def total(values: np.ndarray | None) -> np.ndarray:
        return np.bincount(area, values, members.areas).astype(float)

    weight = np.ones(len(area)) if members.weight is None else members.weight[used]
    weight = weight / total(weight)[area]
    mean, images, cast = total(weight * score), total(None), total(votes)
    # The area has a level of its own, about which nothing is assumed, and each image strays from that level.
    margin, unknown = weight * prior_margin, 1 / (1 + evidence)
    level = total(margin * unknown) ** 2 / np.maximum(total(1 - unknown), 1e-9)
    alone = np.sqrt(level + total(margin**2 * unknown))
    # The scale flattens towards its ends, which shifts all the scores of an area the same way.
    shift = total(weight * ((low + high) / 2 - score)) / INTERVAL_Z**2
    low = np.fmax(total(weight * low), mean - alone + np.minimum(shift, 0))
    high = np.fmin(total(weight * high), mean + alone + np.maximum(shift, 0))
    return Estimates.of(mean, cast, low, high).only((images > 0) & ~(cast < LEAST_VOTES)), images


def difference(first: Estimates, second: Estimates) -> Estimates:
    """Subtract the fits of two groups of voters, with independent errors. `votes` is the smaller count."""
    score = first.score - second.score
    low = score - np.hypot(first.score - first.low, second.high - second.score)
    high = score + np.hypot(first.high - first.score, second.score - second.low)
    return Estimates.of(score, np.minimum(first.votes, second.votes), low, high)
