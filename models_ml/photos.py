"""Decode photos and prepare them for storage. Imports and predictions share this, and it loads no torch."""

import io
import math
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
from pi_heif import register_heif_opener
from PIL import ExifTags, Image, ImageCms, ImageOps

from scoring.base.errors import InputError

register_heif_opener()

FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF")
SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".webp", ".heic", ".heif", ".avif", ".tif", ".tiff"})
MAX_BYTES = 64 * 2**20
MAX_PIXELS = 120_000_000
MIN_SIDE = 32
STORED_SIDE = 1280

Image.MAX_IMAGE_PIXELS = None  # MAX_PIXELS is checked instead, before anything is decoded


class PhotoError(InputError):
    """The bytes are not a usable photo. The message is written to follow the file's name."""


@dataclass(frozen=True)
class StoredPhoto:
    """A photo as it is stored, with the values read from its metadata before that was stripped."""

    jpeg: bytes
    width: int
    height: int
    fingerprint: bytes  # alike for near-duplicates
    lat: float | None
    lon: float | None
    heading_deg: float | None
    captured_at: datetime | None


def decode_photo(content: bytes, *, at_least: tuple[int, int] | None = None) -> Image.Image:
    """Decode to upright sRGB pixels. With `at_least`, a large JPEG is decoded faster, at a smaller size."""
    return _pixels(_open(content), at_least)


def prepare_for_storage(content: bytes) -> StoredPhoto:
    """Shrink a photo to `STORED_SIDE` and encode it as a JPEG with no metadata."""
    opened = _open(content)
    lat, lon, heading_deg, captured_at = _read_metadata(opened)
    shrink = min(1.0, STORED_SIDE / max(opened.size))
    photo = _pixels(opened, (math.ceil(opened.width * shrink), math.ceil(opened.height * shrink)))
    photo.thumbnail((STORED_SIDE, STORED_SIDE), Image.Resampling.BICUBIC)
    photo.info.clear()
    jpeg = io.BytesIO()
    photo.save(jpeg, "JPEG", quality=88)
    return StoredPhoto(jpeg.getvalue(), *photo.size, fingerprint(photo), lat, lon, heading_deg, captured_at)


def fingerprint(photo: Image.Image) -> bytes:
    """Compute a 256-bit difference hash, in which near-duplicates differ by few bits."""
    grey = np.asarray(photo.convert("L").resize((17, 16), Image.Resampling.BOX))
    return np.packbits(grey[:, 1:] > grey[:, :-1]).tobytes()


def _open(content: bytes) -> Image.Image:
    if len(content) > MAX_BYTES:
        raise PhotoError(f"is larger than the limit of {MAX_BYTES // 2**20} MB")
    try:
        photo = Image.open(io.BytesIO(content), formats=FORMATS)
    except Exception as error:  # Pillow's plugins raise many kinds
        raise PhotoError("is not a JPEG, PNG, WebP, HEIC, AVIF or TIFF photo") from error
    if photo.width * photo.height > MAX_PIXELS:
        raise PhotoError(f"has more than the limit of {MAX_PIXELS // 10**6} megapixels")
    if min(photo.size) < MIN_SIDE:
        raise PhotoError(f"is {photo.width} x {photo.height} pixels; each side needs at least {MIN_SIDE}")
    return photo


def _pixels(photo: Image.Image, at_least: tuple[int, int] | None) -> Image.Image:
    try:
        if at_least:
            photo.draft("RGB", at_least)
        ImageOps.exif_transpose(photo, in_place=True)
        return _to_srgb(photo)
    except Exception as error:
        raise PhotoError("is damaged or cut short") from error


def _to_srgb(photo: Image.Image) -> Image.Image:
    profile = photo.info.get("icc_profile")
    if photo.mode.startswith("I;16"):
        photo = Image.fromarray((np.asarray(photo) >> 8).astype(np.uint8))
    if photo.has_transparency_data:
        photo = Image.alpha_composite(Image.new("RGBA", photo.size, "white"), photo.convert("RGBA")).convert(
            "RGB"
        )
    if profile and photo.mode in ("RGB", "CMYK"):
        try:
            converted = ImageCms.profileToProfile(
                photo, io.BytesIO(profile), ImageCms.createProfile("sRGB"), outputMode="RGB"
            )
        except ImageCms.PyCMSError:  # browsers also ignore a broken profile
            converted = None
        photo = converted or photo
    return photo if photo.mode == "RGB" else photo.convert("RGB")


def _read_metadata(photo: Image.Image) -> tuple[float | None, float | None, float | None, datetime | None]:
    try:
        exif = photo.getexif()
        gps, details = exif.get_ifd(ExifTags.IFD.GPSInfo), exif.get_ifd(ExifTags.IFD.Exif)
    except Exception:  # a photo with broken metadata is still usable
        return None, None, None, None
    return *_position(gps), _heading(gps), _capture_time(details)


def _position(gps: dict) -> tuple[float | None, float | None]:
    def degrees(value: int, reference: int, negative: str) -> float:
        whole, minutes, seconds = map(float, gps[value])
        return (whole + minutes / 60 + seconds / 3600) * (-1 if gps.get(reference) == negative else 1)

    try:
        lat = degrees(ExifTags.GPS.GPSLatitude, ExifTags.GPS.GPSLatitudeRef, "S")
        lon = degrees(ExifTags.GPS.GPSLongitude, ExifTags.GPS.GPSLongitudeRef, "W")
    except (KeyError, TypeError, ValueError):
        return None, None
    # Cameras with no satellite fix write zeros.
    return (lat, lon) if abs(lat) <= 90 and abs(lon) <= 180 and (lat or lon) else (None, None)


def _heading(gps: dict) -> float | None:
    try:
        heading = float(gps[ExifTags.GPS.GPSImgDirection])
    except (KeyError, TypeError, ValueError):
        return None
    return heading % 360 if math.isfinite(heading) else None


def _capture_time(details: dict) -> datetime | None:
    try:
        return datetime.strptime(details[ExifTags.Base.DateTimeOriginal][:19], "%Y:%m:%d %H:%M:%S").replace(
            tzinfo=UTC
        )
    except (KeyError, TypeError, ValueError):
        return None
