"""A new scoring method, or a new column of scores, needs one record and nothing else."""

import csv
import io
import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from django.core.management import call_command

from citysafe.features.embeddings import jobs as embedding_jobs
from citysafe.features.releases.reproducing import reproduce
from citysafe.features.scores.columns import COLUMNS, Column
from scoring.base.caching import clear_caches
from scoring.baselines import wins
from scoring.methods import METHODS, Method
from survey.storage import files
from tests.builders import add_images, add_votes, settle, staff_client
from tests.citysafe.features.voting.calls import Api

DOUBLE = Column("Twice the score.", lambda _, fit: 2 * fit.score)


def fit(problem, options):
    """The made-up method: `wins`, noting whether it was given the photos."""
    return replace(wins.fit(problem, options), settings={"saw_photos": problem.embeddings is not None})


@pytest.fixture
def town(study):
    study.method = "wins"
    study.save()
    add_images(study, 8, photos=False)
    add_votes(study, 60)
    return study


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


def released(cli, path):
    assert cli("release", "town", "-o", path).exit_code == 0
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.mark.parametrize("uses_photos", [False, True])
def test_a_new_method_reaches_the_study_the_map_and_releases(study, cli, monkeypatch, tmp_path, uses_photos):
    monkeypatch.setitem(METHODS, "made-up", Method(__name__, "a made-up method", uses_photos=uses_photos))
    photos = [image.photo_id for image in add_images(study, 6)]
    vectors = {"photo": np.array(photos), "vectors": np.ones((6, 4), "f2")}
    study.embeddings.create(extractor="tiny", file=files.save_arrays("embeddings/e.npz", vectors), photos=6)
    add_votes(study, 60)
    study.method, study.model_name = "made-up", "rcnn-tiny"
    study.full_clean()
    study.save()

    assert "by made-up; published" in cli("score", "town", "--skip-photos").stdout
    assert study.question().runs.get().settings["saw_photos"] == uses_photos
    assert bool(list(embedding_jobs.due_embeddings())) == uses_photos
    assert staff_client(study).get("/s/town/map/offer/").json()["placed"] == 6
    release = released(cli, tmp_path / "release.zip")
    assert "Scores come from a made-up method" in json.loads(release["settings.json"])["methods"]
    assert ("inputs/embeddings.npy" in release) == uses_photos
    assert reproduce(tmp_path / "release.zip")[1][0].difference == 0


def test_a_new_method_needs_no_migration(db, monkeypatch):
    monkeypatch.setitem(METHODS, "made-up", Method(__name__, "a made-up method"))
    call_command("makemigrations", "survey", "--check", "--dry-run", verbosity=0)  # it exits if one is due


def test_a_new_column_reaches_exports_the_api_releases_and_their_codebook(town, cli, monkeypatch, tmp_path):
    monkeypatch.setitem(COLUMNS, "double", DOUBLE)
    settle()
    release = released(cli, tmp_path / "release.zip")
    served = [feature["properties"] for feature in Api.with_token(town).get("scores/").json()["features"]]
    exported = table(cli("export", "town", "scores").stdout)
    for rows in (served, exported, table(release["scores/safer.csv"].decode())):
        assert len(rows) == 8
        assert [float(row["double"]) for row in rows] == [2 * float(row["score"]) for row in rows]
    assert "scores/*.csv,double,Twice the score." in release["codebook.csv"].decode()
    assert reproduce(tmp_path / "release.zip")[1][0].matches
    monkeypatch.setitem(COLUMNS, "double", replace(DOUBLE, from_fit=lambda _, fit: 3 * fit.score))
    assert not reproduce(tmp_path / "release.zip")[1][0].matches


def test_runs_and_releases_from_before_a_column_still_open(town, cli, monkeypatch, tmp_path):
    settle()
    released(cli, tmp_path / "release.zip")
    monkeypatch.setitem(COLUMNS, "double", DOUBLE)
    clear_caches()
    assert [row["double"] for row in table(cli("export", "town", "scores").stdout)] == [""] * 8
    assert reproduce(tmp_path / "release.zip")[1][0].difference == 0
