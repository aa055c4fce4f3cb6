"""The shared key and the first admin."""

import pytest
from django.contrib.auth.models import User
from django.urls import reverse

from citysafe.runtime import first_start
from scoring.base.errors import InputError


def test_a_server_with_another_key_refuses_to_start(db, settings):
    first_start.check_shared_key()
    settings.SECRET_KEY = "another"
    with pytest.raises(InputError, match="CITYSAFE_SECRET_KEY"):
        first_start.check_shared_key()
    first_start.accept_new_key()
    first_start.check_shared_key()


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
