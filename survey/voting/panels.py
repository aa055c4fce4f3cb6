"""Recruitment panels such as Prolific: the ids in their links, and the codes that go back to them."""

import re
from collections.abc import Mapping
from datetime import timedelta
from typing import NamedTuple
from urllib.parse import quote

from django.db.models import QuerySet
from django.utils import timezone

from survey.models import Decliner, Panel, Study, Voter
from survey.voting.errors import VotingError
from survey.voting.tokens import signature

NO_CONSENT = "no_consent"
CODES = ["completed_code", "no_consent_code", "screened_out_code", "failed_attention_code"]
EXIT_FIELDS = [*CODES, "completion_url"]
ADMISSION = "citysafe admission"  # no parameter of a panel's link can have this name
ABANDONED_AFTER = timedelta(days=1)
# No commas, since approval lists are pasted with them, and no braces, which mark a link not filled in.
PANEL_ID = re.compile(r"[A-Za-z0-9_.:@+=/|~-]{1,128}")


class PanelIds(NamedTuple):
    participant_id: str
    session_id: str = ""
    panel_study_id: str = ""


class Exit(NamedTuple):
    """A participant's completion code, and the address that takes it back to the panel."""

    code: str = ""
    url: str = ""


def panel_of(study: Study) -> Panel | None:
    """The study's panel, while it is in use."""
    panel = any_panel_of(study)
    return None if panel is None or panel.stopped else panel


def any_panel_of(study: Study) -> Panel | None:
    """The study's panel, even if it has been stopped."""
    return getattr(study, "panel", None)


def count_in_progress(study: Study) -> int:
    """Count the panel's participants who started within a day and have no code yet."""
    since = timezone.now() - ABANDONED_AFTER
    return study.recruits.filter(voter__outcome="", voter__consented_at__gt=since).count()


def admission(study_id: int, ids: PanelIds) -> dict[str, str]:
    """Sign that a participant was shown the consent page, in case the panel stops while they read it."""
    return {ADMISSION: signature("admission", f"{study_id}:{ids.participant_id}".encode()).hex()}


def admits(panel: Panel, ids: PanelIds, parameters: Mapping[str, str]) -> bool:
    """Whether the panel accepts this participant. A stopped one accepts only those who had started."""
    if not panel.stopped or admission(panel.study_id, ids).items() <= parameters.items():
        return True
    return panel.study.recruits.filter(participant_id=ids.participant_id).exists()


def note_decliner(study: Study, ids: PanelIds) -> None:
    study.decliners.get_or_create(participant_id=ids.participant_id, defaults=ids._asdict())


def only_decliners(study: Study) -> QuerySet[Decliner]:
    """The decliners who never took part. The others declined a new consent text, and are voters too."""
    return study.decliners.exclude(participant_id__in=study.recruits.values("participant_id"))


def forget_decliner(study: Study, participant_id: str) -> bool:
    """Delete a decliner's ids, and return whether there were any."""
    return study.decliners.filter(participant_id=participant_id).delete()[0] > 0


def read_ids(panel: Panel | None, parameters: Mapping[str, str]) -> PanelIds | None:
    """Read the panel's ids from the parameters of a link."""
    if panel is None:
        return None
    names = panel.participant_parameter, panel.session_parameter, panel.study_parameter
    given = [parameters.get(name, "").strip() if name else "" for name in names]
    if given[0] and not PANEL_ID.fullmatch(given[0]):
        raise no_panel_id(panel)
    return PanelIds(*(value if PANEL_ID.fullmatch(value) else "" for value in given)) if given[0] else None


def no_panel_id(panel: Panel) -> VotingError:
    message = f"This needs a participant's id as {panel.participant_parameter}. Use the panel's own link."
    return VotingError("no_panel_id", message, status=400, field="panel")


def exit_for(study: Study, outcome: str, ids: PanelIds | None) -> Exit:
    """Find the code for a participant's outcome. It is empty if they have none, or came from no panel.

    They get the code that was set when they joined, since that is the one their panel expects.
    """
    if not (outcome and ids and (panel := any_panel_of(study))):
        return Exit()
    recruit = study.recruits.filter(participant_id=ids.participant_id)
    earlier = recruit.values_list("earlier_codes", flat=True).first() or {}
    codes = earlier if earlier.get(f"{outcome}_code") else codes_of(panel)
    if not (code := codes[f"{outcome}_code"]):
        return Exit()
    url = codes["completion_url"]
    for name, value in {"code": code, "participant": ids.participant_id, "session": ids.session_id}.items():
        url = url.replace(f"{{{name}}}", quote(value, safe=""))
    return Exit(code, url)


def codes_of(panel: Panel) -> dict[str, str]:
    return {name: getattr(panel, name) for name in EXIT_FIELDS}


def ids_of(voter: Voter) -> PanelIds | None:
    recruit = getattr(voter, "recruit", None)
    return PanelIds(recruit.participant_id, recruit.session_id, recruit.panel_study_id) if recruit else None


def id_digest(study_id: int, participant_id: str) -> str:
    """Hash a panel id, so that it can be recognised after it has been erased."""
    return signature("panel id", f"{study_id}:{participant_id}".encode()).hex()
