"""What concerns participants. It is changed in the console, which keeps versions and checks codes."""

from django.contrib import admin

from citysafe.admin.bases import ReadOnly
from survey.models import (
    Answer,
    BackgroundQuestion,
    Consent,
    Decliner,
    Erasure,
    Panel,
    Quality,
    Recruit,
    TurnedAway,
)

admin.site.register(Consent, ReadOnly, list_display=["study", "version", "created_at"], list_filter=["study"])
admin.site.register(BackgroundQuestion, ReadOnly, list_display=["text", "study"], list_filter=["study"])
admin.site.register(Answer, ReadOnly, list_display=["voter", "question", "option"])
admin.site.register(Quality, ReadOnly, list_display=["voter", "votes", "flags"])
admin.site.register(Erasure, ReadOnly, list_display=["question", "created_at", "begun_at", "finished_at"])
admin.site.register(Panel, ReadOnly, list_display=["study", "participant_parameter", "required"])
admin.site.register(Recruit, ReadOnly, list_display=["voter", "study"], list_filter=["study"])
admin.site.register(Decliner, ReadOnly, list_display=["study", "declined_at"], list_filter=["study"])
admin.site.register(TurnedAway, ReadOnly, list_display=["study", "outcome"])
