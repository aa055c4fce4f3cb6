"""Where a study is known to lie, so that swapped coordinates are caught even in its first table."""

from collections.abc import Iterator

import numpy as np
import shapely

from citysafe.features.districts.shapes import study_shapes
from citysafe.features.streets.network import study_network
from citysafe.models.maps import Districts
from survey.models import Study


def landmarks(study: Study) -> Iterator[tuple[float, float]]:
    """Yield (lat, lon) points of the study's sampled areas, districts and streets, read on first use."""
    shapes = [shapely.from_wkb(bytes(area)) for area in study.samplings.values_list("area", flat=True)]
    if districts := Districts.objects.filter(study=study).first():
        shapes += list(study_shapes(districts).geometries)
    points = [shapely.get_coordinates([*shapes, *map(shapely.centroid, shapes)])[:, ::-1]]
    if network := study_network(study):
        points.append(np.column_stack([network.lat, network.lon]))
    yield from np.unique(np.concatenate(points).round(1), axis=0).tolist()
