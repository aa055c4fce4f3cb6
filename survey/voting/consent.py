"""Consent is given to one version of a text. A new version is put to everybody again.

What a study asks of a newcomer, read in SQL: building the ORM's queries costs as much as three votes.

Consenting: as somebody new, again after a change, or to resume by panel id.
"""

import secrets
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from django.db import IntegrityError, transaction
from django.utils import timezone

from survey.models import Answer, BackgroundQuestion, Consent, Panel, Recruit, Study, Voter
from survey.models.studies import LANGUAGES
from survey.translations import (
    DEFAULT_CONSENT,
    Worded,
    carry_translations,
    is_correction,
    language_of,
    old_translation,
    translate,
)
from survey.voting import panels
from survey.voting.errors import VotingError
from survey.voting.tokens import signature
from survey.voting.voters import BrowserVoters, Identity, consent_changed, no_study, not_open


def current_consent(study: Study) -> Consent:
    return study.consents.get_or_create(
        version=study.consent_version,
        defaults={"text": DEFAULT_CONSENT, "translations": lambda: _translations(study, DEFAULT_CONSENT)},
    )[0]


@transaction.atomic
def revise_consent(study: Study, text: str | None = None) -> bool:
    """Whether it made a new version. With no text, it takes in the study's translations as they are now."""
    locked = Study.objects.select_for_update(no_key=True).filter(pk=study.pk)
    study.refresh_from_db(fields=["consent_version"], from_queryset=locked)
    current = current_consent(study)
    text = current.text if text is None else text
    carry_translations(study, current.text, text, shown_with_original=True)
    translations = _translations(study, text)
    if (text, translations) == (current.text, current.translations):
        return False
    study.consent_version += 1
    study.consents.create(version=study.consent_version, text=text, translations=translations)
    locked.update(consent_version=study.consent_version)
    return True


def as_shown(consent: Consent, language: str) -> Worded:
    if language in consent.translations:
        return Worded(consent.translations[language], language)
    return Worded(consent.text, language_of(consent.study, consent.text))


def original_beside(consent: Consent, language: str) -> Worded | None:
    """The current wording, to be shown under a translation that was made for an earlier one."""
    old = old_translation(consent.study, consent.text, language)
    if language not in consent.translations or old is None or is_correction(old.source, consent.text):
        return None
    return Worded(consent.text, language_of(consent.study, consent.text))


def agree(voter: Voter, version: int, language: str) -> None:
    if voter.consent_version == version:
        return
    voter.earlier_consents = consents_of(voter) or None
    voter.consent_version, voter.consented_at, voter.language = version, timezone.now(), language
    voter.save(update_fields=["earlier_consents", "consent_version", "consented_at", "language"])


def consents_of(voter: Voter) -> list[dict[str, Any]]:
    """Oldest first."""
    if voter.consent_version is None or voter.consented_at is None:
        return voter.earlier_consents or []
    last = {
        "version": voter.consent_version,
        "at": voter.consented_at.isoformat(),
        "language": voter.language,
    }
    return [*(voter.earlier_consents or []), last]


def _translations(study: Study, text: str) -> dict[str, str]:
    worded = {language: translate(study, text, language).text for language in LANGUAGES}
    return {language: translated for language, translated in worded.items() if translated != text}


STUDY = """
    SELECT *, EXISTS (
        SELECT 1 FROM survey_consent WHERE study_id = study.id AND version = study.consent_version
    ) AS has_consent_text
    FROM survey_study study WHERE slug = %s
"""
PANEL = "SELECT * FROM survey_panel WHERE study_id = %s"
BACKGROUND = "SELECT * FROM survey_backgroundquestion WHERE study_id = %s ORDER BY id"


class Terms(NamedTuple):
    study: Study
    panel: Panel | None
    background: list[BackgroundQuestion]


def read_terms(slug: str) -> Terms:
    study = next(iter(Study.objects.raw(STUDY, [slug])), None)
    if study is None:
        raise no_study(slug)
    if not study.has_consent_text:  # type: ignore[attr-defined]
        current_consent(study)  # the default text is stored before anyone agrees to it
    panel = next(iter(Panel.objects.raw(PANEL, [study.pk])), None)
    return Terms(study, panel, list(BackgroundQuestion.objects.raw(BACKGROUND, [study.pk])))


@dataclass(frozen=True)
class Application:
    version: int | None = None  # of the consent text that was shown
    language: str = ""
    answers: Mapping[str, str] = field(default_factory=dict)  # by the background question's id
    panel: Mapping[str, str] = field(default_factory=dict)  # the parameters of the link
    retry_key: str = ""


class Enrolment(NamedTuple):
    voter: Voter
    identity: Identity
    is_new: bool = False


def enrol(terms: Terms, held: BrowserVoters, application: Application) -> Enrolment:
    if application.version not in (None, terms.study.consent_version):
        raise consent_changed()
    try:
        enrolment = _find_or_create(terms, held, application)
    except IntegrityError:  # a retry, or a second tab, got there first
        enrolment = _find_or_create(terms, held, application)
    agree(enrolment.voter, terms.study.consent_version, application.language)
    if application.panel and (ids := panels.ids_of(enrolment.voter)):
        panels.forget_decliner(terms.study, ids.participant_id)
    return enrolment


def recognise(study: Study, held: BrowserVoters, ids: panels.PanelIds | None = None) -> Enrolment | None:
    """The browser's voter who has the link's panel id or, if the link has none, its current voter."""
    candidates = held.everybody if ids else filter(None, [held.current])
    if not (identities := {each.name: each for each in candidates}):
        return None
    voters = study.voters.filter(name__in=identities)
    voter = (voters.filter(recruit__participant_id=ids.participant_id) if ids else voters).first()
    return Enrolment(voter, identities[voter.name]) if voter else None


def _find_or_create(terms: Terms, held: BrowserVoters, application: Application) -> Enrolment:
    study, panel, _ = terms
    ids = panels.read_ids(panel, application.panel)
    if panel and ids and not panels.admits(panel, ids, application.panel):
        ids, last = None, recognise(study, held)
        if last and panels.ids_of(last.voter):
            held = BrowserVoters()  # the link names somebody else
    # The name follows from the key, so a retry after a lost reply finds the voter that it made.
    key = f"{study.pk}:{ids and ids.participant_id}:{application.retry_key or secrets.token_hex(16)}"
    new = Identity(signature("enrolment", key.encode()).hex())
    for voters in (held, BrowserVoters(new if application.retry_key else None)):
        if known := recognise(study, voters, ids):
            return known
    if ids and (resumed := _resume(study, ids)):
        return resumed
    if study.state != Study.State.OPEN:
        raise not_open(study.state)
    if panel and panel.is_required and not ids:
        raise panels.no_panel_id(panel)
    return Enrolment(_create(terms, new.name, ids, application), new, is_new=True)


@transaction.atomic
def _resume(study: Study, ids: panels.PanelIds) -> Enrolment | None:
    """A panel id is no secret, so this browser gets a number of its own, and no say over others' votes."""
    voters = study.voters.select_for_update(no_key=True, of=["self"])
    voter = voters.filter(recruit__study=study, recruit__participant_id=ids.participant_id).first()
    if voter is None:
        return None
    voter.resumptions += 1
    voter.save(update_fields=["resumptions"])
    return Enrolment(voter, Identity(voter.name, voter.resumptions))


def _create(terms: Terms, name: str, ids: panels.PanelIds | None, application: Application) -> Voter:
    study = terms.study
    now, outcome = timezone.now(), earlier_outcome(study, ids)
    answers = {} if outcome else _checked_answers(terms, application.answers)
    if any(option in question.screening_out for question, option in answers.items()):
        outcome = Voter.Outcome.SCREENED_OUT
    voter = Voter(
        study=study,
        name=name,
        consented_at=now,
        consent_version=study.consent_version,
        language=application.language,
        outcome=outcome,
        finished_at=now if outcome else None,
    )
    # A transaction holds up SQLite's other writers from its start, and a lone statement needs none.
    with transaction.atomic() if answers or ids else nullcontext():
        voter.save()
        Answer.objects.bulk_create(
            Answer(voter=voter, question=q, option=text) for q, text in answers.items()
        )
        if ids:
            Recruit.objects.create(voter=voter, study=study, **ids._asdict())
    return voter


def earlier_outcome(study: Study, ids: panels.PanelIds | None) -> str:
    """That of a recruit who was turned away, and has since been erased."""
    earlier = ids and study.turned_away.filter(digest=panels.id_digest(study.pk, ids.participant_id)).first()
    return earlier.outcome if earlier else ""


def _checked_answers(terms: Terms, given: Mapping[str, str]) -> dict[BackgroundQuestion, str]:
    questions = {str(question.pk): question for question in terms.background}
    if given.keys() - questions.keys():
        raise _bad_answer(f"The ids of the background questions are: {', '.join(questions) or 'none'}.")
    for key, question in questions.items():
        if (given.get(key) or question.screening_out) and given.get(key) not in question.options:
            raise _bad_answer(f"Question {key} needs one of these answers: {', '.join(question.options)}.")
    return {questions[key]: option for key, option in given.items() if option}


def _bad_answer(message: str) -> VotingError:
    return VotingError("invalid_answer", message, status=400, field="answers")
