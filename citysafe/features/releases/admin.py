"""Releases in Django's admin."""

from django.contrib import admin

from citysafe.console.admin_bases import ReadOnly
from citysafe.models import Release

admin.site.register(Release, ReadOnly)
