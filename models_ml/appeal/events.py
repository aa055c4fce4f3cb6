"""Group GPS points into events, and count each event's repetitions and photos (section 2)."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace

import numba
import numpy as np
from scipy.spatial import KDTree

from scoring.distances.straight import cartesian_m

EVENT_M = 10_000.0
EVENT_S = 3600.0
SAME_PLACE_M = 1000.0
BIN_STARTS = (1, 10, 20, 50, 100, 200, 500, 1000)  # Table 1; the last is open-ended
BIN_NAMES = ("1-9", "10-19", "20-49", "50-99", "100-199", "200-499", "500-999", "1,000+")
PHOTO_SLACK_S = 600.0  # a logger that sleeps between fixes still covers a photo this near in time
BLOCK = 1_000_000  # points converted to coordinates at once, which bounds memory


@dataclass(frozen=True)
class Points:
    lat: np.ndarray
    lon: np.ndarray
    time_s: np.ndarray  # since 1970, UTC

    def __len__(self) -> int:
        return len(self.lat)

    def take(self, rows: np.ndarray | slice) -> "Points":
        return Points(self.lat[rows], self.lon[rows], self.time_s[rows])

    @staticmethod
    def join(parts: Sequence["Points"]) -> "Points":
        return Points(*(np.concatenate([getattr(part, f.name) for part in parts]) for f in fields(Points)))


@dataclass(frozen=True)
class Events:
    """Stays within 10 km and one hour. They are all that is stored of traces, with people as numbers."""

    person: np.ndarray
    lat: np.ndarray
    lon: np.ndarray
    start_s: np.ndarray
    end_s: np.ndarray
    photos: np.ndarray
    repetitions: np.ndarray  # of the same person's events within SAME_PLACE_M, itself included

    def __len__(self) -> int:
        return len(self.lat)

    @property
    def bins(self) -> np.ndarray:
        return np.searchsorted(BIN_STARTS, self.repetitions, side="right") - 1

    @property
    def centres(self) -> Points:
        return Points(self.lat, self.lon, (self.start_s + self.end_s) / 2)

    @property
    def people(self) -> int:
        return len(np.unique(self.person))

    def take(self, rows: np.ndarray) -> "Events":
        return Events(**{name: values[rows] for name, values in vars(self).items()})

    def each_person(self) -> Iterator["Events"]:
        order = np.lexsort((self.start_s, self.person))
        return map(self.take, np.split(order, np.flatnonzero(np.diff(self.person[order])) + 1))

    @staticmethod
    def of_people(people: Sequence["Events"]) -> "Events":
        person = np.repeat(np.arange(len(people)), [len(own) for own in people])
        return replace(_joined(people), person=person)


def find_events(trace: Points, photo_times_s: np.ndarray | None = None) -> Events:
    """Find one person's events. Each lasts until a point lies over 10 km or an hour from its first."""
    order = np.argsort(trace.time_s, kind="stable")
    parts, done, block = [], 0, BLOCK
    while done < len(order):
        points = trace.take(order[done : done + block])
        globe = cartesian_m(points.lat.astype(float), points.lon.astype(float))
        edges = _first_points(globe, points.time_s.astype(float))
        if done + block >= len(order):
            edges = np.append(edges, len(points))
        elif len(edges) == 1:  # the block's last event may go on, so the next block starts with it
            block *= 2
            continue
        parts.append(_between(edges, globe, points.time_s))
        done += edges[-1]
    events = _with_repetitions(_joined(parts))
    return events if photo_times_s is None else replace(events, photos=_photos_during(events, photo_times_s))


def merge_people(stored: Events, new: Events, namesakes: Mapping[int, int]) -> tuple[Events, list[int]]:
    """Add new people to the stored ones. Return the result, and each new person's number in it.

    Someone whose events match a stored person's is merged with them. So is a namesake (`namesakes` maps new
    people to stored ones of the same name), unless the two were in different places at the same times.
    """
    people, numbers = list(stored.each_person()), []
    owners = defaultdict(list)
    for index, own in enumerate(people):
        for key in _keys(own):
            owners[key].append(index)
    for index, own in enumerate(new.each_person()):
        shared = Counter(index for key in _keys(own) for index in owners.get(key, ())).most_common(1)
        if index in namesakes and not _are_apart(people[namesakes[index]], own):
            number = namesakes[index]
        elif shared and 2 * shared[0][1] >= _count_during(own, people[shared[0][0]]):
            number = shared[0][0]
        else:
            number = len(people)
        people[number : number + 1] = [_updated(people[number], own) if number < len(people) else own]
        numbers.append(number)
    return Events.of_people(people), numbers


def _are_apart(old: Events, new: Events) -> bool:
    """Tell whether most simultaneous events lie too far apart to be one person's."""
    at, overlaps = _overlapping(old, new)
    gaps = cartesian_m(old.lat, old.lon)[overlaps] - cartesian_m(new.lat, new.lon)[at[overlaps]]
    return bool(2 * (np.linalg.norm(gaps, axis=1) > 2 * EVENT_M).sum() > len(gaps))


def _overlapping(old: Events, new: Events) -> tuple[np.ndarray, np.ndarray]:
    """For each old event, find the last new one to start before its end, and whether the two overlap."""
    before = np.searchsorted(new.start_s, old.end_s, side="right") - 1
    return before, (before >= 0) & (new.end_s[before] >= old.start_s)


def _count_during(events: Events, other: Events) -> int:
    return int(((events.start_s >= other.start_s[0]) & (events.start_s <= other.end_s[-1])).sum())


def _updated(old: Events, new: Events) -> Events:
    if not new.photos.any():
        known = dict(zip(old.start_s.tolist(), old.photos.tolist(), strict=True))
        new = replace(new, photos=np.array([known.get(start, 0) for start in new.start_s.tolist()]))
    both = _joined([old.take(~_overlapping(old, new)[1]), new])
    return _with_repetitions(both.take(np.argsort(both.start_s)))


def _keys(events: Events) -> Iterator[tuple[float, ...]]:
    """Identify each event by its start and its centre, to about 100 m."""
    return zip(*(v.tolist() for v in (events.start_s, events.lat.round(3), events.lon.round(3))), strict=True)


def _joined(parts: Sequence[Events]) -> Events:
    return Events(*(np.concatenate([getattr(part, f.name) for part in parts]) for f in fields(Events)))


@numba.njit(cache=True, nogil=True)
def _first_points(globe: np.ndarray, time_s: np.ndarray) -> np.ndarray:
    firsts = np.zeros(len(time_s), np.int64)
    count = 1
    for point in range(1, len(time_s)):
        first = firsts[count - 1]
        squared = 0.0
        for axis in range(3):
            squared += (globe[point, axis] - globe[first, axis]) ** 2
        if squared > EVENT_M**2 or time_s[point] - time_s[first] > EVENT_S:
            firsts[count] = point
            count += 1
    return firsts[:count]


def _between(edges: np.ndarray, globe: np.ndarray, time_s: np.ndarray) -> Events:
    x, y, z = np.add.reduceat(globe[: edges[-1]], edges[:-1]).T
    lat, lon = np.degrees(np.arctan2(z, np.hypot(x, y))), np.degrees(np.arctan2(y, x))
    zeros = np.zeros(len(lat), np.int64)
    return Events(zeros, lat, lon, time_s[edges[:-1]], time_s[edges[1:] - 1], zeros, zeros)


def _with_repetitions(events: Events) -> Events:
    globe = cartesian_m(events.lat, events.lon)
    return replace(
        events, repetitions=KDTree(globe).query_ball_point(globe, SAME_PLACE_M, return_length=True)
    )


def _photos_during(events: Events, times_s: np.ndarray) -> np.ndarray:
    before = np.maximum(np.searchsorted(events.start_s, times_s, side="right") - 1, 0)
    either = np.stack([before, np.minimum(before + 1, len(events) - 1)])
    outside_s = np.maximum(events.start_s[either] - times_s, times_s - events.end_s[either])
    nearest = np.take_along_axis(either, outside_s.argmin(axis=0)[None], axis=0)[0]
    return np.bincount(nearest[outside_s.min(axis=0) <= PHOTO_SLACK_S], minlength=len(events))
