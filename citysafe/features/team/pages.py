"""The Team page, with a study's members and invitations, and the page on which an invitation is accepted."""

from collections.abc import Sequence
from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.forms import UserCreationForm
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from citysafe.console.access import editor_page, may_edit, public_link, render_page, signed_in
from citysafe.console.confirmation import confirm
from citysafe.console.submissions import submitted_once
from citysafe.features.team.new_secrets import new_secret, secret_to_show
from citysafe.models import Invitation, Token
from citysafe.models.departures import Departure
from scoring.base.errors import InputError
from survey.members import is_owner, may_create_studies, studies_of
from survey.models import Member, Study

INVALID_INVITATION = "This invitation has been used, withdrawn or has expired. Sign in, or ask for a new one."
RANKS: list[str] = [Member.Role.VIEWER, Member.Role.EDITOR, Member.Role.OWNER]
WITH_ARTICLE = dict(zip(RANKS, ("a viewer", "an editor", "an owner"), strict=True))


class Invite(forms.ModelForm):
    class Meta:
        model = Invitation
        fields = ["name", "role"]
        help_texts = {"name": "A name by which you will know the invitation. No email is sent."}

    def __init__(self, data: Any, roles: Sequence[str]) -> None:
        super().__init__(data)
        choices = [(role, label) for role, label in Member.Role.choices if role in roles]
        self.fields["role"] = forms.ChoiceField(choices=choices, initial=Member.Role.EDITOR)


@editor_page
def team(request: HttpRequest, study: Study) -> HttpResponse:
    user, invitations = signed_in(request), Invitation.objects.unexpired().filter(study=study)
    roles = _roles_to_give(user, study)
    form = Invite(request.POST or None, roles)
    if form.is_valid():
        secret, address = new_secret(request)
        study.invitations.create(**form.cleaned_data, digest=Token.digest_of(secret), sender=user)
        return redirect(address)
    secret = secret_to_show(request, invitations)
    members = study.members.select_related("user", "added_by").order_by("user__username")
    return render_page(
        request,
        study,
        "Team",
        "team/section.html",
        form=form,
        link=secret and public_link(request, reverse("console:join", args=[secret])),
        members=[(member, _may_change(user, roles, member)) for member in members],
        roles=[(role, WITH_ARTICLE[role]) for role in reversed(roles)],
        invitations=invitations.select_related("sender").order_by("pk"),
    )


@editor_page
@require_POST
@transaction.atomic
def change_member(request: HttpRequest, study: Study, member_id: int) -> HttpResponse:
    """Give the member the posted `role` or, with `remove`, take them off the team."""
    members = {member.pk: member for member in study.members.select_for_update().order_by("pk")}
    role = None if "remove" in request.POST else request.POST.get("role", "")
    if not (member := members.get(member_id)):
        raise InputError("That person is no longer a member.")
    _check_change(signed_in(request), member, role)
    if asking := _confirm_change(request, member, role):
        return asking
    if role:
        member.role = role
        member.save()
        messages.success(request, f"{member.user} is now {WITH_ARTICLE[role]}.")
    else:
        member.delete()
        messages.success(request, f"{member.user} is no longer a member of this study.")
    if may_edit(request, study):
        return redirect("console:team", study.slug)
    return redirect("console:home")


@editor_page
@require_POST
def withdraw_invitation(request: HttpRequest, study: Study, invitation_id: int) -> HttpResponse:
    if not (invitation := study.invitations.filter(pk=invitation_id).first()):
        raise InputError("That invitation had been used or withdrawn already. Check who is a member now.")
    losses = [f"The link that {invitation.sender} made for {invitation.name}"]
    if asking := confirm(request, study, "Withdraw the invitation?", losses, button="Withdraw it"):
        return asking
    invitation.delete()
    messages.success(request, "That link no longer works.")
    return redirect("console:team", study.slug)


@never_cache
@submitted_once
def join(request: HttpRequest, secret: str) -> HttpResponse:
    """Accept an invitation, with the signed-in account or with a new one."""
    invitation = Invitation.objects.unexpired().filter(digest=Token.digest_of(secret)).first()
    if not invitation or invitation.role not in _roles_to_give(invitation.sender, invitation.study):
        raise PermissionDenied(INVALID_INVITATION)
    form: UserCreationForm | None = (
        None if request.user.is_authenticated else UserCreationForm(request.POST or None)
    )
    if request.method != "POST" or (form and not form.is_valid()):
        return render(request, "team/join.html", {"invitation": invitation, "form": form})
    user = _accept(invitation, form.save(commit=False) if form else signed_in(request))
    if form:
        login(request, user)
        messages.success(request, f"The account {user} has been created.")
    return redirect("console:overview", invitation.study.slug)


def _roles_to_give(user: User, study: Study) -> list[str]:
    if is_owner(user, study):
        return RANKS
    return RANKS[:-1] if studies_of(user, to_edit=True).filter(pk=study.pk).exists() else []


def _may_change(user: User, roles: Sequence[str], member: Member) -> bool:
    """Owners may change anyone's role. Editors may change viewers' and their own."""
    return Member.Role.OWNER in roles or not member.may_edit or member.user == user


def _check_change(user: User, member: Member, role: str | None) -> None:
    roles = _roles_to_give(user, member.study)
    if role not in (None, *RANKS):
        raise InputError("A member is an owner, an editor or a viewer.")
    if not _may_change(user, roles, member) or role not in (None, *roles):
        raise PermissionDenied("Only an owner of the study can make owners, and remove or demote editors.")
    other_owners = member.study.members.filter(role=Member.Role.OWNER, user__is_active=True)
    if member.role == Member.Role.OWNER != role and not other_owners.exclude(pk=member.pk).exists():
        raise InputError("A study needs an owner. Make someone else an owner first.")


def _confirm_change(request: HttpRequest, member: Member, role: str | None) -> HttpResponse | None:
    if role and RANKS.index(role) >= RANKS.index(member.role):
        return None
    name, departure = member.user, Departure.of_member(member)
    losses, note = [f"{name}'s place as {WITH_ARTICLE[member.role]} of {member.study.title}"], ""
    if role == Member.Role.EDITOR:
        withdrawn = departure.invitations().filter(role=Member.Role.OWNER)
        losses += [f"The invitation for {each.name}" for each in withdrawn.unexpired().order_by("pk")]
    elif member.may_edit:
        losses += departure.losses()
        note = _what_remains(member, departure)
    button = f"Make {name} {WITH_ARTICLE[role]}" if role else f"Remove {name}"
    return confirm(request, member.study, f"{button}?", losses, button=button, note=note)


def _what_remains(member: Member, departure: Departure) -> str:
    """A note on the access that a departing member may keep, and on how to keep an old token working."""
    study, name, notes = member.study, member.user, []
    if name.is_superuser:
        return f"{name} is an admin of the site, and so can still do everything in this study."
    if departure.tokens().filter(maker=None).exists():
        notes.append(
            f"A token whose maker is unknown ends too, because {name} may have made it. To keep one that "
            f"{name} never had, an owner first takes it over on the API page."
        )
    if others := study.tokens.filter(revoked=False).exclude(pk__in=departure.tokens()).order_by("pk"):
        listed = ", ".join(f"“{token}”" for token in others)
        notes.append(f"These tokens go on working, so revoke any that {name} has a copy of: {listed}.")
    if invited := study.members.filter(added_by=name).exclude(pk=member.pk).select_related("user"):
        notes.append(f"Members whom {name} invited stay: {', '.join(str(each.user) for each in invited)}.")
    return " ".join(notes)


@transaction.atomic
def _accept(invitation: Invitation, user: User) -> User:
    if not Invitation.objects.filter(pk=invitation.pk).delete()[0]:
        raise PermissionDenied(INVALID_INVITATION)
    terms: dict[str, Any] = {"role": invitation.role, "added_by": invitation.sender}
    if user.pk is None:
        # Staff may create studies, so only a sender who has that right can grant it.
        user.is_staff = invitation.role in Member.EDITING and may_create_studies(invitation.sender)
        user.save()
        terms["grants_staff"] = user.is_staff
    member, _ = invitation.study.members.get_or_create(user=user, defaults=terms)
    if RANKS.index(invitation.role) > RANKS.index(member.role):  # an invitation never takes a right away
        Member.objects.filter(pk=member.pk).update(**terms)
    return user
