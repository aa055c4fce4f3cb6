"""What the console keeps for a while: uploads, releases, sent forms and rate limits."""

from django.contrib import admin

from citysafe.admin.bases import NeverChanged, ReadOnly
from citysafe.models import Allowance, Release, Submission, UploadPart

admin.site.register([Release, Submission, UploadPart], ReadOnly)
admin.site.register(Allowance, NeverChanged)  # deleting one lets its users in again
