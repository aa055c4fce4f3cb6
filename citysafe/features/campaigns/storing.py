"""Storing what was found as campaigns. Call these with the question locked."""

from collections.abc import Iterator

import numpy as np
from django.db.models import Exists, OuterRef

from survey.db.arrays import read_integers
from survey.models import Campaign, Question, Vote

BATCH = 5000


def lock(question: Question) -> Question:
    return Question.objects.select_for_update(no_key=True).get(pk=question.pk)


def store_campaign(question: Question, kind: str, image_ids: np.ndarray, vote_ids: np.ndarray) -> np.ndarray:
    """Add votes to the campaign of this kind that has some of them, or to a new one. Return the added.

    A vote stays in its campaign if staff have decided on that one, or if its kind is at least as specific.
    """
    known = {each.pk: each for each in question.campaigns.all()}
    vote, holder = read_integers(
        Vote.objects.filter(campaign__in=question.campaigns.all()), ["pk", "campaign"]
    ).T
    alike = [pk for pk, each in known.items() if each.kind == kind and not each.is_decided]
    if kind != Campaign.Kind.PASSED:
        alike = np.intersect1d(alike, holder[np.isin(vote, vote_ids)]).tolist()
    order: list[str] = [Campaign.Kind.LEANING, Campaign.Kind.PASSED, Campaign.Kind.PICKED]
    keeping = [
        pk for pk, each in known.items() if each.is_decided or each.kind not in order[: order.index(kind)]
    ]
    new = np.setdiff1d(vote_ids, vote[np.isin(holder, keeping)])
    if not len(new) and len(alike) < 2:
        return new
    if alike:
        campaign = known[min(alike)]
    else:
        campaign = question.campaigns.create(kind=kind, excluded=kind != Campaign.Kind.LEANING)
    campaign.area = sorted(set(image_ids.tolist()).union(*(known[pk].area for pk in alike)))
    campaign.save(update_fields=["area"])
    Vote.objects.filter(campaign__in=set(alike) - {campaign.pk}).update(campaign=campaign)
    assign_votes(new, campaign)
    return new


def assign_votes(vote_ids: np.ndarray, campaign: Campaign | None) -> None:
    for batch in _batches(vote_ids):
        Vote.objects.filter(pk__in=batch).update(campaign=campaign)


def delete_empty_campaigns(question: Question) -> None:
    question.campaigns.filter(~Exists(Vote.objects.filter(campaign=OuterRef("pk")))).delete()


def _batches(ids: np.ndarray) -> Iterator[list[int]]:
    return (ids[start : start + BATCH].tolist() for start in range(0, len(ids), BATCH))
