"""Peak memory of `citysafe import traces` on a file of 10 million points: csv (default), gpx or json."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import print_table
from tests.models_ml.appeal import simulation

PEOPLE, DAYS, POINTS_A_STOP = 200, 365, 100
SPELLINGS = {  # the file's start, each point, and its end
    "csv": ("person,lat,lon,timestamp\n", "{person},{lat},{lon},{time}", ""),
    "gpx": (
        "<gpx><trk><trkseg>\n",
        '<trkpt lat="{lat}" lon="{lon}"><time>{time}</time></trkpt>',
        "</trkseg></trk></gpx>",
    ),
    "json": (
        '{"locations":[\n',
        '{{"latitudeE7":{lat7},"longitudeE7":{lon7},"timestamp":"{time}"}},',
        "{}]}",
    ),
}


def write_points(path: Path, count: int) -> None:
    """GPX and Timeline files are one person's, so there the people's years follow one another."""
    rng = np.random.default_rng(0)
    stops = simulation.simulate_stops(PEOPLE, DAYS, rng)
    start, line, end = SPELLINGS[path.suffix[1:]]
    with path.open("wb") as file:
        file.write(start.encode())
        for person in range(PEOPLE):
            trace = simulation.trace_of(stops, person, POINTS_A_STOP, rng)[0].take(slice(count))
            later_s = 0 if "person" in line else person * DAYS * simulation.DAY_S
            times = pl.Series((trace.time_s + later_s) * 1e6).cast(pl.Int64).cast(pl.Datetime("us"))
            cells = {
                "lat": trace.lat.round(6),
                "lon": trace.lon.round(6),
                "time": times.dt.strftime("%FT%TZ"),
            }
            cells |= {f"{name}7": (cells[name] * 1e7).astype(int) for name in ("lat", "lon")}
            lines = pl.DataFrame(cells).with_columns(person=person).select(pl.format(line))
            lines.write_csv(file, include_header=False, quote_style="never")
            if not (count := count - len(trace)):
                break
        file.write(end.encode())


def measure(kind: str, count: int) -> tuple[str, ...]:
    with tempfile.TemporaryDirectory() as folder:
        write_points(path := Path(folder, f"traces.{kind}"), count)
        command, settings = (
            Path(sys.executable).with_name("citysafe"),
            os.environ | {"CITYSAFE_DATA_DIR": folder},
        )
        subprocess.run([command, "study", "create", "town"], env=settings, check=True, capture_output=True)
        started = time.perf_counter()
        child = subprocess.Popen(
            [command, "import", "traces", "town", path], env=settings, stdout=subprocess.PIPE
        )
        _, status, usage = os.wait4(child.pid, 0)
        assert status == 0
        figures = path.stat().st_size / 1e6, usage.ru_maxrss * 1024 / 1e6, time.perf_counter() - started
        return kind, *(f"{figure:.0f}" for figure in figures), child.communicate()[0].decode().strip()


if __name__ == "__main__":
    points = 200_000 if "--quick" in sys.argv else 10_000_000
    kinds = [kind for kind in SPELLINGS if kind in sys.argv] or ["csv"]
    print_table(
        ("Format", "File, MB", "Peak memory, MB", "Seconds", "Result"), [measure(k, points) for k in kinds]
    )
