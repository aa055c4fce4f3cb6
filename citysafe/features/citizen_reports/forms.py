from datetime import date, timedelta

from django import forms
from django.utils import timezone


def _a_year_ago() -> date:
    return timezone.now().date() - timedelta(days=365)


class Open311Form(forms.Form):
    address = forms.URLField(
        label="Open311 address",
        max_length=500,
        assume_scheme="https",
        help_text="What stands before /requests.json. It must be on the public internet. "
        "Cities allow about 1,000 reports a minute, so for a large one a table is quicker.",
    )
    since = forms.DateField(
        label="First day", initial=_a_year_ago, widget=forms.DateInput({"type": "date"}, "%Y-%m-%d")
    )
