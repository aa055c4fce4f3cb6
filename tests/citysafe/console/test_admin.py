"""Django's admin."""

from django.apps import apps
from django.contrib import admin
from django.contrib.auth.models import User

from survey.models import Study, Vote
from tests.builders import add_images, add_votes, settle, staff_client

OUR_MODELS = [model for model in apps.get_models() if model._meta.app_label in ("survey", "citysafe")]


def test_the_admin_deletes_an_account_that_sent_an_invitation(study, admin_client):
    staff_client(study)
    sender = study.members.get().user
    study.invitations.create(sender=sender)
    assert admin_client.post(f"/admin/auth/user/{sender.pk}/delete/", {"post": "yes"}).status_code == 302


def test_the_admin_shows_every_model_to_superusers_alone(study, admin_client):
    add_images(study, 4)
    add_votes(study, 10)
    study.model_name = "rcnn-tiny"
    study.save()
    settle()
    for model in OUR_MODELS:
        assert admin.site.is_registered(model), model
        page = f"/admin/{model._meta.app_label}/{model._meta.model_name}/"
        assert admin_client.get(page).status_code == 200
        if row := model._default_manager.first():
            assert admin_client.get(f"{page}{row.pk}/change/").status_code == 200
    editor = staff_client(study)
    User.objects.update(is_staff=True)
    assert editor.get("/admin/survey/vote/").status_code == 302


def test_the_admin_exports_votes_and_deletes_no_judged_image(study, admin_client):
    image = add_images(study, 4, photos=False)[0]
    chosen = [vote.pk for vote in add_votes(study, 10)[:3]]
    everything = admin_client.post(
        "/admin/survey/study/", {"action": "export_votes", "_selected_action": study.pk}
    )
    some = admin_client.post("/admin/survey/vote/", {"action": "export_votes", "_selected_action": chosen})
    assert (everything.getvalue().count(b"\n"), some.getvalue().count(b"\n")) == (11, 4)
    assert admin_client.post(f"/admin/survey/image/{image.pk}/delete/", {"post": "yes"}).status_code == 403
    admin_client.post(f"/admin/survey/study/{study.pk}/delete/", {"post": "yes"})
    settle()
    assert (Study.objects.count(), Vote.objects.count()) == (0, 0)


def test_the_admin_exports_a_large_study_outside_the_web_process(study, admin_client, monkeypatch):
    add_images(study, 4, photos=False)
    add_votes(study, 10)
    monkeypatch.setattr("citysafe.features.exports.api.MOST_ROWS_IN_PLACE", 5)
    monkeypatch.setattr("citysafe.features.exports.api.ExportProcess", lambda *_: iter([b"from a process"]))
    export = {"action": "export_votes", "_selected_action": study.pk}
    assert admin_client.post("/admin/survey/study/", export).getvalue() == b"from a process"
