"""The 8 event features of a photo (Eqs. 3-5), as logarithms, since the terms themselves underflow."""

import math
from functools import partial

import numba
import numpy as np
from scipy.spatial import KDTree

from models_ml.appeal.events import BIN_STARTS, EVENT_M, EVENT_S, Events, Points
from scoring.base.threads import prefetch_map
from scoring.distances.straight import cartesian_m

EPSILON = 0.1
TOLERANCE = 1e-7  # the share of a sum that the events too far away in time may hold
POOLED_M = 250.0
DAY_S = 86_400.0
PHOTOS_AT_ONCE = 512


def event_features(events: Events, photos: Points, *, threads: int = 1) -> np.ndarray:
    """Return (photos, 8): log P(R_k) Σ (N + ε) exp(-(N + ε) D) over the events of bin k, or -inf if none.

    D is Euclidean, in units of 10 km and of one hour. Every photo needs a time.
    """
    return _log_sums(space_time(events.centres), events.photos, events.bins, space_time(photos), threads)


def place_features(events: Events, photos: Points, *, threads: int = 1) -> np.ndarray:
    """Compute `event_features` with time left out of D.

    No event can then be skipped as too far in time, so those without photos are pooled in cells of 250 m.
    """
    at = space_time(events.centres, timed=False)
    apart = np.where(events.photos > 0, np.arange(len(events)), -1)
    cells = np.column_stack([np.floor(at * EVENT_M / POOLED_M), events.bins, apart])
    _, first, cell, counts = np.unique(
        cells, axis=0, return_index=True, return_inverse=True, return_counts=True
    )
    means = np.column_stack([np.bincount(cell.ravel(), axis) / counts for axis in at.T])
    wanted = space_time(photos, timed=False)
    return _log_sums(means, events.photos[first], events.bins[first], wanted, threads, counts)


def times_overlap(events: Events, photos: Points) -> bool:
    """Tell whether most photos were taken within a day of some event. If not, their times are no use."""
    times = events.centres.time_s
    timed = photos.time_s[np.isfinite(photos.time_s)]
    near = KDTree(np.unique(times)[:, None]).query(timed[:, None])[0] <= DAY_S
    return bool(2 * near.sum() > len(photos))


def usable_features(events: Events, photos: Points, *, threads: int = 1) -> np.ndarray:
    """Compute features for any photos: by place alone unless `times_overlap`; the median for no time."""
    if not times_overlap(events, photos):
        return place_features(events, photos, threads=threads)
    timed = np.isfinite(photos.time_s)
    found = event_features(events, photos.take(timed), threads=threads)
    features = np.tile(np.median(found, axis=0), (len(photos), 1))
    features[timed] = found
    return features


def finite(features: np.ndarray) -> np.ndarray:
    """Replace an empty bin's -inf with a constant, which a regression can take."""
    return np.nan_to_num(features, neginf=0.0)


def nearest_events(events: Events, photos: Points, *, timed: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return the distance D to each photo's nearest event, and that event's index."""
    return KDTree(space_time(events.centres, timed=timed)).query(space_time(photos, timed=timed))


def space_time(points: Points, *, timed: bool = True) -> np.ndarray:
    """Convert points to (points, 4) coordinates, in units of 10 km and of one hour."""
    hours = points.time_s / EVENT_S if timed else np.zeros(len(points))
    return np.column_stack([cartesian_m(points.lat, points.lon) / EVENT_M, hours])


def _log_sums(
    at: np.ndarray,
    taken: np.ndarray,
    bins: np.ndarray,
    photos: np.ndarray,
    threads: int,
    counts: np.ndarray | None = None,
) -> np.ndarray:
    counts = np.ones(len(at)) if counts is None else counts
    features = np.full((len(photos), len(BIN_STARTS)), -np.inf)
    in_time = np.argsort(photos[:, 3])  # neighbours then read the same events
    blocks = np.array_split(photos[in_time], len(photos) // PHOTOS_AT_ONCE + 1)
    for k in np.unique(bins):
        own = np.flatnonzero(bins == k)
        own = own[np.argsort(at[own, 3])]
        rate, size = taken[own] + EPSILON, counts[own].sum()
        margin = math.log(EPSILON * size / TOLERANCE)
        sums = partial(_sum_outwards, at[own], rate, np.log(rate * counts[own]), margin)
        found = np.concatenate(list(prefetch_map(sums, blocks, threads)))
        features[in_time, k] = found + math.log(size / counts.sum())
    return features


@numba.njit(cache=True, nogil=True)
def _sum_outwards(
    events: np.ndarray, rate: np.ndarray, log_height: np.ndarray, margin: float, photos: np.ndarray
) -> np.ndarray:
    """Walks forwards and backwards in time from each photo, until the remaining events cannot matter.

    Beyond 1/ε hours, no term exceeds ε exp(-ε hours). Events and photos are in order of time.
    """
    sums = np.empty(len(photos))
    start = 0
    for photo in range(len(photos)):
        x, y, z, hour = photos[photo, 0], photos[photo, 1], photos[photo, 2], photos[photo, 3]
        while start < len(events) and events[start, 3] < hour:
            start += 1
        peak, total = -np.inf, 0.0
        for step in (1, -1):
            event = start if step == 1 else start - 1
            while 0 <= event < len(events):
                hours = abs(events[event, 3] - hour)
                if hours > 1 / EPSILON and margin - EPSILON * hours < peak:
                    break
                across = (
                    (events[event, 0] - x) ** 2 + (events[event, 1] - y) ** 2 + (events[event, 2] - z) ** 2
                )
                term = log_height[event] - rate[event] * math.sqrt(across + hours * hours)
                if term > peak:
                    peak, total = term, total * math.exp(peak - term) + 1
                else:
                    total += math.exp(term - peak)
                event += step
        sums[photo] = peak + math.log(total)
    return sums
