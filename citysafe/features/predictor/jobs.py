"""Jobs that retrain models as votes arrive, and predict scores for new photos."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from django.db.models import F

from citysafe.features.embeddings.workspace import configured_extractor, extractor_of
from citysafe.features.predictor.training import predict_own_photos, train_question, training_summary
from citysafe.features.predictor.versions import FIRST_MODEL_VOTES, live_model, prune_models
from citysafe.models import Model, ScoreRun
from citysafe.runtime.registry import JobRequest, cleanup_task, finds_due_work, job
from models_ml.contract import EstimatorOptions, TooFewVotesError, TrainOptions
from models_ml.registry import is_estimator
from scoring.base.progress import Progress
from survey.models import Question

RETRAIN_GROWTH, RETRAIN_LEAST_VOTES = 1.1, 100

cleanup_task(prune_models)


@job("models.train", queue="gpu", title="Train the model")
def train(
    *, question_id: int, name: str, progress: Progress, estimator: dict[str, Any] | None = None
) -> dict[str, Any]:
    question = Question.objects.get(pk=question_id)
    try:
        model = train_question(question, name, job_options(question, name, estimator), progress)
    except TooFewVotesError:
        # A model that learned from votes since excluded must come down, even with nothing to replace it.
        question.models.filter(refit_revision__lt=question.refit_revision).update(live=False, pinned=False)
        raise
    summary = training_summary(model, for_later=True)
    shortfall = ("trained, with limits" if summary.notes else "") if model.live else "not put in use"
    return {"model": model.version, "summary": summary.text, "notes": summary.notes, "shortfall": shortfall}


def job_options(question: Question, name: str, estimator: dict[str, Any] | None) -> TrainOptions:
    """Return a job's training options. By default, an estimator keeps those of its last training."""
    if not is_estimator(name):
        return TrainOptions(extractor=configured_extractor())
    last = question.models.filter(complete=True, name=name).order_by("live", "pk").last()
    if estimator is None and last:
        chosen = last.figures["chosen"]
        estimator = {key: chosen[key] for key in ("target", "reports", "events", "c", "epsilon")}
    return TrainOptions(extractor=extractor_of(question.study), estimator=EstimatorOptions(**estimator or {}))


@job("models.predict", queue="gpu", title="Predict the study's photos")
def predict(*, question_id: int, progress: Progress) -> None:
    if model := live_model(Question.objects.get(pk=question_id)):
        predict_own_photos(model, progress)


@finds_due_work
def due_training() -> Iterator[JobRequest]:
    current = ScoreRun.objects.filter(published=True, refit_revision=F("question__refit_revision"))
    models = defaultdict(list)
    for model in Model.objects.filter(complete=True).defer("files", "figures", "patches").order_by("pk"):
        models[model.question_id].append(model)
    for run in current.select_related("question__study"):
        if name := _model_to_train(run.question, run.photo_votes, models[run.question_id]):
            yield training_work(run.question, name, stamp=f"{name} {run.photo_votes} {run.refit_revision}")


@finds_due_work
def due_predictions() -> Iterator[JobRequest]:
    behind = Model.objects.filter(live=True).exclude(predicted_revision=F("question__study__images_revision"))
    for model in behind.select_related("question__study"):
        study, question_id = model.question.study, model.question_id
        stamp = f"{model.pk} {study.images_revision}"
        yield JobRequest("models.predict", study, {"question_id": question_id}, str(question_id), stamp)


def training_work(question: Question, name: str, stamp: str = "", **options: Any) -> JobRequest:
    arguments = {"question_id": question.pk, "name": name, **options}
    return JobRequest("models.train", question.study, arguments, str(question.pk), stamp)


def _model_to_train(question: Question, votes: int, models: list[Model]) -> str | None:
    """Name the model that is due for training, if any. `models` are the complete ones, oldest first."""
    for model in models:
        if model.live and model.refit_revision < question.refit_revision:
            return model.name
    name = question.study.model_name
    trained = [each for each in models if (each.name, each.refit_revision) == (name, question.refit_revision)]
    last = trained[-1].votes if trained else None
    if [each.set_aside for each in trained if each.votes == last] == [Model.SetAside.DAMAGED]:
        return name  # only once, so that a failing disk cannot cause endless retraining
    needed = FIRST_MODEL_VOTES if last is None else max(last * RETRAIN_GROWTH, last + RETRAIN_LEAST_VOTES)
    return name if votes >= needed else None
