"""The outcomes of a sampling, and the report on them."""

from enum import StrEnum

from scoring.base.wording import counted
from survey.imagery.shots import RADIUS_M
from survey.imagery.sources import SOURCES
from survey.models import Sampling


class Outcome(StrEnum):
    """What came of looking for a photo at one point."""

    FETCHED = "fetched"
    NOTHING = "nothing"
    UNLICENSED = "unlicensed"
    HELD = "held"
    FAILED = "failed"
    UNANSWERED = "unanswered"


_EXPLAINED = {
    Outcome.UNLICENSED: "no photo had an open licence",
    Outcome.HELD: "the study already had that photo, or one of the same spot",
    Outcome.FAILED: "the photo could not be downloaded or read",
    Outcome.UNANSWERED: "the source's search failed, so the coverage may be higher",
}


def summary(sampling: Sampling) -> str:
    source = SOURCES[sampling.source].title if sampling.source in SOURCES else sampling.source
    if sampling.finished and not sampling.kept and not _with_imagery(sampling):
        return f"{source} has no imagery in this area. Try another source, and check where the area lies."
    return f"Took {sampling.kept:,} of the {counted(sampling.target, 'photo')} wanted from {source}."


def notes(sampling: Sampling) -> list[str]:
    if not sampling.asked:
        return []
    covered = _with_imagery(sampling)
    lines = [
        f"Coverage: {covered / sampling.asked:.0%}. Of {counted(sampling.points, 'point')} in the area, "
        f"{sampling.asked:,} were checked and {covered:,} had imagery within {RADIUS_M} m."
    ]
    for outcome, why in _EXPLAINED.items():
        if count := sampling.outcomes.get(outcome):
            lines.append(f"At {counted(count, 'point')}, {why}.")
    if sampling.set_aside:
        lines.append(f"Set aside: {by_reason(sampling.set_aside)}.")
    if sampling.finished and covered and sampling.kept < sampling.target:
        lines.append("The area has no more. A larger area, a smaller step or another source may give more.")
    return lines


def by_reason(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {reason.lower()}" for reason, count in sorted(counts.items()))


def kind_of_reason(reason: str) -> str:
    """Strip the details, which follow in brackets, from a reason for setting a photo aside."""
    return reason.partition(" (")[0]


def _with_imagery(sampling: Sampling) -> int:
    """Count the points at which the source had a photo."""
    return sampling.asked - sum(
        sampling.outcomes.get(each, 0) for each in (Outcome.NOTHING, Outcome.UNANSWERED)
    )
