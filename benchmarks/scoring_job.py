"""`citysafe score` as users run it: a fresh process, from the database to published scores."""

import argparse
import json
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.harness import SHARED_DATA, best_of, print_table
from benchmarks.ordinal_refresh import PEER_VOTES, simulated
from benchmarks.peers import trueskill_package
from benchmarks.usage import command_usage
from scoring.problem import Problem
from tests.servers import Site

VOTES_A_VOTER = 15


def load(site: Site, slug: str, images: Path, votes: Path) -> None:
    site.run("study", "create", slug)
    site.run("import", "images", slug, images)
    site.run("import", "votes", slug, votes)


def write_tables(problem: Problem, folder: Path) -> tuple[Path, Path]:
    votes, images_csv, votes_csv = problem.votes, folder / "images.csv", folder / "votes.csv"
    places = {"lat": problem.places.lat, "lon": problem.places.lon}
    dates = [f"{year:.0f}-06-01" for year in np.floor(problem.places.year)]
    pl.DataFrame({"id": np.arange(problem.images), **places, "captured_at": dates}).write_csv(images_csv)
    sides = {"left_id": votes.left, "right_id": votes.right}
    winner = np.array(["right", "equal", "left"])[votes.outcome + 1]
    pl.DataFrame({**sides, "winner": winner, "voter": np.arange(len(votes)) // VOTES_A_VOTER}).write_csv(
        votes_csv
    )
    return images_csv, votes_csv


def whole_job(folder: Path, images: int, votes: int) -> list[list[str]]:
    site, problem = Site(folder / str(images)), simulated(images, votes)
    load(site, "city", *write_tables(problem, site.folder))
    sample = problem.votes.take(np.arange(min(votes, PEER_VOTES)))
    peer = best_of(lambda: trueskill_package(sample, images), 1) * votes / len(sample)
    rows = []
    for start, options in {"cold": ["--cold"], "from the last run": []}.items():
        seconds, _, peak_gb = command_usage(site, "score", "city", *options)
        figures = f"{seconds:.1f} s", f"{1e6 * seconds / votes:.1f} µs", f"{peak_gb:.2f} GB"
        rows.append([f"{images:,}, {votes:,}", start, *figures, f"{peer:.0f} s", f"{peer / seconds:.1f}x"])
    return rows


def lisbon_solvers(folder: Path) -> list[list[str]]:
    site = Site(folder / "lisbon")
    load(site, "lisbon", SHARED_DATA / "lisbon" / "points.csv", SHARED_DATA / "lisbon" / "comparisons.csv")
    site.run("score", "lisbon")  # numba compiles once after installation
    command = "score", "lisbon", "--method", "hinge", "--preset", "paper", "--cold", "--json", "--solver"
    fast, slow = [json.loads(site.run(*command, solver)) for solver in ("fast", "fast", "cvxpy")][1:]
    seconds = f"{fast['solve_seconds']:.4f} s", f"{slow['solve_seconds']:.1f} s"
    gap = abs(fast["objective"] / slow["objective"] - 1)
    return [[*seconds, f"{slow['solve_seconds'] / fast['solve_seconds']:.0f}x", f"{gap:.0e}"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    sizes = [(1_110, 12_000)] if parser.parse_args().quick else [(11_100, 120_000), (111_000, 1_200_000)]
    with TemporaryDirectory() as name:
        header = [
            "Lisbon, `hinge`: `solve_seconds`",
            "With `--solver cvxpy`",
            "Faster by",
            "Objectives differ by",
        ]
        print_table(header, lisbon_solvers(Path(name)))
        rows = [row for images, votes in sizes for row in whole_job(Path(name), images, votes)]
    header = [
        "Images, votes",
        "Start",
        "Whole command",
        "Per vote",
        "Peak memory",
        "`trueskill`",
        "Faster by",
    ]
    print_table(header, rows)


if __name__ == "__main__":
    main()
