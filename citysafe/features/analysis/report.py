"""Assembling the study report of one question from its sections."""

from django.utils import timezone

from citysafe.features.analysis.sections.agreement import agreement
from citysafe.features.analysis.sections.comparison import comparison
from citysafe.features.analysis.sections.looks import looks
from citysafe.features.analysis.sections.participation import participation
from citysafe.features.analysis.sections.scores import scores
from citysafe.features.analysis.sections.voters import voters
from citysafe.features.campaigns.screening import screen_votes
from citysafe.features.citizen_reports.figures import topic_figures
from citysafe.features.classes.stored import study_classes
from citysafe.features.scores.runs import score_question
from citysafe.features.scores.sheet import ScoreSheet, score_sheet
from citysafe.features.scores.snapshot import read_snapshot
from citysafe.web.document import Report, Section
from scoring.agreement.comparisons import comparisons_of
from scoring.base.progress import Progress, no_progress
from scoring.problem import Options
from survey.models import Question
from survey.studies import notice_votes

NEEDS_REPORTS = (
    "This needs citizens' reports about the streets. Import a table of them or an Open311 feed, in the "
    "console or with “citysafe import reports”."
)


def make_report(question: Question, seed: int = 0, progress: Progress = no_progress) -> Report:
    """Make the report, after rescoring if the published scores are behind the votes."""
    sheet = _current_scores(question, progress)
    progress("Reading votes", 0.1)
    snapshot, classes, comparisons = read_snapshot(question), study_classes(question.study), None
    if classes:
        comparisons = comparisons_of(snapshot.problem.votes, *classes.of(snapshot.image_ids))
    steps = {
        "Counting votes": lambda: participation(question, snapshot.problem),
        "Measuring agreement": lambda: agreement(snapshot.problem, seed),
        "Drawing the scores": lambda: scores(question, sheet),
        "Testing classes": lambda: looks(question, classes, comparisons, sheet),
        "Grouping voters": lambda: voters(classes, comparisons, seed),
        "Drawing topics": lambda: _topics(question),
        "Comparing methods": lambda: comparison(question, snapshot, seed, progress),
    }
    sections = []
    for done, (step, make) in enumerate(steps.items(), 1):
        progress(step, done / (len(steps) + 1))
        sections.append(make())
    lead = f"“{question.text}” A CitySAFE study report, made on {timezone.now():%Y-%m-%d at %H:%M} UTC."
    return Report(question.study.title, lead, sections)


def _current_scores(question: Question, progress: Progress) -> ScoreSheet | None:
    notice_votes()
    screen_votes(question)
    question.refresh_from_db()
    if not question.votes.counted().exists():
        return None
    is_current = question.runs.filter(published=True, revision=question.revision).exists()
    # While the published run's file is unreadable, the sheet is that of an earlier run.
    if not (is_current and score_sheet(question).run.published):
        score_question(
            question, question.study.method, Options(), publish=True, automatic=True, progress=progress
        )
    return score_sheet(question)


def _topics(question: Question) -> Section:
    figures = topic_figures(question.study)
    return Section("Topics of citizens' reports", figures, [NEEDS_REPORTS] * (not figures))
