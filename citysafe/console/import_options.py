"""The form with which a user retries a failed import with other options."""

from collections.abc import Iterable, Mapping
from typing import Any

from django import forms

WINNERS = ("left", "right", "equal", "skip")


class ImportOptionsForm(forms.Form):
    positions_only = forms.BooleanField(label="Import the positions without photos", required=False)
    skip_bad = forms.BooleanField(label="Pass over photos that are missing or damaged", required=False)
    create_missing = forms.BooleanField(
        label="Add the images and questions that the study lacks", required=False
    )
    swap_coordinates = forms.NullBooleanField(
        label="Latitude and longitude",
        widget=forms.Select(
            choices=[("", "Choose"), (True, "Swap them"), (False, "Keep them as they stand")]
        ),
    )
    date_order = forms.ChoiceField(
        label="Order of dates",
        required=False,
        choices={
            "": "Choose",
            "dmy": "Day, month, year",
            "mdy": "Month, day, year",
            "ymd": "Year, month, day",
        },
    )
    left = forms.CharField(label="Code for “left wins”", required=False, max_length=100)
    right = forms.CharField(label="Code for “right wins”", required=False, max_length=100)
    equal = forms.CharField(label="Code for “equal”", required=False, max_length=100)
    skip = forms.CharField(label="Code for “skipped”", required=False, max_length=100)
    name_column = forms.CharField(
        label="Column of names",
        required=False,
        max_length=200,
        help_text="Leave it empty to take the likeliest.",
    )
    layer = forms.CharField(required=False, max_length=200, help_text="Only for a file with several layers.")
    question = forms.CharField(required=False, max_length=200, widget=forms.HiddenInput)

    def __init__(self, data: Any, offered: Iterable[str], chosen: Mapping[str, Any]) -> None:
        """Show the `offered` options, and those that were `chosen` in an earlier attempt."""
        codes = {winner: code for code, winner in chosen.get("winner_codes", {}).items()}
        super().__init__(data, initial={**chosen, **codes})
        shown = {*offered, *chosen}
        shown.update(WINNERS if "winner_codes" in shown else ())
        self.fields = {name: field for name, field in self.fields.items() if name in shown}

    def clean(self) -> dict[str, Any]:
        """Return the importer's keyword arguments, without those left at their defaults."""
        given = self.cleaned_data
        codes = [(code, winner) for winner in WINNERS if (code := given.pop(winner, ""))]
        if len(dict(codes)) < len(codes):
            raise forms.ValidationError("Give each code one meaning.")
        given["winner_codes"] = dict(codes)
        return {
            name: value
            for name, value in given.items()
            if value or (name, value) == ("swap_coordinates", False)
        }
