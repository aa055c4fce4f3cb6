"""Build the demo study: a synthetic city with simulated voters, through the same code as a real one."""

import csv
import shlex
import tempfile
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

import numpy as np
from django.utils import timezone
from scipy.stats import rankdata

from citysafe.features.demo.scenes import draw_street
from citysafe.features.embeddings.stored import embed_missing
from citysafe.features.predictor.training import predict_own_photos, train_question
from citysafe.features.scores.runs import score_question
from citysafe.models import Token
from citysafe.runtime.first_start import console_path
from models_ml.contract import TrainOptions
from scoring.base.progress import Progress
from scoring.problem import Options
from scoring.simulation.voters import simulate_votes
from survey.importing.images import ImageRecord, add_images
from survey.importing.votes import import_votes
from survey.models import Study, Vote
from survey.studies import create_study

SLUG = "demo"
ROWS, COLUMNS, BLOCK_DEG = 15, 20, 0.001
CENTRE = (0.5, -25.0)  # open ocean, so that no real street is given a score
VOTES, VOTERS = 3000, 60


def ensure_demo(progress: Progress) -> Study:
    """Return the demo study with any votes cast in it, or build it if it is missing or half built."""
    if study := Study.objects.filter(slug=SLUG).exclude(state=Study.State.DRAFT).first():
        return study
    Study.objects.filter(slug=SLUG).delete()
    study = create_study(
        SLUG, "Synthetic City", state=Study.State.DRAFT, results_public=True, model_name="rcnn-tiny"
    )
    rng = np.random.default_rng(0)
    lat, lon, safety = _plant_city(rng)
    records = [
        ImageRecord(
            f"street-{number}",
            draw_street(safety[number], rng),
            lat[number],
            lon[number],
            licence="Synthetic",
        )
        for number in _with_progress("Drawing streets", len(safety), progress)
    ]
    add_images(study, records, source="the demo", progress=progress)
    _simulate_voters(study, [record.name for record in records], 10 * safety, rng)
    embed_missing(study, progress)
    score_question(study.question(), study.method, Options(), publish=True, progress=progress)
    predict_own_photos(train_question(study.question(), study.model_name, TrainOptions(), progress), progress)
    study.state = Study.State.OPEN
    study.save()
    return study


def demo_links(study: Study, address: str, folder: Path) -> str:
    """Return the welcome text, with a new token and a new photo to try the API on."""
    photo = folder / "new-street.jpg"
    photo.write_bytes(draw_street(0.85, np.random.default_rng(1)))
    study.tokens.filter(name="demo").delete()
    token = Token.issue(study, "demo", may_export=True)
    return (
        "\nThe demo is up. Its city, photos and voters are synthetic. Ctrl-C stops it.\n\n"
        f"  Vote:     {address}/s/{SLUG}/\n"
        f"  Map:      {address}/s/{SLUG}/map/\n"
        f"  Console:  {address}{console_path()}\n"
        f"  API:      {address}/api/docs/\n\n"
        "Score a photo that the model has never seen:\n\n"
        f"  curl -H 'Authorization: Token {token}' -F {shlex.quote(f'image=@{photo}')} "
        f"{address}/api/v1/studies/{SLUG}/predict/\n"
    )


def _plant_city(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the streets' positions and true safety from 0 to 1: good and bad quarters, plus noise."""
    grid = np.indices((ROWS, COLUMNS)).reshape(2, -1).T + rng.normal(0, 0.15, (ROWS * COLUMNS, 2))
    quarters = {(4, 4): 1.0, (11, 14): 1.0, (3, 15): -1.0, (11, 5): -0.8}
    field = sum(
        height * np.exp(-((grid - centre) ** 2).sum(axis=1) / 30) for centre, height in quarters.items()
    )
    lat, lon = (CENTRE + grid * BLOCK_DEG).T
    return lat, lon, rankdata(field + rng.normal(0, 0.25, len(grid))) / len(grid)


def _simulate_voters(study: Study, names: list[str], truth: np.ndarray, rng: np.random.Generator) -> None:
    votes = simulate_votes(truth, VOTES, rng=rng)
    voters = np.sort(rng.choice(VOTERS, VOTES, p=rng.dirichlet(np.full(VOTERS, 2.0))))
    start, pace = timezone.now() - timedelta(days=7), timedelta(days=7) / VOTERS
    response_ms = rng.lognormal(8, 0.5, VOTES).astype(int)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "simulated-votes.csv")
        with path.open("w", newline="") as file:
            table = csv.writer(file)
            table.writerow(["left_id", "right_id", "winner", "voter", "voted_at", "response_ms"])
            for row, voter in enumerate(voters.tolist()):
                sides = names[votes.left[row]], names[votes.right[row]]
                voted_at = start + voter * pace + timedelta(seconds=row)
                winner = Vote.Choice(votes.outcome[row]).label
                table.writerow([*sides, winner, f"simulated-{voter}", voted_at.isoformat(), response_ms[row]])
        import_votes(study, path)


def _with_progress(step: str, count: int, progress: Progress) -> Iterator[int]:
    for number in range(count):
        progress(step, number / count)
        yield number
