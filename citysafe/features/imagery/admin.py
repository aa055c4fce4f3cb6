"""Samplings and their photos in Django's admin."""

from django.contrib import admin

from citysafe.console.admin_bases import ReadOnly
from survey.models import FetchedPhoto, OnceSetAside, Sampling

admin.site.register([FetchedPhoto, OnceSetAside], ReadOnly)


@admin.register(Sampling)
class SamplingAdmin(ReadOnly):
    exclude = ["key"]
    list_display = ["__str__", "study", "kept", "target", "finished", "started_at"]
