"""Erases a voter from uploads, jobs and logs when their rows are erased."""

from typing import Any

from django.dispatch import receiver

from survey.models import Voter
from survey.voting.erasure import erasing


@receiver(erasing)
def _erase_mentions(voter: Voter, **_: Any) -> None:
    from citysafe.features.erasure.mentions import erase_mentions  # slow: every process loads this file

    erase_mentions(voter)
