"""Score runs and exports. Every download is a link to the REST export."""

from typing import NamedTuple

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from citysafe.console.access import chosen_question, editor_page, render_page, study_page
from citysafe.console.confirmation import confirm
from citysafe.models import ScoreRun
from citysafe.outdated import Inputs, why_outdated
from citysafe.scores.runs import find_run, is_kept_only_by_its_pin
from survey.models import Study

FORMAT_TITLES = {
    "csv": "CSV",
    "xlsx": "Excel",
    "parquet": "Parquet",
    "geojson": "GeoJSON",
    "gpkg": "GeoPackage",
}
WITHOUT_POSITIONS = ("csv", "xlsx", "parquet")


class Download(NamedTuple):
    title: str
    about: str
    outdated: str
    links: dict[str, str]


@study_page
def runs(request: HttpRequest, study: Study) -> HttpResponse:
    question = chosen_question(request, study)
    kept = Inputs(question).with_reasons(question.runs.filter(complete=True).order_by("-pk"))
    published, outdated = next((each for each in kept if each[0].published), (None, ""))
    return render_page(
        request,
        study,
        "Scores",
        "runs.html",
        question=question,
        runs=kept,
        published=published,
        outdated=outdated,
        formats={name: FORMAT_TITLES[name] for name in ("csv", "gpkg")},
    )


@editor_page
@require_POST
def pin_run(request: HttpRequest, study: Study, run_id: int) -> HttpResponse:
    question = chosen_question(request, study)
    run = find_run(question, run_id)
    if "pin" not in request.POST and is_kept_only_by_its_pin(run):
        losses = [f"Run {run.pk}, of {run.created_at:%d %b %Y}, with {run.votes:,} votes"]
        note = "It is old enough to be deleted as soon as it is unpinned."
        if asking := confirm(
            request, study, "Unpin and delete the run?", losses, button="Unpin it", note=note
        ):
            return asking
    question.runs.filter(pk=run.pk).update(pinned="pin" in request.POST)
    return redirect(reverse("console:runs", args=[study.slug], query={"question": question.key}))


@editor_page
def exports(request: HttpRequest, study: Study) -> HttpResponse:
    published = ScoreRun.objects.filter(question__study=study, published=True)
    tables = [
        Download("Votes", "Every vote, and whether it counts.", "", _links(study, "votes")),
        Download(
            "Votes, as Place Pulse has them",
            "The votes that count, with the positions of both images.",
            "",
            _links(study, "votes", layout="place-pulse"),
        ),
        *(_scores(study, run) for run in published.select_related("question").order_by("question")),
        Download(
            "Images", "Position, date and credit, and why any was set aside.", "", _links(study, "images")
        ),
        Download(
            "Voters",
            "When each consented, how often they voted, and exclusions.",
            "",
            _links(study, "voters"),
        ),
    ]
    return render_page(request, study, "Exports", "exports.html", tables=tables)


def _scores(study: Study, run: ScoreRun) -> Download:
    question = run.question
    about = f"The latest score of each image for “{question.text}”, with its interval."
    links = _links(study, "scores", question=question.key)
    return Download(f"Scores: {question.key}", about, why_outdated(run), links)


def _links(study: Study, table: str, **query: str) -> dict[str, str]:
    formats = FORMAT_TITLES if table in ("scores", "images") else WITHOUT_POSITIONS
    return {
        FORMAT_TITLES[name]: reverse("api:export", args=[study.slug, table, name], query=query)
        for name in formats
    }
