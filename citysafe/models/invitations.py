from datetime import timedelta

from django.conf import settings
from django.db import models
from django.utils import timezone

from survey.models import Member, Study


class InvitationQuerySet(models.QuerySet["Invitation"]):
    def unexpired(self) -> "InvitationQuerySet":
        return self.filter(created_at__gt=timezone.now() - Invitation.LASTS)


class Invitation(models.Model):
    """A link that lets one person join a study. Only its hash is kept."""

    LASTS = timedelta(days=7)

    study = models.ForeignKey(Study, models.CASCADE, related_name="invitations")
    name = models.CharField("who it is for", max_length=100)
    role = models.CharField(max_length=8, choices=Member.Role, default=Member.Role.EDITOR)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    sender = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    objects = InvitationQuerySet.as_manager()

    def __str__(self) -> str:
        return f"{self.name} to {self.study}"
