"""Imports in Django's admin."""

from django.contrib import admin

from citysafe.console.admin_bases import ReadOnly
from survey.models import Import

admin.site.register(Import, ReadOnly, list_display=["source", "study", "published", "heartbeat_at"])
