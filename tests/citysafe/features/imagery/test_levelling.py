"""Panoramas from a tilted camera, through each way in which a source states the tilt."""

import io
import math

import numpy as np
import pytest
from django.utils import timezone
from PIL import Image
from scipy.spatial.transform import Rotation

from survey.imagery.lookup import PhotoLookup
from survey.imagery.plans import area_with_corners
from survey.imagery.shots import Access, Point
from survey.imagery.sources.mapillary import Mapillary, _tilt
from survey.imagery.sources.panoramax import Panoramax
from survey.models import Sampling
from tests.survey.imagery import standins
from tests.survey.imagery.standins import CORNERS, SOUTH, TOKEN, WEST, Picture

HORIZON_PX = 384 + 512 * math.tan(math.radians(10))  # the view looks 10° up


def pose(pitch, roll, heading=120):
    """Photo Sphere's R_Z(-heading) R_X(pitch) R_Y(roll): right, ahead and up into east, north and up."""
    return Rotation.from_euler("ZXY", [-heading, pitch, roll], degrees=True)


def sky_over_ground(pitch, roll, xmp=""):
    yaw, rise = np.meshgrid(np.linspace(-np.pi, np.pi, 1024), np.linspace(np.pi / 2, -np.pi / 2, 512))
    rays = np.dstack([np.sin(yaw) * np.cos(rise), np.cos(yaw) * np.cos(rise), np.sin(rise)])
    file = io.BytesIO()
    is_sky = rays @ pose(pitch, roll).as_matrix()[2] > 0
    Image.fromarray(is_sky).convert("RGB").save(file, "JPEG", xmp=xmp.encode())
    return file.getvalue()


def in_stac(pitch, roll):
    return {"properties": {"license": "CC0-1.0", "pers:pitch": pitch, "pers:roll": roll}}, ""


def in_graph(pitch, roll):
    to_right_down_ahead = Rotation.from_matrix([[1, 0, 0], [0, 0, -1], [0, 1, 0]])
    return {"computed_rotation": (to_right_down_ahead * pose(pitch, roll).inv()).as_rotvec().tolist()}, ""


def in_attributes(pitch, roll):
    return {}, f'<rdf:Description GPano:PosePitchDegrees="{pitch}" GPano:PoseRollDegrees="{roll % 360}"/>'


def in_elements(pitch, roll):
    tags = (("PosePitchDegrees", pitch), ("PoseRollDegrees", roll))
    return {"computed_rotation": "?"}, "".join(f"<GPano:{tag}>{angle:e}</GPano:{tag}>" for tag, angle in tags)


def horizon_error_px(study, source, picture):
    area, point = area_with_corners(CORNERS), Point(SOUTH, WEST)
    with getattr(standins, source.__name__.lower())([picture]) as server:
        sampling = Sampling.objects.create(
            study=study, along_streets=False, step_deg=0.0005, target=1, started_at=timezone.now()
        )
        lookup = PhotoLookup(sampling, source(Access(server.api, TOKEN)), area)
        view = Image.open(io.BytesIO(lookup.look(point, point)[1].jpeg))
    return np.abs((np.asarray(view.convert("L")) > 127).sum(axis=0) - HORIZON_PX).max()


@pytest.mark.parametrize(("pitch", "roll"), [(-18, 12), (5, -6)])
@pytest.mark.parametrize(
    ("source", "stated"),
    [(Panoramax, in_stac), (Mapillary, in_graph), (Panoramax, in_attributes), (Mapillary, in_elements)],
)
def test_the_horizon_is_level_and_where_a_level_camera_has_it(study, source, stated, pitch, roll):
    changes, xmp = stated(pitch, roll)
    picture = Picture("1", SOUTH, WEST, sky_over_ground(pitch, roll, xmp), panorama=True, changes=changes)
    assert horizon_error_px(study, source, picture) < 6


@pytest.mark.parametrize(
    ("source", "changes"),
    [
        (Panoramax, in_stac(-90, 0)[0]),
        (Panoramax, in_stac("level", [])[0]),
        (Mapillary, {"computed_rotation": [0, 0, 0]}),
        (Mapillary, {"computed_rotation": [[1, 2, 3], [4, 5, 6]]}),
    ],
)
def test_a_pose_that_makes_no_sense_is_taken_as_level(study, source, changes):
    picture = Picture("1", SOUTH, WEST, sky_over_ground(0, 0), panorama=True, changes=changes)
    assert horizon_error_px(study, source, picture) < 6


def test_a_real_rotation_gives_the_angles_that_project_sidewalk_publishes_for_it():
    """Mapillary's panorama 2163793620710887, in Richmond."""
    assert _tilt([1.3857263583832, 0.71804330335161, -0.58250746512038]) == pytest.approx(
        (2.2318, -6.355), abs=1e-3
    )
