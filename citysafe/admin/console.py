"""What the console keeps for a while: uploads, invitations, releases, sent forms and rate limits."""

from django.contrib import admin

from citysafe.admin.bases import NeverChanged, ReadOnly
from citysafe.models import Allowance, Invitation, Release, Submission, UploadPart

admin.site.register([Release, Submission, UploadPart], ReadOnly)
# These can be deleted, or else the account that sent one could not be.
admin.site.register(Invitation, NeverChanged)
admin.site.register(Allowance, NeverChanged)  # deleting one lets its users in again
