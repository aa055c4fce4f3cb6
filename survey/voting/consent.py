"""Consent: the versions of a study's text, and enrolling the voters who agree to one.

Consent is given to one version. After a new version, everybody is asked again.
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
    Localised,
    carry_translations,
    is_correction,
    language_of,
    old_translation,
    translate,
)
from survey.voting import panels
from survey.voting.errors import VotingError, consent_changed, no_study, not_open
from survey.voting.tokens import signature
from survey.voting.voters import BrowserVoters, Identity

# In SQL, since building these with the ORM takes as long as two votes.
STUDY = """
    SELECT *, EXISTS (
        SELECT 1 FROM survey_consent WHERE study_id = study.id AND version = study.consent_version
    ) AS has_consent_text
    FROM survey_study study WHERE slug = %s
"""
PANEL = "SELECT * FROM survey_panel WHERE study_id = %s"
BACKGROUND = "SELECT * FROM survey_backgroundquestion WHERE study_id = %s ORDER BY id"


@dataclass(frozen=True)
class ConsentRequest:
    """What a participant sends when they agree."""

    version: int | None = None  # of the consent text that was shown
    language: str = ""
    answers: Mapping[str, str] = field(default_factory=dict)  # by the background question's id
    panel: Mapping[str, str] = field(default_factory=dict)  # the parameters of the link
    retry_key: str = ""


class Enrolment(NamedTuple):
    """A voter, with the identity by which one browser knows them."""

    voter: Voter
    identity: Identity
    is_new: bool = False


def current_consent(study: Study) -> Consent:
    return study.consents.get_or_create(
        version=study.consent_version,
        defaults={"text": DEFAULT_CONSENT, "translations": lambda: _translations(study, DEFAULT_CONSENT)},
    )[0]


@transaction.atomic
def revise_consent(study: Study, text: str | None = None) -> bool:
    """Make a new version if the text or its translations have changed, and return whether it did."""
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


def translated_consent(consent: Consent, language: str) -> Localised:
    """The consent text as a reader of this language sees it."""
    if language in consent.translations:
        return Localised(consent.translations[language], language)
    return Localised(consent.text, language_of(consent.study, consent.text))


def original_if_outdated(consent: Consent, language: str) -> Localised | None:
    """The original text, to show under a translation that was made for an earlier wording."""
    old = old_translation(consent.study, consent.text, language)
    if language not in consent.translations or old is None or is_correction(old.source, consent.text):
        return None
    return Localised(consent.text, language_of(consent.study, consent.text))


def _record_consent(voter: Voter, version: int, language: str) -> None:
    if voter.consent_version == version:
        return
    voter.earlier_consents = consents_of(voter) or None
    voter.consent_version, voter.consented_at, voter.language = version, timezone.now(), language
    voter.save(update_fields=["earlier_consents", "consent_version", "consented_at", "language"])


def consents_of(voter: Voter) -> list[dict[str, Any]]:
    """List the version, time and language of each consent that a voter gave, oldest first."""
    if voter.consent_version is None or voter.consented_at is None:
        return voter.earlier_consents or []
    last = {
        "version": voter.consent_version,
        "at": voter.consented_at.isoformat(),
        "language": voter.language,
    }
    return [*(voter.earlier_consents or []), last]


def study_to_join(slug: str) -> Study:
    """Read the study for `enrol`, and store its default consent text before anyone agrees to it."""
    study = next(iter(Study.objects.raw(STUDY, [slug])), None)
    if study is None:
        raise no_study(slug)
    if not study.has_consent_text:  # type: ignore[attr-defined]
        current_consent(study)
    return study


def enrol(study: Study, known: BrowserVoters, submitted: ConsentRequest) -> Enrolment:
    """Record the consent of a new voter, a returning one, or one who resumes by panel id."""
    if submitted.version not in (None, study.consent_version):
        raise consent_changed()
    try:
        enrolment = _find_or_create(study, known, submitted)
    except IntegrityError:  # a retry, or a second tab, got there first
        enrolment = _find_or_create(study, known, submitted)
    _record_consent(enrolment.voter, study.consent_version, submitted.language)
    if submitted.panel and (ids := panels.ids_of(enrolment.voter)):
        panels.forget_decliner(study, ids.participant_id)
    return enrolment


def recognise(study: Study, known: BrowserVoters, ids: panels.PanelIds | None = None) -> Enrolment | None:
    """Find the browser's voter who has this panel id or, with no id, its current voter."""
    candidates = known.everybody if ids else filter(None, [known.current])
    if not (identities := {each.name: each for each in candidates}):
        return None
    voters = study.voters.filter(name__in=identities)
    voter = (voters.filter(recruit__participant_id=ids.participant_id) if ids else voters).first()
    return Enrolment(voter, identities[voter.name]) if voter else None


def _find_or_create(study: Study, known: BrowserVoters, submitted: ConsentRequest) -> Enrolment:
    panel = next(iter(Panel.objects.raw(PANEL, [study.pk])), None)
    ids = panels.read_ids(panel, submitted.panel)
    if panel and ids and not panels.admits(panel, ids, submitted.panel):
        ids, last = None, recognise(study, known)
        if last and panels.ids_of(last.voter):
            known = BrowserVoters()  # the link names somebody else
    # The id is derived from the retry key, so a retry after a lost reply finds the voter that it made.
    key = f"{study.pk}:{ids and ids.participant_id}:{submitted.retry_key or secrets.token_hex(16)}"
    new = Identity(signature("enrolment", key.encode()).hex())
    for voters in (known, BrowserVoters(new if submitted.retry_key else None)):
        if found := recognise(study, voters, ids):
            return found
    if ids and (resumed := _resume(study, ids)):
        return resumed
    if study.state != Study.State.OPEN:
        raise not_open(study.state)
    if panel and panel.is_required and not ids:
        raise panels.no_panel_id(panel)
    return Enrolment(_create(study, new.name, ids, submitted), new, is_new=True)


@transaction.atomic
def _resume(study: Study, ids: panels.PanelIds) -> Enrolment | None:
    """Resume a panel's participant in a new browser.

    A panel id is no secret, so the browser gets a number of its own, and reaches only the votes that it
    casts.
    """
    voters = study.voters.select_for_update(no_key=True, of=["self"])
    voter = voters.filter(recruit__study=study, recruit__participant_id=ids.participant_id).first()
    if voter is None:
        return None
    voter.resumptions += 1
    voter.save(update_fields=["resumptions"])
    return Enrolment(voter, Identity(voter.name, voter.resumptions))


def _create(study: Study, name: str, ids: panels.PanelIds | None, submitted: ConsentRequest) -> Voter:
    now, outcome = timezone.now(), earlier_outcome(study, ids)
    answers = {} if outcome else _checked_answers(study, submitted.answers)
    if any(option in question.screening_out for question, option in answers.items()):
        outcome = Voter.Outcome.SCREENED_OUT
    voter = Voter(
        study=study,
        name=name,
        consented_at=now,
        consent_version=study.consent_version,
        language=submitted.language,
        outcome=outcome,
        finished_at=now if outcome else None,
    )
    # A transaction blocks SQLite's other writers from its start, and a single statement needs none.
    with transaction.atomic() if answers or ids else nullcontext():
        voter.save()
        Answer.objects.bulk_create(
            Answer(voter=voter, question=q, option=text) for q, text in answers.items()
        )
        if ids:
            Recruit.objects.create(voter=voter, study=study, **ids._asdict())
    return voter


def earlier_outcome(study: Study, ids: panels.PanelIds | None) -> str:
    """The outcome of a participant who was turned away and then erased; empty for anyone else."""
    earlier = ids and study.turned_away.filter(digest=panels.id_digest(study.pk, ids.participant_id)).first()
    return earlier.outcome if earlier else ""


def _checked_answers(study: Study, given: Mapping[str, str]) -> dict[BackgroundQuestion, str]:
    questions = {str(each.pk): each for each in BackgroundQuestion.objects.raw(BACKGROUND, [study.pk])}
    if given.keys() - questions.keys():
        raise _bad_answer(f"The ids of the background questions are: {', '.join(questions) or 'none'}.")
    for key, question in questions.items():
        if (given.get(key) or question.screening_out) and given.get(key) not in question.options:
            raise _bad_answer(f"Question {key} needs one of these answers: {', '.join(question.options)}.")
    return {questions[key]: option for key, option in given.items() if option}


def _bad_answer(message: str) -> VotingError:
    return VotingError("invalid_answer", message, status=400, field="answers")


def _translations(study: Study, text: str) -> dict[str, str]:
    localised = {language: translate(study, text, language).text for language in LANGUAGES}
    return {language: translated for language, translated in localised.items() if translated != text}
