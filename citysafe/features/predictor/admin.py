"""Models in Django's admin."""

from django.contrib import admin

from citysafe.console.admin_bases import ReadOnly
from citysafe.models import Model

admin.site.register(
    Model, ReadOnly, list_display=["version", "question", "votes", "live", "pinned", "created_at"]
)
