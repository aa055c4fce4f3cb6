"""The forms of the console's Survey page, one for each of its sections."""

from typing import Any

from django import forms

from citysafe.console.stale_forms import MergesEdits
from survey.models import BackgroundQuestion, Question, Study
from survey.models.studies import LANGUAGES
from survey.translations import carry_option_translations, carry_translations
from survey.voting.consent import current_consent, revise_consent
from survey.voting.panels import any_panel_of, count_in_progress, panel_of

MOST_OPTIONS, LONGEST_OPTION = BackgroundQuestion.MOST_OPTIONS, BackgroundQuestion.LONGEST_OPTION
LONGEST_CONSENT = 20_000
VOTES_FOR_EACH_REPEAT = 5


class MultilineField(forms.CharField):
    """Text with its line breaks normalised. A browser's CR LF would make an untouched text look edited."""

    def to_python(self, value: Any) -> str:
        return "\n".join((super().to_python(value) or "").splitlines())


class OptionsField(forms.CharField):
    """A list of answers, typed one on each line."""

    widget = forms.Textarea({"rows": 3})

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        lines = list(dict.fromkeys(filter(None, map(str.strip, super().clean(value).splitlines()))))
        if len(lines) > MOST_OPTIONS or any(len(line) > LONGEST_OPTION for line in lines):
            raise forms.ValidationError(f"Give at most {MOST_OPTIONS}, of up to {LONGEST_OPTION} characters.")
        return lines


class SectionForm(MergesEdits, forms.ModelForm):
    """One section of the Survey page. All share a form element, so a new row's fields may stay empty."""

    use_required_attribute = False

    def describe(self) -> str:
        """Name the section, for the message that says what was saved."""
        raise NotImplementedError

    def store(self) -> None:
        row = self.save(commit=False)
        row.save(update_fields=self.edited_fields() if row.pk else None)
        if {"text", "options"} & set(self.edited_fields()) and self.initial.get("text"):
            carry_translations(row.study, self.initial["text"], row.text)
            carry_option_translations(row.study, self.initial.get("options", []), getattr(row, "options", []))


class UniqueInStudyForm(SectionForm):
    """A section whose row must differ from the study's others in `unique_field`."""

    unique_field = ""

    def clean(self) -> None:
        row, value = self.instance, self.cleaned_data.get(self.unique_field)
        others = type(row).objects.filter(study=row.study).exclude(pk=row.pk)
        if value and others.filter(**{self.unique_field: value}).exists():
            self.add_error(self.unique_field, f"The study already has “{value}”.")


class QuestionForm(SectionForm):
    class Meta:
        model = Question
        fields = ["text", "retired"]
        labels = {"text": "Wording", "retired": "Stop asking it"}
        help_texts = {"retired": "Its votes and scores remain."}

    def describe(self) -> str:
        return f"the question {self.instance.key}"

    def clean_retired(self) -> bool:
        others = self.instance.study.questions.filter(retired=False).exclude(pk=self.instance.pk)
        if self.cleaned_data["retired"] and not others.exists():
            raise forms.ValidationError("A survey needs one question to ask. Add another first.")
        return self.cleaned_data["retired"]


class NewQuestionForm(UniqueInStudyForm):
    unique_field = "key"

    class Meta:
        model = Question
        fields = ["key", "text"]
        labels = {"key": "Short name", "text": "Wording"}
        help_texts = {
            "key": "For exports and the API, such as lively. It cannot be changed.",
            "text": "Such as “Which place looks more lively?”",
        }

    def describe(self) -> str:
        return f"the new question {self.instance.key}"

    def clean_key(self) -> str:
        return self.cleaned_data["key"].lower()


class ConsentForm(SectionForm):
    text = MultilineField(
        label="Consent text",
        max_length=LONGEST_CONSENT,
        widget=forms.Textarea({"rows": 9}),
        help_text="Any change makes a new version, and everybody is asked to agree again. Say what is "
        "stored, that it can be erased, and that a published release cannot be recalled.",
    )

    class Meta:
        model = Study
        fields: list[str] = []

    def __init__(self, *arguments: Any, instance: Study, **options: Any) -> None:
        super().__init__(
            *arguments, instance=instance, initial={"text": current_consent(instance).text}, **options
        )

    def describe(self) -> str:
        return "the consent text"

    def store(self) -> None:
        revise_consent(self.instance, self.cleaned_data["text"])


class DetailsForm(SectionForm):
    language = forms.ChoiceField(
        choices=LANGUAGES,
        label="Language of your own texts",
        help_text="They are shown where you give no other.",
    )

    class Meta:
        model = Study
        fields = ["contact", "language"]
        labels = {"contact": "Contact e-mail"}

    def __init__(self, *arguments: Any, instance: Study, **options: Any) -> None:
        super().__init__(
            *arguments, instance=instance, initial={"language": instance.language or "en"}, **options
        )

    def describe(self) -> str:
        return "contact and language"


class BackgroundForm(UniqueInStudyForm):
    unique_field = "text"
    options = OptionsField(label="Answers", help_text="One on each line.")
    screening_out = OptionsField(
        label="Answers that screen out",
        required=False,
        widget=forms.Textarea({"rows": 1}),
        help_text="Whoever gives one of these does not vote. With any, the question must be answered.",
    )

    class Meta:
        model = BackgroundQuestion
        fields = ["text", "options", "screening_out"]
        labels = {"text": "Question"}

    def describe(self) -> str:
        return f"the background question “{self.instance.text}”"

    def clean(self) -> None:
        super().clean()
        options, screening = (self.cleaned_data.get(name, []) for name in ("options", "screening_out"))
        if len(options) == 1:
            self.add_error("options", "Give at least two answers, one on each line.")
        elif options and (strays := [option for option in screening if option not in options]):
            self.add_error("screening_out", f"“{strays[0]}” is not one of the answers.")
        elif options and len(screening) == len(options):
            self.add_error("screening_out", "This would screen everybody out.")


def _count_field(label: str, most: int, help_text: str) -> forms.IntegerField:
    return forms.IntegerField(label=label, min_value=0, max_value=most, required=False, help_text=help_text)


class LengthForm(SectionForm):
    quota = _count_field("Quota", 5000, "Votes asked of each participant, for each question. Empty: no end.")
    repeats = _count_field(
        "Planned repeats",
        10,
        "Pairs shown a second time, for each question, to measure self-consistency. They are part of the "
        "quota, and are never scored.",
    )
    attention_checks = _count_field(
        "Attention checks", 10, "Each says which button to press, and is never scored."
    )
    attention_failures = _count_field(
        "Failed checks that end a visit",
        10,
        "With fewer checks than this, failing them all ends it. Empty: failures are only flagged.",
    )

    class Meta:
        model = Study
        fields = ["quota", "repeats", "attention_checks", "attention_failures"]

    def describe(self) -> str:
        return "length and quality checks"

    def clean_quota(self) -> int | None:
        return checked_quota(self.instance, self.cleaned_data["quota"])

    def clean(self) -> None:
        quota, repeats = self.cleaned_data.get("quota"), self.cleaned_data.get("repeats") or 0
        if quota and quota < (least := VOTES_FOR_EACH_REPEAT * repeats):
            self.add_error("repeats", f"So many repeats need a quota of at least {least}.")


def checked_quota(study: Study, quota: int | None) -> int | None:
    """Refuse to remove the quota while a panel's participants need it to earn their code."""
    if not quota and study.quota and (panel_of(study) or (any_panel_of(study) and count_in_progress(study))):
        raise forms.ValidationError("The panel's participants need a quota to earn their code.")
    return quota
