import io
import subprocess
import sys

import pytest
from django.apps import apps
from django.contrib import admin
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db.migrations.recorder import MigrationRecorder
from django.test import Client
from django.urls import reverse

from citysafe.config import database, environment
from citysafe.runtime import first_start
from scoring.base.errors import InputError
from survey.models import Study, Vote
from tests.builders import add_images, add_votes, settle, staff_client

HEAVY = {"torch", "cvxpy", "numba", "sklearn", "matplotlib", "transformers", "polars"}
OUR_MODELS = [model for model in apps.get_models() if model._meta.app_label in ("survey", "citysafe")]


def imported_by(code):
    script = f"import sys\n{code}\nprint(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_web_processes_and_help_load_nothing_heavy():
    assert not HEAVY & imported_by("import django; django.setup(); import citysafe.urls")
    assert not {*HEAVY, "numpy", "django.db"} & imported_by("import citysafe.cli")


def test_migrations_match_the_models(db):
    call_command("makemigrations", check=True, dry_run=True)


def test_the_schema_is_valid_and_complete(db):
    schema = io.StringIO()
    call_command("spectacular", validate=True, fail_on_warn=True, stdout=schema)
    for path in ("voters/", "pair/", "votes/", "votes/undo/", "scores/", "scores/at/", "predict/", "models/"):
        assert f"/api/v1/studies/{{slug}}/{path}:" in schema.getvalue()


def test_a_database_from_a_newer_version_is_left_alone(db):
    MigrationRecorder.Migration.objects.create(app="survey", name="9999_future")
    with pytest.raises(InputError, match="newer version"):
        database.migrate()


def test_a_server_with_another_key_refuses_to_start(db, settings):
    first_start.check_shared_key()
    settings.SECRET_KEY = "another"
    with pytest.raises(InputError, match="CITYSAFE_SECRET_KEY"):
        first_start.check_shared_key()
    first_start.accept_new_key()
    first_start.check_shared_key()


def test_the_key_is_made_once_and_the_data_kept_private_in_an_open_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("CITYSAFE_DATA_DIR", str(tmp_path))
    monkeypatch.delenv("CITYSAFE_DATABASE_URL")
    assert environment.secret_key(tmp_path) == environment.secret_key(tmp_path)
    environment.database(environment.data_dir())
    for name in ("secret-key", "citysafe.sqlite3", "cache"):
        assert (tmp_path / name).stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("name", "value", "read"),
    [
        ("DATABASE_URL", "sqlite://", environment.database),
        ("DATABASE_URL", "postgresql://host", environment.database),
        ("STORAGE_URL", "file://relative/folder", environment.storage),
    ],
)
def test_an_address_that_would_misplace_the_data_is_refused(tmp_path, monkeypatch, name, value, read):
    monkeypatch.setenv(f"CITYSAFE_{name}", value)
    with pytest.raises(InputError, match=name):
        read(tmp_path)


def test_a_failure_does_not_log_a_one_time_link(caplog):
    """The page fails, since this test has no database."""
    assert (
        Client(raise_request_exception=False).get(reverse("console:join", args=["s3cret"])).status_code == 500
    )
    assert "console:join" in caplog.text
    assert "s3cret" not in caplog.text


def test_the_first_admin_comes_from_a_link_that_works_once(db, client):
    link = first_start.console_path()
    account = {"username": "first", "password1": "a long pass phrase", "password2": "a long pass phrase"}
    assert client.post(reverse("console:setup", args=["guess"]), account).status_code == 403
    assert client.post(link, account).status_code == 302
    assert client.post(link, account | {"username": "second"}).status_code == 403
    assert User.objects.get().is_superuser


def test_the_first_admin_can_come_from_the_environment(db, monkeypatch):
    monkeypatch.setenv("CITYSAFE_ADMIN_PASSWORD", "admin")
    with pytest.raises(InputError, match="too short"):
        first_start.admin_from_environment()
    monkeypatch.setenv("CITYSAFE_ADMIN_PASSWORD", "a long pass phrase")
    first_start.admin_from_environment()
    assert User.objects.get(username="admin").check_password("a long pass phrase")


@pytest.mark.parametrize(
    ("settings_", "arguments", "cause"),
    [
        ({}, ["worker"], "CITYSAFE_BROKER_URL"),
        ({"URL": "example.org"}, ["serve"], "CITYSAFE_URL must look like"),
        ({"DATABASE_URL": "mysql://user:hunter2@host/db"}, ["serve"], "CITYSAFE_DATABASE_URL must look like"),
        ({"DATA_DIR": "/dev/null/data"}, ["study", "list"], "cannot be made"),
    ],
)
def test_a_bad_setting_gives_one_message(new_site, settings_, arguments, cause):
    result = new_site(**settings_).attempt(*arguments)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert cause in result.stderr
    assert "hunter2" not in result.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["score", "nowhere"], "citysafe study create nowhere"),
        (["study", "create", "Not a slug"], "lower-case"),
        (["study", "create", "town", "--title", "x" * 201], "title: "),
        (["study", "create", "town", "--title", "caf\udce9"], "is not utf-8 text"),
        (["plan", "--images", "1"], "at least 2 images"),
    ],
)
def test_a_mistake_gives_one_message(cli, arguments, cause):
    result = cli(*arguments)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert cause in result.stderr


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
    monkeypatch.setattr("citysafe.web.downloads.ExportProcess", lambda *_: iter([b"from a process"]))
    export = {"action": "export_votes", "_selected_action": study.pk}
    assert admin_client.post("/admin/survey/study/", export).getvalue() == b"from a process"


def test_saving_a_stale_study_keeps_its_counters(study):
    stale = Study.objects.get()
    study.mark_changed(images=True)
    stale.save()
    assert Study.objects.get().images_revision == 1
