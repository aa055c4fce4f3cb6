"""Discounting votes whose pairs were picked. Whatever reads votes to publish a result calls this first."""

from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from django.db import transaction
from django.db.models import BigIntegerField, Case, F, When
from django.db.models.functions import Coalesce

from citysafe.campaigns.storing import assign_votes, delete_empty_campaigns, lock, store_campaign
from scoring.votes import EQUAL, NOBODY
from survey import files
from survey.arrays import positions_in, read_images, read_integers
from survey.models import Campaign, Question, Screening, Study, Vote
from survey.studies import notice_votes

if TYPE_CHECKING:
    from scoring.campaigns.picking import Picking, Served

LOOK_BACK = 100_000  # votes before the new ones; older ones keep the verdict that they have
WORTH_RETRAINING = 10  # votes
NO_VOTE = NO_CAMPAIGN = 0


@dataclass(frozen=True)
class Record:
    """The votes and the unanswered offers, in the order served."""

    served: "Served"
    vote_id: np.ndarray
    campaign_id: np.ndarray
    served_ms: np.ndarray


def screen_study(study: Study) -> None:
    for question in study.questions.all():
        screen_votes(question)


def screen_votes(question: Question) -> None:
    """Does nothing if no vote is new. It may raise the question's revisions, so read those afterwards."""
    if not question.offers.exists():  # nobody has voted on this site
        return
    notice_votes()
    question.refresh_from_db()
    screening = Screening.objects.get_or_create(question=question)[0]
    if screening.revision == question.revision:
        return
    from citysafe.maps.districts import images_by_district
    from scoring.campaigns.picking import find_picking

    images = read_images(question.study)
    record = _read_record(screening, images.ids)
    districts = []
    with suppress(files.DamagedFileError, files.StorageError):  # districts only sharpen the search
        districts = list(images_by_district(question.study, images.places).values())
    _publish(question, screening, record, find_picking(record.served, images.places, districts), images.ids)
    question.refresh_from_db()


def _read_record(screening: Screening, image_ids: np.ndarray) -> Record:
    from scoring.campaigns.picking import DECIDED, SKIPPED, TIED, UNANSWERED, Served

    question = screening.question
    voter = Coalesce("voter", NOBODY, output_field=BigIntegerField())
    answer = Case(
        When(void=Vote.UNDONE, then=UNANSWERED),
        When(choice=Vote.Choice.SKIP, then=SKIPPED),
        When(choice=EQUAL, then=TIED),
        default=DECIDED,
    )
    campaign = Coalesce("campaign", NO_CAMPAIGN, output_field=BigIntegerField())
    shared = ("left_id", "right_id", voter, "served_ms")
    cast = question.votes.filter(pk__gt=screening.from_vote, served_ms__isnull=False).exclude(
        void=Vote.REPEAT
    )
    votes = read_integers(cast, (*shared, answer, "pk", campaign, "choice"))
    offers = _unanswered(
        read_integers(question.offers.filter(served_ms__gte=screening.from_ms), shared), votes
    )
    table = np.r_[votes, np.c_[offers, np.tile([UNANSWERED, NO_VOTE, NO_CAMPAIGN, EQUAL], (len(offers), 1))]]
    table[:, 0], table[:, 1] = positions_in(image_ids, table[:, 0]), positions_in(image_ids, table[:, 1])
    overruled = [each.pk for each in question.campaigns.defer("area") if each.is_overruled]
    table = table[(table[:, :2] >= 0).all(axis=1) & ~np.isin(table[:, 6], overruled)]
    left, right, voters, served_ms, answers, vote_id, campaign_id, choice = table[
        np.lexsort((table[:, 5], table[:, 3]))
    ].T
    return Record(Served(left, right, voters, answers, choice), vote_id, campaign_id, served_ms)


def _unanswered(offers: np.ndarray, votes: np.ndarray) -> np.ndarray:
    """The offers that their voter never answered. A small study repeats pairs, so each counts once."""
    both = np.r_[votes[:, :3], offers[:, :3]]
    keys = np.c_[both[:, 2], np.sort(both[:, :2], axis=1)]
    order = np.lexsort(keys.T)  # stable, so a vote comes before its offer
    is_first = np.full(len(keys), True)
    is_first[order[1:]] = np.diff(keys[order], axis=0).any(axis=1)
    return offers[is_first[len(votes) :] | (offers[:, 2] == NOBODY)]


@transaction.atomic
def _publish(
    question: Question, screening: Screening, record: Record, found: "Picking", image_ids: np.ndarray
) -> None:
    """`question` and `screening` are as they were before the votes were read."""
    locked = lock(question)
    stored = Screening.objects.get(pk=screening.pk)
    if stored.revision >= question.revision:  # another process has seen at least as much
        return
    already_out = question.campaigns.filter(excluded=True).values_list("pk", flat=True)
    counted = record.vote_id[~np.isin(record.campaign_id, list(already_out))]
    marked = [
        store_campaign(question, Campaign.Kind.PICKED, image_ids[each.area], record.vote_id[each.rows])
        for each in found.campaigns
    ]
    marked.append(store_campaign(question, Campaign.Kind.PASSED, image_ids[:0], record.vote_id[found.others]))
    discounted = np.intersect1d(np.concatenate(marked), counted)
    cleared = _cleared(question, record, found, stored.last_vote)
    assign_votes(cleared, None)
    delete_empty_campaigns(question)

    # Retraining for every late find would let one person keep the trainer busy.
    stored.found_late += int(np.count_nonzero(discounted <= stored.last_vote))
    if refit := stored.found_late >= WORTH_RETRAINING:
        stored.found_late = 0
    if changed := bool(len(discounted) or len(cleared)):
        Question.objects.filter(pk=question.pk).update(
            revision=F("revision") + 1, refit_revision=F("refit_revision") + int(refit)
        )
    stored.revision = question.revision + int(changed and locked.revision == question.revision)
    _move_on(stored, record)
    stored.save()


def _cleared(question: Question, record: Record, found: "Picking", last_vote: int) -> np.ndarray:
    """The votes of those who had passed over too many pairs, and have since answered enough."""
    passing = question.campaigns.filter(kind=Campaign.Kind.PASSED, excluded=True).values_list("pk", flat=True)
    voter = record.served.voter
    is_cleared = np.isin(record.campaign_id, list(passing)) & np.isin(
        voter, voter[record.vote_id > last_vote]
    )
    for rows in (found.others, *(each.rows for each in found.campaigns)):
        is_cleared[rows] = False
    return record.vote_id[is_cleared]


def _move_on(screening: Screening, record: Record) -> None:
    ids = np.sort(record.vote_id[record.vote_id != NO_VOTE])
    screening.last_vote = int(ids.max(initial=screening.last_vote))
    if len(ids) > LOOK_BACK:
        screening.from_vote = int(ids[-LOOK_BACK - 1])
        # By rank, so that no single odd time, as of a hoarded token, moves it far.
        screening.from_ms = int(record.served_ms[record.vote_id != NO_VOTE][-LOOK_BACK])
