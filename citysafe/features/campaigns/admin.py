"""Django's admin for campaigns. It only reads: changes go through the console, which updates the scores."""

from django.contrib import admin

from citysafe.console.admin_bases import ReadOnly
from survey.models import Campaign, ExcludedPeriod, Offer, Screening

admin.site.register(Campaign, ReadOnly, list_display=["id", "question", "kind", "excluded"])
admin.site.register(ExcludedPeriod, ReadOnly, list_display=["study", "start", "end", "reason"])
admin.site.register(
    Offer,
    ReadOnly,
    list_display=["id", "question", "voter"],
    list_select_related=["question__study", "voter"],
    sortable_by=(),
)
admin.site.register(Screening, ReadOnly, list_display=["question", "revision"])
