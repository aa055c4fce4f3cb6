"""A study's own texts in each language. A translation is stored under the text that it translates."""

from typing import NamedTuple

from django.utils import translation
from django.utils.translation import gettext_noop

from survey.models import Study

DEFAULT_CONSENT = gettext_noop(
    "We store your choices, when you made them and how long each took, under a random id kept in a cookie. "
    "We store neither your name nor your IP address. If you answer questions about yourself, or come from a "
    "research panel, we store those answers and your panel id too.\n\n"
    "Taking part is voluntary. You can stop at any time, and download or erase your votes under “My data”. "
    "Votes may be published as research data under a new pseudonym; what has been published cannot be "
    "recalled."
)
BUILT_IN = {
    DEFAULT_CONSENT,
    gettext_noop("Which place looks safer?"),
    gettext_noop("Which place looks more beautiful?"),
    gettext_noop("Which place looks more boring?"),
    gettext_noop("Which place looks more depressing?"),
    gettext_noop("Which place looks more lively?"),
    gettext_noop("Which place looks more wealthy?"),
}


class Worded(NamedTuple):
    text: str
    language: str


def translate(study: Study, text: str, language: str) -> Worded:
    """The researcher's translation, or else ours, or else the text as it is."""
    if own := study.translations.get(language, {}).get(text):
        return Worded(own, language)
    if text in BUILT_IN:
        with translation.override(language):
            return Worded(translation.gettext(text), language)
    return Worded(text, language_of(study, text))


def language_of(study: Study, text: str) -> str:
    return "en" if text in BUILT_IN else study.language or "en"
