"""Who may do what with a study."""

from django.contrib.auth.models import AnonymousUser, User
from django.db.models import QuerySet

from survey.models import Member, Study


def studies_of(user: User | AnonymousUser, *, to_edit: bool = False) -> QuerySet[Study]:
    if not isinstance(user, User) or not user.is_active:
        return Study.objects.none()
    if user.is_superuser:
        return Study.objects.all()
    roles = Member.EDITING if to_edit else Member.Role.values
    return Study.objects.filter(members__user=user, members__role__in=roles)


def is_owner(user: User | AnonymousUser, study: Study) -> bool:
    """Whether the user owns the study. Superusers own all, including those that a command made."""
    if not isinstance(user, User) or not user.is_active:
        return False
    return user.is_superuser or study.members.filter(user=user, role=Member.Role.OWNER).exists()


def may_create_studies(user: User) -> bool:
    return user.is_staff or user.is_superuser
