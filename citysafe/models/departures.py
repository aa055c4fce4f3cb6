"""Revokes a member's tokens and invitations when they lose the right to edit a study, by any route."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet
from django.db.models.signals import pre_delete, pre_save
from django.dispatch import receiver

from citysafe.models.access import Invitation, InvitationQuerySet, Token
from survey.members import studies_of
from survey.models import Member, Study


@dataclass(frozen=True)
class Departure:
    """An account that stops being an editor or owner of some studies."""

    user: User
    studies: Iterable[Study]

    @classmethod
    def of_member(cls, member: Member) -> "Departure":
        """The departure from one study. A superuser loses nothing, since they may edit every study."""
        is_loss = member.may_edit and not member.user.is_superuser
        return cls(member.user, [member.study] if is_loss else [])

    @classmethod
    def of_account(cls, user: User) -> "Departure":
        return cls(user, studies_of(user, to_edit=True))

    def tokens(self) -> QuerySet[Token]:
        """The tokens to revoke: their own, and those of unknown origin made since their account was."""
        maybe_theirs = Q(maker=None, origin=Token.Origin.UNKNOWN, created_at__gte=self.user.date_joined)
        return Token.objects.filter(Q(maker=self.user) | maybe_theirs, study__in=self.studies, revoked=False)

    def invitations(self) -> InvitationQuerySet:
        return Invitation.objects.filter(sender=self.user, study__in=self.studies)

    def ends_staff_status(self) -> bool:
        granted = self.user.memberships.filter(study__in=self.studies, grants_staff=True)
        return self.user.is_staff and granted.exists()

    def losses(self) -> list[str]:
        """What would end, in words for a confirmation page."""
        return [
            *(f"The API token “{token}” ({token.provenance})" for token in self.tokens().order_by("pk")),
            *(f"The invitation for {each.name}" for each in self.invitations().unexpired().order_by("pk")),
            *([f"{self.user}'s right to create studies"] if self.ends_staff_status() else []),
        ]

    def revoke_access(self) -> None:
        self.tokens().update(revoked=True)
        self.invitations().delete()


@receiver(pre_save, sender=Member)
def _on_member_change(instance: Member, **_: Any) -> None:
    if not (stored := Member.objects.filter(pk=instance.pk).first()):
        return
    if not instance.may_edit or (stored.user_id, stored.study_id) != (instance.user_id, instance.study_id):
        _on_member_delete(stored)
        instance.grants_staff = False
    elif instance.role != Member.Role.OWNER:
        Departure.of_member(stored).invitations().filter(role=Member.Role.OWNER).delete()


@receiver(pre_delete, sender=Member)
def _on_member_delete(instance: Member, **_: Any) -> None:
    departure = Departure.of_member(instance)
    departure.revoke_access()
    if departure.ends_staff_status():
        User.objects.filter(pk=instance.user_id).update(is_staff=False)


@receiver(pre_save, sender=User)
def _on_account_change(instance: User, update_fields: frozenset[str] | None, **_: Any) -> None:
    if update_fields and update_fields.isdisjoint({"is_active", "is_staff", "is_superuser"}):
        return
    if not (stored := User.objects.filter(pk=instance.pk).first()):
        return
    if lost := studies_of(stored, to_edit=True).exclude(pk__in=studies_of(instance, to_edit=True)):
        Departure(stored, lost).revoke_access()
    if instance.is_staff != stored.is_staff:  # an admin set it, so leaving a study must not undo it
        stored.memberships.update(grants_staff=False)


@receiver(pre_delete, sender=User)
def _on_account_delete(instance: User, **_: Any) -> None:
    Departure.of_account(instance).revoke_access()
