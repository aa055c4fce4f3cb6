"""The form for a panel's link parameters and completion codes."""

from typing import Any

from django import forms
from django.core.validators import RegexValidator, URLValidator

from citysafe.console.stale_forms import MergesEdits
from citysafe.features.voting.pages import LANGUAGE_PARAMETER
from survey.models import Panel
from survey.voting.panels import CODES, EXIT_FIELDS

PARAMETERS = ["participant_parameter", "session_parameter", "study_parameter"]


class PanelForm(MergesEdits, forms.ModelForm):
    for_everybody = forms.BooleanField(
        label="Give these codes and this address also to those who have already started",
        required=False,
        help_text="Tick it to correct a mistake. Otherwise they keep the ones that they started with.",
    )
    field_order = [*CODES, "required", *PARAMETERS, "completion_url", "for_everybody"]

    class Meta:
        model = Panel
        fields = [*CODES, "required", *PARAMETERS, "completion_url"]
        labels = {
            "completed_code": "Code: completed",
            "no_consent_code": "Code: no consent",
            "screened_out_code": "Code: screened out",
            "failed_attention_code": "Code: failed attention checks",
            "required": "Let only the panel's participants vote",
            "completion_url": "Completion address",
        }
        help_texts = {
            "completed_code": "Copy each code from the panel. An outcome with no code shows none.",
            "participant_parameter": "The names in the link. Those filled in are right for Prolific.",
            "completion_url": "{code}, {participant} and {session} are filled in. Empty: just the code.",
        }

    def __init__(self, data: Any, *, instance: Panel) -> None:
        super().__init__(data, instance=instance)
        if not instance.study.recruits.exists():
            del self.fields["for_everybody"]

    def changes_codes(self) -> bool:
        return bool(self.instance.pk) and not set(EXIT_FIELDS).isdisjoint(self.edited_fields())

    def clean_completion_url(self) -> str:
        if url := self.cleaned_data["completion_url"]:
            URLValidator(["https", "http"], message="Give a whole address, starting with https://.")(url)
            RegexValidator(
                r"\{(?!(code|participant|session)\})",
                "Only {code}, {participant} and {session} can be filled in.",
                inverse_match=True,
            )(url)
        return url

    def clean(self) -> None:
        given = self.cleaned_data
        if not self.instance.study.quota:
            self.add_error(
                None, "Set a quota under Survey first: participants earn their code by meeting it."
            )
        for name in CODES[1:]:
            if given.get(name) and given[name] == given.get("completed_code"):
                self.add_error(name, "This would give the completed code to somebody who has not earned it.")
        taken = {LANGUAGE_PARAMETER, "question"}
        for name in PARAMETERS:
            if (parameter := given.get(name)) in taken:
                self.add_error(name, f"The link already uses “{parameter}”.")
            taken |= {parameter} if parameter else set()
