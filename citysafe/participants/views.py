"""The voting page."""

from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext
from django.views.decorators.http import require_safe

from citysafe.participants.languages import active_language, language_links, participant_page, query_with
from citysafe.studies import has_two_photos
from survey.models import Study, Voter
from survey.voting import panels
from survey.voting.consent import as_shown, current_consent
from survey.voting.enrolment import earlier_outcome, recognise
from survey.voting.errors import VotingError
from survey.voting.planned import INSTRUCTIONS
from survey.voting.voters import identity_in
from survey.voting.wording import Worded, translate


@require_safe
@participant_page
def vote(request: HttpRequest, study: Study) -> HttpResponse:
    panel = panels.panel_of(study)
    try:
        ids = panels.read_ids(panel, request.GET.dict())
    except VotingError:
        return show(request, study, "stopped.html", status=400, reason="link")
    voter = recognise(study, identity_in(request.COOKIES, study.slug), ids)
    resumed = study.recruits.filter(participant_id=ids.participant_id).first() if ids else None
    if reason := _reason_to_stop(study, voter or (resumed.voter if resumed else None), ids):
        return show(request, study, "stopped.html", reason=reason)
    is_known = bool(voter or resumed or earlier_outcome(study, ids))
    context = ballot_context(request, study, ask_background=not is_known)
    is_welcome = voter is not None and (voter.consent_version == study.consent_version or bool(voter.outcome))
    context["settings"] |= {"returning": is_welcome, "panel": request.GET.dict() if ids else {}}
    flags = {"returning": is_welcome, "asking_again": bool(voter), "may_decline": bool(ids)}
    return show(request, study, "vote.html", **context, **flags)


@require_safe
@participant_page
def declined(request: HttpRequest, study: Study) -> HttpResponse:
    """Nothing is stored of somebody who does not consent."""
    panel = panels.panel_of(study)
    try:
        leaving = panels.exit_for(panel, panels.NO_CONSENT, panels.read_ids(panel, request.GET.dict()))
    except VotingError:
        leaving = panels.Exit()
    return show(request, study, "declined.html", leaving=leaving)


def show(
    request: HttpRequest, study: Study, template: str, status: int = 200, **context: Any
) -> HttpResponse:
    frame = {
        "study": study,
        "title": _worded(study, study.title),
        "languages": language_links(request),
        "query": query_with(request),
    }
    return render(request, f"participants/{template}", frame | context, status=status)


def ballot_context(request: HttpRequest, study: Study, *, ask_background: bool) -> dict[str, Any]:
    only = "" if study.quota else request.GET.get("question", "")
    questions = [each for each in study.questions.filter(retired=False) if only in ("", each.key)]
    if not questions:
        raise Http404
    wordings = {question.text: _worded(study, question.text) for question in questions}
    instructions = {text: Worded(gettext(text), active_language()) for text in INSTRUCTIONS.values()}
    background = [
        {
            "question": question,
            "text": _worded(study, question.text),
            "options": [(option, _worded(study, option)) for option in question.options],
        }
        for question in (study.background_questions.all() if ask_background else [])
    ]
    return {
        "questions": list(wordings.values()),
        "consent": as_shown(current_consent(study), active_language()),
        "goal": (study.quota or 0) * len(questions),
        "background": background,
        "settings": {
            "question": only,
            "questions": {question.key: question.text for question in questions},
            "version": study.consent_version,
            "language": active_language(),
            "wordings": {text: worded._asdict() for text, worded in (wordings | instructions).items()},
        },
    }


def _reason_to_stop(study: Study, voter: Voter | None, ids: panels.PanelIds | None) -> str:
    if voter and voter.outcome:
        return ""  # what was earned can be collected after the study has closed
    if study.state != Study.State.OPEN:
        return study.state
    if not (has_two_photos(study) and study.questions.filter(retired=False).exists()):
        return Study.State.DRAFT
    panel = panels.panel_of(study)
    return "link" if panel and panel.required and not (voter or ids) else ""


def _worded(study: Study, text: str) -> Worded:
    return translate(study, text, active_language())
