"""Matching outside ratings with a study's images."""

from dataclasses import dataclass

import numpy as np
import scipy

from citysafe.features.citizen_reports.stored import unpack_texts
from citysafe.models import Ratings
from scoring.distances.straight import cartesian_m
from survey.db.arrays import ImageArrays, positions_in
from survey.storage import files

NEAR_M = 50.0  # an image takes the rating of a position this close
SAME_ID_M = 500.0  # beyond this, an equal id is a coincidence


@dataclass(frozen=True)
class Rated:
    """The imported ratings, with one entry for each row of their table."""

    value: np.ndarray
    lat: np.ndarray  # its own, or else its image's
    lon: np.ndarray
    image: np.ndarray  # the index of the image that it names, or -1


def read_rated(ratings: Ratings, images: ImageArrays) -> Rated:
    """Load the ratings, and match each with an image by its id or file name."""
    arrays = files.read_arrays(ratings.file)
    ids = dict(ratings.question.study.images.active().values_list("name", "pk"))
    named = zip(unpack_texts(arrays["id"]), unpack_texts(arrays["path"]), strict=True)
    image = positions_in(images.ids, np.array([ids.get(name, ids.get(file, 0)) for name, file in named]))
    own = np.array([arrays["lat"], arrays["lon"]])
    theirs = np.array([np.append(column, np.nan)[image] for column in (images.places.lat, images.places.lon)])
    image[np.linalg.norm(cartesian_m(*own) - cartesian_m(*theirs), axis=1) > SAME_ID_M] = -1
    lat, lon = np.where(np.isnan(own), theirs, own)
    return Rated(arrays["value"], lat, lon, image)


def image_ratings(ratings: Ratings, images: ImageArrays) -> np.ndarray:
    """Return each image's mean rating, or NaN. Ratings that name no image go to unrated images nearby."""
    rated = read_rated(ratings, images)
    values = group_means(rated.value, rated.image, len(images.ids))
    spare = (rated.image < 0) & np.isfinite(rated.lat)
    waiting = np.flatnonzero(np.isnan(values) & np.isfinite(images.places.lat + images.places.lon))
    if spare.any() and len(waiting):
        positions, site = np.unique((rated.lat + 1j * rated.lon)[spare], return_inverse=True)
        points = cartesian_m(images.places.lat[waiting], images.places.lon[waiting])
        _, nearest = scipy.spatial.KDTree(cartesian_m(positions.real, positions.imag)).query(
            points, distance_upper_bound=NEAR_M
        )
        values[waiting] = group_means(rated.value[spare], site, len(positions) + 1)[nearest]
    return values


def group_means(values: np.ndarray, group: np.ndarray, groups: int) -> np.ndarray:
    """Average the values of each group, ignoring NaN and the group -1. An empty group gives NaN."""
    counted = (group >= 0) & np.isfinite(values)
    with np.errstate(invalid="ignore"):
        return np.bincount(group[counted], values[counted], groups) / np.bincount(
            group[counted], None, groups
        )
