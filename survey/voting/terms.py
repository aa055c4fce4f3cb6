"""What a study asks of a newcomer, read in SQL: building the ORM's queries costs as much as three votes."""

from typing import NamedTuple

from survey.models import BackgroundQuestion, Panel, Study
from survey.voting.consent import current_consent
from survey.voting.seats import no_study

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
