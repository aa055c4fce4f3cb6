"""Consent is given to one version of a text. A new version is put to everybody again."""

from typing import Any

from django.db import transaction
from django.utils import timezone

from survey.models import Consent, Study, Voter
from survey.models.studies import LANGUAGES
from survey.voting.rewording import carry_translations, is_correction, old_translation
from survey.voting.wording import DEFAULT_CONSENT, Worded, language_of, translate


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
