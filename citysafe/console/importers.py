"""The importers that the console offers, as jobs."""

from pathlib import Path
from typing import Any

from citysafe.console.import_parts import other_workers
from citysafe.console.uploads import SEVERAL, importer
from citysafe.jobs.registry import job
from scoring.errors import InputError
from scoring.progress import Progress
from survey.importing import images, voters, votes
from survey.importing.summary import ImportSummary
from survey.models import Study


@importer("images", title="Import photos", back="console:photos")
def import_images(study: Study, path: Path, **options: Any) -> ImportSummary:
    from citysafe.maps.landmarks import landmarks

    table, photos = _table_and_photos(path, options) if path.name == SEVERAL else (path, None)
    with other_workers(study) as helpers:
        return images.import_images(
            study, table, photos_dir=photos, landmarks=landmarks(study), helpers=helpers, **options
        )


@importer("votes", title="Import votes", back="console:overview")
def import_votes(study: Study, path: Path, **options: Any) -> ImportSummary:
    from citysafe.maps.landmarks import landmarks

    return votes.import_votes(study, one_file(path), landmarks=landmarks(study), **options)


@importer("voters", title="Import voters", back="console:overview")
def import_voters(study: Study, path: Path, **options: Any) -> ImportSummary:
    return voters.import_voters(study, one_file(path), **options)


@importer("streets", title="Import streets", back="console:import", offers=["layer"])
def import_streets(study: Study, path: Path, *, progress: Progress, layer: str | None = None) -> str:
    from citysafe.scores import streets

    progress("Reading streets", 0)
    return streets.import_streets(study, _gis_file(path), layer=layer)


@importer("districts", title="Import districts", back="console:map", offers=["name_column", "layer"])
def import_districts(study: Study, path: Path, *, progress: Progress, **options: Any) -> str:
    from citysafe.maps import districts

    progress("Reading districts", 0)
    return districts.import_districts(study, _gis_file(path), **options)


@job("streets.fetch", queue="cpu", title="Fetch streets")
def fetch_streets(*, study_id: int, progress: Progress) -> dict[str, str]:
    from citysafe.scores import streets

    progress("Asking OpenStreetMap", 0)
    return {"summary": streets.fetch_streets(Study.objects.get(pk=study_id))}


def one_file(path: Path) -> Path:
    if path.is_dir():
        raise InputError("That was a folder, or several files. Drop one file at a time.")
    return path


def _gis_file(path: Path) -> Path:
    """A shapefile is several files."""
    shapefiles = [file for file in path.glob("*") if file.suffix.lower() == ".shp"]
    return shapefiles[0] if len(shapefiles) == 1 else one_file(path)


def _table_and_photos(dropped: Path, options: dict[str, Any]) -> tuple[Path, Path | None]:
    """A table that came with one folder or zip finds its photos in there."""
    from survey.importing.image_sources import TABLE_SUFFIXES
    from survey.importing.image_tables import ImageOptions, read_image_table

    entries = sorted(dropped.iterdir(), key=lambda entry: entry.suffix.lower() not in TABLE_SUFFIXES)
    table, photos = entries[0], entries[-1]
    is_zip = photos.suffix.lower() == ".zip"
    if len(entries) != 2 or table.suffix.lower() not in TABLE_SUFFIXES or not (is_zip or photos.is_dir()):
        return dropped, None
    reading = ImageOptions(
        swapped=bool(options.get("swap_coordinates")), date_order=options.get("date_order")
    )
    named = read_image_table(table, reading).frame["file"].str.replace_all("\\", "/", literal=True)
    if photos.is_dir() and named.str.strip_prefix("./").str.starts_with(f"{photos.name}/").any():
        return dropped, None
    return table, photos
