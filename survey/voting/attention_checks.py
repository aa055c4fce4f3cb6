"""Attention checks: what they ask, when one is due, and recording the answer."""

from django.db.models import F
from django.utils import timezone
from django.utils.translation import gettext_noop

from survey.models import Voter
from survey.voting.tokens import Pair
from survey.voting.voters import VoterContext, VoterProgress

SPAN_WITHOUT_QUOTA = 40  # votes over which checks and repeats are spread
# Attention checks alternate, so that no one answer passes them all. None asks for a side: phones stack them.
INSTRUCTIONS = {
    "equal": gettext_noop("This is an attention check. Please choose “Equal”."),
    "skip": gettext_noop("This is an attention check. Please choose “Skip”."),
}


def right_answer(check: int) -> str:
    """The choice that passes an attention check, given its number from 1."""
    return list(INSTRUCTIONS)[(check - 1) % len(INSTRUCTIONS)]


def answer_check(context: VoterContext, pair: Pair, choice: str) -> bool:
    """Record the first answer to an attention check, and return whether this was it."""
    voter = Voter.objects.filter(pk=context.voter_id, outcome="", checks_answered=pair.check - 1)
    failed = int(choice != right_answer(pair.check))
    changes = {"checks_answered": pair.check, "checks_failed": F("checks_failed") + failed}
    limit = min(context.attention_failures, context.attention_checks)  # failing them all always reaches it
    if failed and 0 < limit <= context.checks_failed + 1:
        changes |= {"outcome": Voter.Outcome.FAILED_ATTENTION, "finished_at": timezone.now()}
    return voter.update(**changes) == 1


def due_check(progress: VoterProgress) -> int:
    """The number, from 1, of the attention check to show now; or 0."""
    context = progress.contexts[0]
    if not progress.has_checks_left():
        return 0
    number = context.checks_answered + 1
    span = progress.goal or SPAN_WITHOUT_QUOTA
    is_due = progress.is_out_of_pairs or progress.total() >= span * number // (context.attention_checks + 1)
    return number if is_due else 0
