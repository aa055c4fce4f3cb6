"""The console's Exports page. Every download is a link to the REST export."""

from typing import NamedTuple

from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from citysafe.console.access import editor_page, render_page
from citysafe.features.exports.tables import why_scores_are_outdated
from citysafe.features.scores.pages import FORMAT_TITLES
from citysafe.models import ScoreRun
from survey.models import Study

WITHOUT_POSITIONS = ("csv", "xlsx", "parquet")


class Download(NamedTuple):
    title: str
    about: str
    outdated: str
    links: dict[str, str]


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
    return render_page(request, study, "Exports", "exports/section.html", tables=tables)


def _scores(study: Study, run: ScoreRun) -> Download:
    question = run.question
    about = f"The latest score of each image for “{question.text}”, with its interval."
    links = _links(study, "scores", question=question.key)
    return Download(f"Scores: {question.key}", about, why_scores_are_outdated(question), links)


def _links(study: Study, table: str, **query: str) -> dict[str, str]:
    formats = FORMAT_TITLES if table in ("scores", "images") else WITHOUT_POSITIONS
    return {
        FORMAT_TITLES[name]: reverse("api:export", args=[study.slug, table, name], query=query)
        for name in formats
    }
