from typing import Any

from django.db import migrations, models


def make_editors_owners(apps: Any, _editor: Any) -> None:
    members = apps.get_model("survey", "Member").objects
    members.filter(role="editor").update(role="owner")


def tie_staff_status_to_membership(apps: Any, _editor: Any) -> None:
    """In 0.1.0 an account became staff by an editor's invitation, or in the admin, which logs it."""
    log = apps.get_model("admin", "LogEntry").objects.filter(content_type__model="user")
    by_admin = log.filter(change_message__contains="Staff status").values_list("object_id", flat=True)
    members = apps.get_model("survey", "Member").objects
    invited = members.filter(role="owner", user__is_staff=True, user__is_superuser=False)
    first = invited.exclude(user__in=list(by_admin)).values("user").annotate(first=models.Min("pk"))
    members.filter(pk__in=first.values("first")).update(grants_staff=True)


def delete_lapsed_invitations(apps: Any, _editor: Any) -> None:
    """Those of former editors, which would work again if their sender came back."""
    is_owner = apps.get_model("survey", "Member").objects.filter(
        role="owner", user=models.OuterRef("sender"), study=models.OuterRef("study")
    )
    may_invite = models.Q(sender__is_active=True) & (
        models.Q(sender__is_superuser=True) | models.Exists(is_owner)
    )
    apps.get_model("citysafe", "Invitation").objects.exclude(may_invite).delete()


class Migration(migrations.Migration):
    dependencies = [
        ("admin", "0003_logentry_add_action_flag_choices"),
        ("citysafe", "0004_owners_and_makers"),
        ("survey", "0004_owners_and_makers"),
    ]

    operations = [
        migrations.RunPython(make_editors_owners),
        migrations.RunPython(tie_staff_status_to_membership),
        migrations.RunPython(delete_lapsed_invitations),
    ]
