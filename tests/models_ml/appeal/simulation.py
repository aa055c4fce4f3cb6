"""Simulate people with a home, a job and weekend trips, and other people's photos near their stops."""

from dataclasses import dataclass

import numpy as np

from models_ml.appeal.events import Events, Points, find_events

START_S = 1_262_563_200.0  # Monday 4 January 2010
DAY_S, HOUR_S = 86_400.0, 3600.0
CENTRE = np.array([46.5, 6.6])
TRIP_SHARE = 0.5  # of weekend days
PHOTO_SHARES = (0.01, 0.01, 0.4)  # of stops at home, at work and on a trip, in which photos are taken


@dataclass(frozen=True)
class Stops:
    """The ground truth, from which both traces and appeal are drawn without using events."""

    person: np.ndarray
    places: Points  # and when each stop begins
    is_trip: np.ndarray
    photos: np.ndarray


def simulate_stops(people: int, days: int, rng: np.random.Generator) -> Stops:
    """Draw two stops a day, of 50 minutes each. People leave at different times, so that bins differ."""
    person, day, evening = (axis.ravel() for axis in np.indices((people, days, 2)))
    stays = (days * rng.uniform(0.5, 1, people))[person] > day
    person, day, evening = person[stays], day[stays], evening[stays]
    weekend, count = day % 7 >= 5, len(person)
    trip = weekend & (evening == 0) & (rng.random(count) < TRIP_SHARE)
    kind = np.where(trip, 2, ~weekend & (evening == 0))
    usual = rng.normal(CENTRE, 0.12, (people, 2, 2))[person, kind.clip(0, 1)]
    lat, lon = np.where(trip[:, None], rng.normal(CENTRE, 0.5, (count, 2)), usual).T
    time_s = START_S + day * DAY_S + (8 + 8 * evening + rng.uniform(0, 5, count)) * HOUR_S
    photos = (rng.random(count) < np.take(PHOTO_SHARES, kind)) * rng.geometric(0.25, count)
    return Stops(person, Points(lat, lon, time_s), trip, photos)


def trace_of(
    stops: Stops, person: int, points_a_stop: int, rng: np.random.Generator
) -> tuple[Points, np.ndarray]:
    """Draw one person's GPS points, and the times of their photos."""
    own = np.flatnonzero(stops.person == person)
    at = stops.places.take(np.repeat(own, points_a_stop))
    lat, lon = rng.normal([at.lat, at.lon], 0.0003)
    trace = Points(lat, lon, at.time_s + np.tile(np.linspace(0, 3000, points_a_stop), len(own)))
    taken_s = np.repeat(stops.places.time_s[own], stops.photos[own])
    return trace, taken_s + rng.uniform(0, 3000, len(taken_s))


def events_of(stops: Stops, rng: np.random.Generator) -> Events:
    return Events.of_people([find_events(*trace_of(stops, one, 3, rng)) for one in np.unique(stops.person)])


def simulate_photos(
    stops: Stops, count: int, rng: np.random.Generator, *, effect: bool
) -> tuple[Points, np.ndarray, np.ndarray]:
    """Draw photos near stops, with each one's true chance of a favourite, and its views.

    With `effect`, that chance doubles on a trip, and nearly triples where the person took photos too.
    """
    weight = np.where(stops.is_trip, 8.0, 1.0)
    stop = rng.choice(len(weight), count, p=weight / weight.sum())
    near = stops.places.take(stop)
    lat, lon = rng.normal([near.lat, near.lon], 0.0004)
    photos = Points(lat, lon, near.time_s + rng.normal(1500, 1200, count))
    boost = np.where(stops.is_trip[stop], 2, 1) * np.where(stops.photos[stop] > 0, 2.7, 1) if effect else 1.5
    chance = (0.008 * boost * rng.lognormal(0, 0.4, count)).clip(0, 1)
    return photos, chance, rng.lognormal(5.5, 1, count).astype(int) + 1
