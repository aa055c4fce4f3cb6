"""Cutting a flat view out of an equirectangular panorama, to make it comparable with ordinary photos."""

import itertools
import math
import re

from PIL import Image

from models_ml.photos import PhotoError
from survey.imagery import fields
from survey.imagery.shots import Tilt

VIEW_SIZE = (1024, 768)
FIELD_OF_VIEW_DEG, PITCH_DEG = 90, 10  # as in the paper
ENOUGH_WIDTH = 4096  # of a panorama, for a view of that size
_CELL_PX = 16  # within one, the projection is as good as linear
_POSE_TAG = rb"""GPano:Pose%bDegrees\s*(?:=\s*["']|>)\s*([-+]?\d+\.?\d*(?:[eE][-+]?\d+)?)"""


def recorded_tilt(content: bytes) -> Tilt | None:
    """Read the camera's tilt from a file's Photo Sphere tags, which XMP writes as attributes or elements."""
    tags = (re.search(_POSE_TAG % name, content) for name in (b"Pitch", b"Roll"))
    return fields.tilt(*(tag and float(tag[1]) for tag in tags))


def flat_view(panorama: Image.Image, tilt: Tilt | None = None) -> Image.Image:
    """Render the view along the panorama's heading, which is its middle, corrected for the camera's tilt."""
    tilt = tilt or Tilt()
    width, height = VIEW_SIZE
    corners = [_panorama_position(x, y, panorama, tilt) for x in (0, width // 2, width) for y in (0, height)]
    if not all(0 <= y <= panorama.height for _, y in corners):
        raise PhotoError("is a panorama too narrow for a flat view")
    if panorama.width >= 2 * ENOUGH_WIDTH:  # a transform does not average, so fine detail would shimmer
        panorama = panorama.reduce(panorama.width // ENOUGH_WIDTH)
    mesh = []
    for left, top in itertools.product(*(range(0, side, _CELL_PX) for side in VIEW_SIZE)):
        right, bottom = left + _CELL_PX, top + _CELL_PX
        cell = ((left, top), (left, bottom), (right, bottom), (right, top))
        mesh.append(
            (
                (left, top, right, bottom),
                [at for x, y in cell for at in _panorama_position(x, y, panorama, tilt)],
            )
        )
    return panorama.transform(VIEW_SIZE, Image.Transform.MESH, mesh, Image.Resampling.BICUBIC)


def _panorama_position(x: int, y: int, panorama: Image.Image, tilt: Tilt) -> tuple[float, float]:
    """Map a pixel of the flat view to its position in the panorama."""
    width, height = VIEW_SIZE
    right, up, ahead = (
        x - width / 2,
        height / 2 - y,
        width / 2 / math.tan(math.radians(FIELD_OF_VIEW_DEG / 2)),
    )
    ahead, up = _rotate(ahead, up, PITCH_DEG - tilt.pitch_deg)
    right, up = _rotate(right, up, tilt.roll_deg)
    px_per_radian = panorama.width / math.tau
    return (
        panorama.width / 2 + math.atan2(right, ahead) * px_per_radian,
        panorama.height / 2 - math.atan2(up, math.hypot(right, ahead)) * px_per_radian,
    )


def _rotate(along: float, up: float, angle_deg: float) -> tuple[float, float]:
    """Rotate a vector in a plane."""
    sine, cosine = math.sin(math.radians(angle_deg)), math.cos(math.radians(angle_deg))
    return along * cosine - up * sine, along * sine + up * cosine
