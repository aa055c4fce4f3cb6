"""Districts and group scores in Django's admin."""

from django.contrib import admin

from citysafe.console.admin_bases import ReadOnly
from citysafe.models.maps import Districts, GroupScores

admin.site.register([Districts, GroupScores], ReadOnly)
