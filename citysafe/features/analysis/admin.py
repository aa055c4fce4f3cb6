"""Stored reports and image classes in Django's admin."""

from django.contrib import admin

from citysafe.console.admin_bases import ReadOnly
from citysafe.models.analysis import Analysis, Description

admin.site.register([Analysis, Description], ReadOnly)
