"""Gather the estimator's inputs besides votes (ratings, reports, classes, traces), and store its tests."""

from dataclasses import replace

import numpy as np
import orjson

from citysafe.cli.hints import command_for
from citysafe.features.citizen_reports.figures import as_json, draw_estimators
from citysafe.features.citizen_reports.ratings import group_means, image_ratings
from citysafe.features.citizen_reports.stored import placed_topics, study_reports
from citysafe.features.classes.stored import study_classes
from citysafe.features.scores.outdated import Inputs, Versions
from citysafe.models import CrossValidation, Ratings
from models_ml.contract import EstimatorOptions, Evidence, PhotoClasses
from models_ml.registry import estimators
from survey.db.arrays import ImageArrays, positions_in
from survey.models import Question


def read_evidence(
    question: Question, images: ImageArrays, photo_ids: np.ndarray, options: EstimatorOptions
) -> Evidence:
    """Read the inputs, with a row for each of `photo_ids`. Images of one photo pool their values."""
    study, photo_of_image = question.study, positions_in(photo_ids, images.photo_ids)

    def by_photo(image_ids: np.ndarray, table: np.ndarray) -> np.ndarray:
        photo = np.append(photo_of_image, -1)[positions_in(images.ids, image_ids)]
        return np.column_stack([group_means(column, photo, len(photo_ids)) for column in table.T])

    commands = {
        "ratings": command_for(question, "import scores", "FILE"),
        "classes": f"citysafe tag {study.slug}",
        "events": f"citysafe import traces {study.slug} PATH",
    }
    evidence = Evidence(method=study.method, commands=commands)
    if ratings := Ratings.objects.filter(question=question).first():
        rated = group_means(image_ratings(ratings, images), photo_of_image, len(photo_ids))
        evidence = replace(evidence, ratings=rated)
    if options.reports:
        evidence = replace(evidence, reports=placed_topics(study_reports(study)))
    if classes := study_classes(study):
        present = np.ceil(by_photo(classes.image_ids, classes.present.astype(np.float32)))
        evidence = replace(evidence, classes=PhotoClasses(classes.names, present, classes.source))
    if options.events:
        from citysafe.features.appeal.event_features import study_event_features

        if events := study_event_features(study):
            evidence = replace(evidence, events=by_photo(*events))
    return evidence


def record_inputs(question: Question) -> Versions:
    """Record the current version of every input that an estimator could read."""
    return Inputs(question).record("votes", "exclusions", "ratings", "reports", "classes", "traces")


def used_inputs(recorded: Versions, name: str, target: str | None, options: EstimatorOptions) -> Versions:
    """Keep only the recorded versions of the inputs that this estimator uses."""
    used = {
        "votes": target == "scores",
        "exclusions": target == "scores",
        "ratings": target == "ratings",
        "reports": options.reports,
        "classes": estimators()[name].reads_classes,
        "traces": options.events,
    }
    return {key: version for key, version in recorded.items() if used[key]}


def keep_cross_validation(
    question: Question, name: str, target: str, rows: list[dict], inputs: Versions | None = None
) -> None:
    """Store an estimator's test figures, with charts that compare it to the others of the same target."""
    new = CrossValidation(name=name, target=target, figures={"rows": rows})
    others = question.cross_validations.filter(target=target).exclude(name=name)
    kept = {"figures": new.figures, "pictures": orjson.loads(as_json(draw_estimators([new, *others])))}
    kept["inputs"] = inputs or {}
    CrossValidation.objects.update_or_create(question=question, name=name, target=target, defaults=kept)
