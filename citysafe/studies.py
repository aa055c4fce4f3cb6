"""Who may do what with a study, whether it can open, and saving its settings."""

from django.contrib.auth.models import AnonymousUser, User
from django.db import transaction
from django.db.models import QuerySet

from scoring.errors import InputError
from survey.models import Member, Study
from survey.voting.rewording import carry_translations


def studies_of(user: User | AnonymousUser, *, to_edit: bool = False) -> QuerySet[Study]:
    if not isinstance(user, User) or not user.is_active:
        return Study.objects.none()
    if user.is_superuser:
        return Study.objects.all()
    roles = Member.EDITING if to_edit else Member.Role.values
    return Study.objects.filter(members__user=user, members__role__in=roles)


def is_owner(user: User | AnonymousUser, study: Study) -> bool:
    """Superusers own every study, which is how one that a command made has an owner."""
    if not isinstance(user, User) or not user.is_active:
        return False
    return user.is_superuser or study.members.filter(user=user, role=Member.Role.OWNER).exists()


def may_create_studies(user: User) -> bool:
    return user.is_staff or user.is_superuser


def has_two_photos(study: Study) -> bool:
    """Enough to vote on. Images that share a photo make no pair."""
    return len(study.images.showable().values("photo").distinct()[:2]) == 2


def model_choices() -> list[tuple[str, str]]:
    from models_ml.catalogue import MODELS

    return [(name, name) for name in MODELS]


def check_model_name(name: str) -> None:
    if name not in (names := dict(model_choices())):
        raise InputError(f"There is no model “{name}”. Choose one of: {', '.join(names)}.")


@transaction.atomic
def save_settings(study: Study) -> None:
    study.full_clean()
    check_model_name(study.model_name)
    rescore = not Study.objects.filter(pk=study.pk, method=study.method, model_name=study.model_name).exists()
    title = Study.objects.filter(pk=study.pk).values_list("title", flat=True).first()
    study.save()
    carry_translations(study, title or study.title, study.title)
    if rescore:
        study.mark_changed()
