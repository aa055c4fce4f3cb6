"""Streets in Django's admin."""

from django.contrib import admin

from citysafe.console.admin_bases import ReadOnly
from citysafe.models import Streets

admin.site.register(Streets, ReadOnly)
