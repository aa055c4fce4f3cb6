"""One study at a glance."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from citysafe.campaigns.events import notice
from citysafe.console import tally
from citysafe.console.access import chosen_question, public_link, render_page, study_page
from citysafe.console.charts import Chart, bar_chart
from citysafe.console.checklist import checklist
from citysafe.console.jobs import recent_jobs
from citysafe.outdated import Inputs
from citysafe.predictor.versions import live_model
from survey.importing.summary import counted
from survey.models import Study
from survey.voting.panels import panel_of

JOBS_SHOWN = 6


@study_page
def overview(request: HttpRequest, study: Study) -> HttpResponse:
    question = chosen_question(request, study)
    latest = tally.latest_tally(question)
    has_votes = question.votes.visible().exists()
    run, model, inputs = question.runs.filter(published=True).first(), live_model(question), Inputs(question)
    return render_page(
        request,
        study,
        "Overview",
        "overview.html",
        question=question,
        has_votes=has_votes,
        campaigns_notice=notice(study),
        steps=None if has_votes else checklist(study),
        link=public_link(request, reverse("vote", args=[study.slug])),
        panel=panel_of(study),
        tally=latest,
        **(_figures(latest.counts) if latest.counts else {}),
        run=run,
        run_outdated=run and inputs.why_outdated(run),
        model=model,
        model_outdated=model and inputs.why_outdated(model),
        jobs=recent_jobs(study)[:JOBS_SHOWN],
    )


def _figures(counts: dict[str, Any]) -> dict[str, Any]:
    reasons = [f"{votes:,} {status.replace('_', ' ')}" for status, votes in counts["not_counted"][:8]]
    return {
        "counts": counts,
        "coverage": 100 * counts["covered"] // max(counts["images"], 1),
        "not_counted": ", ".join(reasons),
        "timeline": _timeline(counts) if counts["timeline"] else None,
        "charts": _distributions(counts) if counts["votes"] else [],
    }


def _timeline(counts: dict[str, Any]) -> Chart:
    period, undated = counts["period"], counts["votes"] - sum(votes for _, votes in counts["timeline"])
    caption = f"Votes in each {period}, in UTC." + (f" Without a time: {undated:,}." if undated > 0 else "")
    return bar_chart("Votes over time", caption, period.capitalize(), "Votes", counts["timeline"])


def _distributions(counts: dict[str, Any]) -> list[Chart]:
    shares = ", ".join(f"{side.lower()} {votes / counts['votes']:.0%}" for side, votes in counts["choices"])
    typical_voter = f"The median voter cast {counted(counts['median_per_voter'], 'vote')}."
    covered = (
        f"{counts['covered']:,} of {counted(counts['images'], 'image')} have a vote; "
        f"the median has {counts['median_per_image']:,}."
    )
    charts = [
        bar_chart("Choices", f"{shares.capitalize()}.", "Choice", "Votes", counts["choices"]),
        bar_chart("Coverage", covered, "Votes on the image", "Images", counts["per_image"]),
    ]
    if counts["voters"]:
        charts.append(
            bar_chart("Votes per voter", typical_voter, "Votes cast", "Voters", counts["per_voter"])
        )
    return charts
