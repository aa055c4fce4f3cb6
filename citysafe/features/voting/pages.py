"""The voting page."""

from contextlib import suppress
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext
from django.views.decorators.http import require_safe

from citysafe.features.voting.languages import (
    active_language,
    language_links,
    link_ids,
    participant_page,
    query_with,
)
from citysafe.features.voting.limits import count_consent
from survey.models import Study, Voter
from survey.studies import has_two_photos
from survey.translations import Localised, translate
from survey.voting import panels
from survey.voting.consent import (
    current_consent,
    earlier_outcome,
    original_if_outdated,
    recognise,
    translated_consent,
)
from survey.voting.errors import TooManyError, VotingError
from survey.voting.voters import remember, voters_in
from survey.voting.votes import INSTRUCTIONS


@require_safe
@participant_page
def vote(request: HttpRequest, study: Study) -> HttpResponse:
    try:
        ids = panels.read_ids(panels.any_panel_of(study), request.GET.dict())
    except VotingError:
        return show(request, study, "stopped.html", status=400, reason="link")
    known = voters_in(request.COOKIES, study.slug)
    visitor = recognise(study, known, ids)
    voter = visitor.voter if visitor else None
    resumed = study.recruits.filter(participant_id=ids.participant_id).first() if ids else None
    if reason := _reason_to_stop(study, voter or (resumed.voter if resumed else None), ids):
        return show(request, study, "stopped.html", reason=reason, has_other_voter=bool(known.current))
    is_known = bool(voter or resumed or earlier_outcome(study, ids))
    context = ballot_context(request, study, ask_background=not is_known)
    is_welcome = voter is not None and (voter.consent_version == study.consent_version or bool(voter.outcome))
    link = request.GET.dict() | panels.admission(study.pk, ids) if ids else {}
    context["settings"] |= {"returning": is_welcome, "panel": link}
    flags = {"returning": is_welcome, "asking_again": bool(voter), "may_decline": bool(ids)}
    response = show(request, study, "vote.html", **context, **flags)
    if visitor and visitor.identity != known.current:  # back at a computer that somebody else has used since
        remember(response, study.slug, known.switched_to(visitor.identity), known)
    return response


@require_safe
@participant_page
def declined(request: HttpRequest, study: Study) -> HttpResponse:
    """Notes the decliner's panel ids for the approval list, and nothing else."""
    ids, is_listed = link_ids(request, study), False
    if ids and request.method == "GET" and _is_asked_to_consent(study, ids):
        with suppress(TooManyError):  # they get their code all the same
            count_consent(request, study.slug)
            panels.note_decliner(study, ids)
            is_listed = True
    leaving = panels.exit_for(study, panels.NO_CONSENT, ids)
    return show(request, study, "declined.html", leaving=leaving, is_listed=is_listed)


def show(
    request: HttpRequest, study: Study, template: str, status: int = 200, **context: Any
) -> HttpResponse:
    frame = {
        "study": study,
        "title": _localised(study, study.title),
        "languages": language_links(request),
        "query": query_with(request),
    }
    return render(request, f"participants/{template}", frame | context, status=status)


def ballot_context(request: HttpRequest, study: Study, *, ask_background: bool) -> dict[str, Any]:
    only = "" if study.quota else request.GET.get("question", "")
    questions = [each for each in study.questions.filter(retired=False) if only in ("", each.key)]
    if not questions:
        raise Http404
    wordings = {question.text: _localised(study, question.text) for question in questions}
    instructions = {text: Localised(gettext(text), active_language()) for text in INSTRUCTIONS.values()}
    background = [
        {
            "question": question,
            "text": _localised(study, question.text),
            "options": [(option, _localised(study, option)) for option in question.options],
        }
        for question in (study.background_questions.all() if ask_background else [])
    ]
    consent = current_consent(study)
    return {
        "questions": list(wordings.values()),
        "consent": translated_consent(consent, active_language()),
        "consent_original": original_if_outdated(consent, active_language()),
        "goal": (study.quota or 0) * len(questions),
        "background": background,
        "settings": {
            "question": only,
            "questions": {question.key: question.text for question in questions},
            "version": study.consent_version,
            "language": active_language(),
            "wordings": {text: localised._asdict() for text, localised in (wordings | instructions).items()},
        },
    }


def _reason_to_stop(study: Study, voter: Voter | None, ids: panels.PanelIds | None) -> str:
    if voter and voter.outcome:
        return ""  # what was earned can be collected after the study has closed
    if study.state != Study.State.OPEN:
        return study.state
    if not (has_two_photos(study) and study.questions.filter(retired=False).exists()):
        return Study.State.DRAFT
    panel = panels.any_panel_of(study)
    if panel and panel.stopped and ids and not voter:
        return "panel"
    return "link" if panel and panel.is_required and not (voter or ids) else ""


def _is_asked_to_consent(study: Study, ids: panels.PanelIds) -> bool:
    """Whether this participant's link leads to the consent text, so that there is something to decline."""
    recruit = study.recruits.filter(participant_id=ids.participant_id).select_related("voter").first()
    if recruit:
        return not recruit.voter.outcome and recruit.voter.consent_version != study.consent_version
    is_taking_part = study.state == Study.State.OPEN and panels.panel_of(study) is not None
    return is_taking_part and not earlier_outcome(study, ids)


def _localised(study: Study, text: str) -> Localised:
    return translate(study, text, active_language())
