"""The limits on falling back from a damaged file. tests/system/faults has the rest."""

import io

import pytest

from citysafe.features.predictor.jobs import due_training
from citysafe.features.predictor.versions import live_model, take_down
from citysafe.features.scores.sheet import score_sheet
from survey.storage import files
from tests.builders import add_images, add_votes, settle


def test_damaged_scores_never_give_way_to_a_run_from_before_an_exclusion(study):
    study.method = "wins"
    study.save()
    add_images(study, 10, photos=False)
    add_votes(study, 50)
    settle()
    study.mark_changed(refit=True)
    settle()
    damaged = study.question().runs.get(published=True)
    files.save(damaged.file, io.BytesIO(b""))
    with pytest.raises(files.DamagedFileError):
        score_sheet(study.question())
    settle()
    assert score_sheet(study.question()).run.pk > damaged.pk


def test_a_damaged_model_is_trained_again_once_and_none_returns_from_before_an_exclusion(study):
    study.mark_changed(refit=True)
    question = study.question()
    question.runs.create(published=True, revision=0, refit_revision=1, photo_votes=300)
    trained = {"name": study.model_name, "complete": True, "votes": 300}
    question.models.create(refit_revision=0, **trained)
    for is_due in (True, False):
        take_down(question.models.create(refit_revision=1, live=True, **trained))
        assert (live_model(question), bool(list(due_training()))) == (None, is_due)
