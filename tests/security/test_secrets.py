"""What is kept of tokens, and the settings that follow from an https address."""

import json
import re
import subprocess
import sys

from django.apps import apps

from tests.builders import staff_client
from tests.citysafe.features.voting.calls import Api
from tests.servers import Site

UNDER_HTTPS = """
import django, json; django.setup()
from django.conf import settings
from django.core.management import call_command
from django.http import HttpResponse
from django.test import Client
from citysafe.config.database import migrate
from survey.studies import create_study

call_command("check", deploy=True, fail_level="WARNING", stdout=open("checked", "w"))
migrate()
create_study("town")
client = Client(headers={"Host": "survey.test"})
proxied = {"X-Forwarded-Proto": "https"}
page = client.get("/console/login/", headers=proxied)
client.post("/api/v1/studies/town/voters/", {"consent": True}, "application/json", headers=proxied)
print(json.dumps({
    "silenced": settings.SILENCED_SYSTEM_CHECKS,
    "plain": client.get("/s/town/")["Location"],
    "hsts": page["Strict-Transport-Security"],
    "secure": [bool(cookie["secure"]) for cookie in client.cookies.values()],
    "hosts": [Client().get(path, headers=proxied | {"Host": "other.test"}).status_code
              for path in ("/s/town/", "/api/v1/studies/town/pair/")],
}))
"""


def test_an_https_address_is_all_that_the_deployment_checks_need(tmp_path):
    environment = Site(tmp_path, URL="https://survey.test").environment
    environment |= {"DJANGO_SETTINGS_MODULE": "citysafe.settings"}
    command = [sys.executable, "-c", UNDER_HTTPS]
    done = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == {
        "silenced": ["security.W005", "security.W021"],
        "plain": "https://survey.test/s/town/",
        "hsts": "max-age=31536000",
        "secure": [True, True],
        "hosts": [400, 400],
    }


def test_the_database_holds_no_token_or_invitation_and_what_it_holds_opens_nothing(study, client):
    editor = staff_client(study)
    token = editor.post("/console/studies/town/tokens/", {"name": "a"}, follow=True).context["secret"]
    invitation = {"name": "a", "role": "editor"}
    link = editor.post("/console/studies/town/team/", invitation, follow=True).context["link"]
    stored = str([list(model._base_manager.values()) for model in apps.get_models()])
    digests = study.tokens.get().digest, study.invitations.get().digest
    assert all(digest in stored for digest in digests)
    assert token not in stored
    assert re.search(r"join/(.+)/", link)[1] not in stored
    assert (Api(study, token).get("models/").status_code, client.get(link).status_code) == (200, 200)
    assert Api(study, digests[0]).get("models/").status_code == 401
    assert client.get(f"/console/join/{digests[1]}/").status_code == 403
