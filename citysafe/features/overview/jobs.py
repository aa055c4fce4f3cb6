"""Counts a question's votes for the overview. A large study is counted by a job, and the result kept."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import numpy as np
from django.db.models import Count

from citysafe.models import Job
from citysafe.runtime.queue import enqueue, key_of
from citysafe.runtime.registry import JobRequest, job
from scoring.base.progress import Progress, no_progress
from scoring.votes import EQUAL, LEFT, NOBODY, RIGHT
from survey.db.arrays import as_text, read_votes
from survey.db.clock import is_recent
from survey.models import Question, Vote

KIND = "console.tally"
MAX_INLINE_ROWS = 10_000  # with more votes or images, a job does the counting
FRESH_FOR = timedelta(minutes=1)
MAX_BARS = 60
PERIODS = {"hour": "h", "day": "D", "week": "W", "month": "M", "year": "Y"}
BIN_STARTS = np.array([0, 1, 2, 5, 10, 20, 50, 100, 200, 500])


@dataclass(frozen=True)
class Tally:
    counts: dict[str, Any] | None
    as_of: datetime | None = None  # when it was counted, if the study has changed since
    job: Job | None = None  # the latest count, which may be under way


def latest_tally(question: Question) -> Tally:
    """Count a small study now. For a large one, return the last count, and queue a new one if it is old."""
    rows = (question.votes.all(), question.study.images.all())
    if not any(each.values("pk")[MAX_INLINE_ROWS : MAX_INLINE_ROWS + 1] for each in rows):
        return Tally(count_votes(question_id=question.pk))
    work = JobRequest(
        KIND, question.study, {"question_id": question.pk}, str(question.pk), str(question.revision)
    )
    jobs = Job.objects.filter(key=key_of(work)).order_by("pk")
    done, last = jobs.filter(state=Job.State.DONE).last(), jobs.last()
    if done and done.stamp == work.stamp:
        return Tally(done.result)
    if last is None or (last.finished_at and not is_recent(last.finished_at, FRESH_FOR)):
        last = enqueue(work)
    return Tally(done.result, done.created_at, last) if done else Tally(None, None, last)


@job(KIND, queue="cpu", title="Count the votes", listed=False)
def count_votes(*, question_id: int, progress: Progress = no_progress) -> dict[str, Any]:
    question = Question.objects.select_related("study").get(pk=question_id)
    progress("Counting", 0)
    image_ids = np.array(question.study.images.active().values_list("pk", flat=True), dtype=np.int64)
    votes = read_votes(question, image_ids).votes
    per_voter = np.unique(votes.voter[votes.voter != NOBODY], return_counts=True)[1]
    per_image = votes.per_image(len(image_ids))
    with_status: Any = question.votes.with_status()
    statuses = with_status.exclude(status=Vote.COUNTED).values_list("status")
    sides = {"Left": LEFT, "Equal": EQUAL, "Right": RIGHT}
    return {
        "votes": len(votes),
        "voters": len(per_voter),
        "images": len(image_ids),
        "covered": int(np.count_nonzero(per_image)),
        "choices": [(side, int(np.count_nonzero(votes.outcome == code))) for side, code in sides.items()],
        "not_counted": sorted(statuses.annotate(votes=Count("pk")), key=lambda row: -row[1]),
        "median_per_voter": _median(per_voter),
        "median_per_image": _median(per_image),
        "per_voter": _histogram(per_voter)[1:],
        "per_image": _histogram(per_image),
        **_timeline(question),
    }


def _median(counts: np.ndarray) -> int:
    return round(float(np.median(counts))) if len(counts) else 0


def _histogram(counts: np.ndarray) -> list[tuple[str, int]]:
    heights = np.bincount(np.searchsorted(BIN_STARTS, counts, side="right") - 1, minlength=5)
    spans = zip(BIN_STARTS[:-1], BIN_STARTS[1:] - 1, strict=True)
    labels = [*(f"{low}–{high}" if high > low else str(low) for low, high in spans), f"{BIN_STARTS[-1]}+"]
    return list(zip(labels, heights.tolist(), strict=False))


def _timeline(question: Question) -> dict[str, Any]:
    """Votes over time, in the shortest period that needs no more than `MAX_BARS` bars."""
    hour = as_text("voted_at", like="2024-02-01 14")
    rows = list(question.votes.counted().exclude(voted_at=None).values_list(hour).annotate(Count("pk")))
    if not rows:
        return {"period": "", "timeline": []}
    hours, votes = np.array([row[0] for row in rows], dtype="datetime64[h]"), [row[1] for row in rows]
    for period, unit in PERIODS.items():  # noqa: B007
        times = hours.astype(f"datetime64[{unit}]")
        if (steps := (times - times.min()).astype(int)).max() < MAX_BARS:
            break
    heights = np.bincount(steps, votes).astype(int).tolist()
    label_format = {"hour": "%d %b %H:00", "month": "%b %Y", "year": "%Y"}.get(period, "%d %b %Y")
    labels = [
        start.strftime(label_format).lstrip("0") for start in (times.min() + np.arange(len(heights))).tolist()
    ]
    return {"period": period, "timeline": list(zip(labels, heights, strict=True))}
