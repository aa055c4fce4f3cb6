"""Who works on a study, and the one-time links by which they join."""

import secrets

from django import forms
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.forms import UserCreationForm
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from citysafe.console.access import editor_page, may_edit, public_link, render_page, signed_in
from citysafe.models import Invitation, Token
from citysafe.studies import studies_of
from scoring.errors import InputError
from survey.models import Member, Study

SPENT = "This invitation has been used, withdrawn or has expired. Sign in, or ask for a new one."


class Invite(forms.ModelForm):
    class Meta:
        model = Invitation
        fields = ["name", "role"]
        help_texts = {"name": "A name by which you will know the invitation. No email is sent."}


@editor_page
def team(request: HttpRequest, study: Study) -> HttpResponse:
    form, link = Invite(request.POST or None), ""
    if form.is_valid():
        secret = secrets.token_urlsafe(24)
        study.invitations.create(
            **form.cleaned_data, digest=Token.digest_of(secret), sender=signed_in(request)
        )
        form, link = Invite(), public_link(request, reverse("console:join", args=[secret]))
    return render_page(
        request,
        study,
        "Team",
        "team.html",
        form=form,
        link=link,
        members=study.members.select_related("user").order_by("user__username"),
        invitations=_unexpired().filter(study=study).order_by("pk"),
    )


@editor_page
@require_POST
@transaction.atomic
def change_member(request: HttpRequest, study: Study, member_id: int) -> HttpResponse:
    members = study.members.select_for_update()
    editors = {member.pk for member in members if member.role == Member.Role.EDITOR}
    member, role = get_object_or_404(members, pk=member_id), request.POST.get("role")
    if editors == {member.pk} and role != Member.Role.EDITOR and not signed_in(request).is_superuser:
        raise InputError("A study needs an editor. Make someone else an editor first.")
    if role in Member.Role.values:
        members.filter(pk=member.pk).update(role=role)
        messages.success(request, f"{member.user} now has the role {role}.")
    elif "remove" in request.POST:
        member.delete()
        messages.success(request, f"{member.user} no longer has this study.")
    if may_edit(request, study):
        return redirect("console:team", study.slug)
    return redirect("console:home")


@editor_page
@require_POST
def withdraw_invitation(request: HttpRequest, study: Study, invitation_id: int) -> HttpResponse:
    study.invitations.filter(pk=invitation_id).delete()
    messages.success(request, "That link no longer works.")
    return redirect("console:team", study.slug)


@never_cache
def join(request: HttpRequest, secret: str) -> HttpResponse:
    """Someone who is signed in joins with that account; anyone else makes one."""
    invitation = _unexpired().filter(digest=Token.digest_of(secret)).first()
    if (
        not invitation
        or not studies_of(invitation.sender, to_edit=True).filter(pk=invitation.study_id).exists()
    ):
        raise PermissionDenied(SPENT)
    form: UserCreationForm | None = (
        None if request.user.is_authenticated else UserCreationForm(request.POST or None)
    )
    if request.method != "POST" or (form and not form.is_valid()):
        return render(request, "console/join.html", {"invitation": invitation, "form": form})
    if form:
        form.instance.is_staff = invitation.role == Member.Role.EDITOR  # staff may create studies
    user = _accept(invitation, form.save(commit=False) if form else signed_in(request))
    if form:
        login(request, user)
    return redirect("console:overview", invitation.study.slug)


@transaction.atomic
def _accept(invitation: Invitation, user: User) -> User:
    if not Invitation.objects.filter(pk=invitation.pk).delete()[0]:
        raise PermissionDenied(SPENT)
    if user.pk is None:
        user.save()
    member, _ = invitation.study.members.get_or_create(user=user, defaults={"role": invitation.role})
    if invitation.role == Member.Role.EDITOR:  # an invitation never takes a right away
        Member.objects.filter(pk=member.pk).update(role=invitation.role)
    return user


def _unexpired() -> QuerySet[Invitation]:
    return Invitation.objects.filter(created_at__gt=timezone.now() - Invitation.LASTS)
