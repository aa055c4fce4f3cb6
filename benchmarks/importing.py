"""Imports against their bare equivalents: `python -m benchmarks.importing [--quick]`.

It uses a scratch SQLite file, or the scratch PostgreSQL database that BENCHMARK_DATABASE_URL names.
"""

import argparse
import io
import os
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from PIL import Image as Pixels

from benchmarks.harness import print_table

CAMERA_SIZE = (4000, 3000)
VOTES_AN_IMAGE = 11  # as in Place Pulse 2.0
VOTES_A_VOTER = 15


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    quick = parser.parse_args().quick
    votes, photos = (30_000, 4) if quick else (1_200_000, 40)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        open_site(folder)
        rows = [time_votes(folder, votes, named=True), time_votes(folder, votes, named=False)]
        print_table(["Votes", "Import (s)", "Bare insert (s)", "Import / bare (at most 3)"], rows)
        header = ["Photos", "Import (s)", "Pillow loop (s)", "Loop / import (at least 2)"]
        print_table(header, time_photos(folder, photos))


def open_site(folder: Path) -> None:
    for name in [name for name in os.environ if name.startswith("CITYSAFE_")]:
        del os.environ[name]
    os.environ["CITYSAFE_DATA_DIR"] = str(folder / "data")
    os.environ["CITYSAFE_DATABASE_URL"] = os.environ.get("BENCHMARK_DATABASE_URL", "")
    os.environ["DJANGO_SETTINGS_MODULE"] = "citysafe.settings"
    from citysafe.cli import base

    base.open_site()


def seconds(function: Callable[[], object]) -> float:
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def new_study() -> Any:
    from survey.studies import create_study

    return create_study(f"benchmark-{time.time_ns()}")


def time_votes(folder: Path, count: int, *, named: bool) -> list[str]:
    """Both sides start from an empty votes table, with the images already there."""
    from survey.importing.images import import_images
    from survey.importing.votes import import_votes

    study = new_study()
    images, votes = draw_votes(count)
    images.write_csv(folder / "images.csv")
    (votes if named else votes.drop("voter", "voted_at")).write_csv(folder / "votes.csv")
    import_images(study, folder / "images.csv")
    ours = seconds(lambda: import_votes(study, folder / "votes.csv"))
    bare = time_bare_insert(study, count)
    label = f"{count:,} {'with voter and time' if named else 'with neither'}"
    return [label, f"{ours:.1f}", f"{bare:.1f}", f"{ours / bare:.2f}"]


def draw_votes(count: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    random = np.random.default_rng(0)
    size = count // VOTES_AN_IMAGE
    ids = pl.Series([random.bytes(12).hex() for _ in range(size)])
    images = pl.DataFrame({"id": ids, "lat": 38 + random.random(size), "lon": -9 + random.random(size)})
    left = random.integers(size, size=count)
    at_once = random.integers(50, size=count)  # voters overlap in time
    votes = {
        "left_id": ids[left],
        "right_id": ids[(left + random.integers(1, size, size=count)) % size],
        "winner": random.choice(["left", "right", "equal"], count),
        "voter": np.arange(count) // VOTES_A_VOTER + at_once,
        "voted_at": np.datetime64("2020-01-01", "ms") + np.cumsum(random.integers(9000, size=count)),
    }
    return images, pl.DataFrame(votes)


def time_bare_insert(study: Any, count: int) -> float:
    """The very rows that the import stored, ready in memory, in one transaction by the fastest call."""
    from django.db import connection, transaction

    from survey.db.bulk import SQLITE_CACHE_KB
    from survey.models import Vote

    names = [field.column for field in Vote._meta.concrete_fields if not field.primary_key]
    columns, own = ", ".join(names), f"survey_vote WHERE question_id = {study.question().pk}"
    with connection.cursor() as wrapped:
        cursor = wrapped.cursor
        if connection.vendor == "sqlite":
            as_stored = columns.replace("voted_at", "CAST(voted_at AS TEXT)").replace("noticed", "+noticed")
            rows = cursor.execute(f"SELECT {as_stored} FROM {own} ORDER BY id").fetchall()
            cursor.execute(f"PRAGMA cache_size = -{SQLITE_CACHE_KB}")
            empty = "DELETE FROM survey_vote"  # the database is this run's own
            statement = f"INSERT INTO survey_vote ({columns}) VALUES ({', '.join('?' * len(names))})"
            insert = partial(cursor.connection.executemany, statement, rows)
        else:
            text = io.StringIO()
            cursor.copy_expert(f"COPY (SELECT {columns} FROM {own} ORDER BY id) TO STDOUT", text)
            text.seek(0)
            empty = f"DELETE FROM {own}"
            insert = partial(cursor.copy_expert, f"COPY survey_vote ({columns}) FROM STDIN", text)
        cursor.execute(empty)
        cursor.execute("VACUUM")
        bare = seconds(transaction.atomic(insert))
        if study.question().votes.count() != count:
            raise SystemExit("Votes were lost.")
        cursor.execute(empty)
        cursor.execute("VACUUM")
    return bare


def time_photos(folder: Path, count: int) -> list[list[str]]:
    from models_ml.photos import STORED_SIDE
    from survey.importing.images import import_images

    paths = draw_photos(folder / "photos", count)
    size = (STORED_SIDE, STORED_SIDE * CAMERA_SIZE[1] // CAMERA_SIZE[0])

    def resize() -> None:
        for path in paths:
            with Pixels.open(path) as photo:
                photo.resize(size).save(folder / path.name, quality=88)

    def thumbnail() -> None:
        for path in paths:
            with Pixels.open(path) as photo:
                photo.thumbnail(size)
                photo.save(folder / path.name, quality=88)

    study = new_study()
    ours = seconds(lambda: import_images(study, folder / "photos"))
    loops = {loop.__name__: seconds(loop) for loop in (resize, thumbnail)}
    return [
        [f"{count} of 12 megapixels, against {name}()", f"{ours:.1f}", f"{loop:.1f}", f"{loop / ours:.2f}"]
        for name, loop in loops.items()
    ]


def draw_photos(folder: Path, count: int) -> list[Path]:
    """Soft shapes with sensor grain, which makes files as large as a phone's."""
    folder.mkdir()
    random = np.random.default_rng(0)
    grain = random.integers(0, 14, (CAMERA_SIZE[1], CAMERA_SIZE[0], 1), dtype=np.uint8)
    for number in range(count):
        shapes = Pixels.fromarray(random.integers(0, 240, (60, 80, 3), dtype=np.uint8))
        pixels = np.asarray(shapes.resize(CAMERA_SIZE, Pixels.Resampling.BILINEAR)) + grain
        Pixels.fromarray(pixels).save(folder / f"{number}.jpg", quality=92)
    return sorted(folder.iterdir())


if __name__ == "__main__":
    main()
