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


class EstimatorForm(forms.Form):
    name = forms.ChoiceField(
        label="Image features",
        choices={
            "estimator": "The default embedding",
            "estimator-vgg16": "VGG16, as in the paper (a download of 550 MB)",
            "estimator-streetscore": "GIST, colours and textons, as in Streetscore",
            "estimator-classes": "The classes in each photo",
        },
    )
    target = forms.ChoiceField(
        label="Learn from", choices={"scores": "This study's scores", "ratings": "The imported ratings"}
    )
    reports = forms.BooleanField(label="Add the topics of nearby reports", initial=True, required=False)
    events = forms.BooleanField(label="Add event features from GPS traces", required=False)
