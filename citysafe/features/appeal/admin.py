"""Trace events and appeal rankings in Django's admin."""

from django.contrib import admin

from citysafe.console.admin_bases import ReadOnly
from citysafe.models.appeal import AppealRanking, TraceEvents

admin.site.register([AppealRanking, TraceEvents], ReadOnly)
