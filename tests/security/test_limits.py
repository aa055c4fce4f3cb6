"""Input past a limit, and malformed requests, against real processes with capped memory and CPU time."""

import http.client
import json
import re
import socket
import subprocess
import sys

import httpx
import pytest

from tests import servers
from tests.builders import jpeg
from tests.security.oversized import MB, listing, oversized, stating, zipped

CAPS = "ulimit -d 1200000 -t 120"  # kB of data, and seconds
FEW_THREADS = dict.fromkeys(("POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS", "MALLOC_ARENA_MAX"), "2")
PASSWORD = "a long walk home"
PREPARE = """
import django; django.setup()
from citysafe.config.database import migrate
from survey.studies import create_study
migrate()
create_study("town").question().models.create(name="rcnn-tiny", refit_revision=0, complete=True, live=True)
"""
# One process for all the commands, as starting each would take longer than refusing its file.
COMMANDS = """
import json, sys
from click.testing import CliRunner
from citysafe.main import main
results = [CliRunner().invoke(main, command, catch_exceptions=False) for command in json.load(sys.stdin)]
print(json.dumps([(result.exit_code, result.stderr) for result in results]))
"""


@pytest.fixture(scope="module")
def cases():
    return oversized()


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("capped")
    site = servers.Site(folder, ADMIN_PASSWORD=PASSWORD)
    site.environment |= FEW_THREADS
    python(site, PREPARE)
    (command := folder / "citysafe").write_text(f'#!/bin/bash\n{CAPS}\nexec {servers.CITYSAFE} "$@"\n')
    command.chmod(0o700)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(servers, "CITYSAFE", str(command))
        site.serve()
    yield site
    site.stop()
    assert "Internal Server Error" not in site.logs()


@pytest.fixture(scope="module")
def admin(site):
    with httpx.Client(base_url=site.url, timeout=120) as client:
        client.get("/console/login/")
        client.headers["X-CSRFToken"] = client.cookies["citysafe_csrf"]
        assert client.post("/console/login/", data={"username": "admin", "password": PASSWORD}).is_redirect
        client.headers["X-CSRFToken"] = client.cookies["citysafe_csrf"]
        yield client


def python(site, script, given=None):
    command = ["bash", "-c", f'{CAPS}; exec "$@"', "-", sys.executable, "-c", script]
    environment = site.environment | {"DJANGO_SETTINGS_MODULE": "citysafe.settings"}
    done = subprocess.run(command, input=json.dumps(given), env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def raw(site, request_line, *headers):
    """The status and the rest of the answer to a request whose body never comes."""
    with socket.create_connection(("127.0.0.1", httpx.URL(site.url).port), timeout=60) as connection:
        head = "\r\n".join([f"{request_line} HTTP/1.1", "Host: 127.0.0.1", "Connection: close", *headers])
        connection.sendall(f"{head}\r\n\r\n".encode())
        answer = http.client.HTTPResponse(connection)
        answer.begin()
        return answer.status, answer.read().decode()


def test_commands_refuse_each_file(site, cases, tmp_path):
    for name, (_, content, _) in cases.items():
        with (tmp_path / name).open("wb") as file:
            file.truncate(content) if isinstance(content, int) else file.write(content)
    commands = [["import", importer, "town", str(tmp_path / name)] for name, (importer, *_) in cases.items()]
    results = json.loads(python(site, COMMANDS, commands))
    for (name, (*_, words)), (code, message) in zip(cases.items(), results, strict=True):
        assert (name, code, words in message) == (name, 1, True), message


def test_the_console_refuses_each_file(admin, cases):
    pages = {}
    for name, (importer, content, words) in cases.items():
        if isinstance(content, bytes):
            address, accept = f"/console/studies/town/upload/{importer}/", {"Accept": "application/json"}
            pages[admin.post(address, files={"file": (name, content)}, headers=accept).json()["url"]] = words
    for page, words in pages.items():
        servers.wait_for(
            lambda page=page: re.search('data-state="(failed|done)"', admin.get(page).text), words
        )
        assert words in admin.get(page).text


@pytest.mark.parametrize(
    ("path", "files", "words"),
    [
        ("predict/", lambda: [("image", ("a.jpg", b"a"))] * 65, "1 to 64 files"),
        ("predict/jobs/", lambda: [("image", ("a.jpg", b"a"))] * 10_001, "too many files"),
        (
            "predict/jobs/",
            lambda: {"archive": zipped({f"{n}.jpg": b"" for n in range(10_001)})},
            "1 to 10,000",
        ),
        ("predict/jobs/", lambda: {"archive": listing(1_000_000)}, "limit of 100,000 files"),
        (
            "predict/jobs/",
            lambda: {"archive": stating(200 * MB, {"a.jpg": jpeg(1)})},
            "100 times its own size",
        ),
    ],
)
def test_the_api_refuses_a_batch(admin, path, files, words):
    response = admin.post(f"/api/v1/studies/town/{path}", files=files())
    assert (response.status_code, words in response.json()["error"]["message"]) == (400, True), response.text


@pytest.mark.parametrize(
    ("path", "megabytes"),
    [
        ("/api/v1/studies/town/votes/", 1),
        ("/api/v1/studies/town/predict/", 256),
        ("/api/v1/studies/town/predict/jobs/", 4096),
        ("/console/login/", 1),
        ("/console/studies/town/upload/images/", 256),
        ("/console/studies/town/imagery/", 101),
    ],
)
def test_a_body_is_refused_on_its_stated_length(site, admin, path, megabytes):
    session = f"Cookie: citysafe_session={admin.cookies['citysafe_session']}"
    status, answer = raw(site, f"POST {path}", session, f"Content-Length: {megabytes * MB + 1}")
    assert (status, f"limit of {megabytes:,} MB" in answer) == (413, True)


def test_a_body_with_no_stated_length_is_not_taken_for_empty(site):
    with site.api("town") as api:
        response = api.post("voters/", content=iter([b'{"consent": ', b"true}"]))
    assert (response.status_code, response.json()["error"]["code"]) == (411, "length_required")


@pytest.mark.parametrize(
    "parameter", ["charset=hex", "charset=bz2", "charset=idna", "charset*=x''%41", "charset*=utf-8''%00"]
)
def test_a_request_is_utf8_whatever_codec_it_names(site, parameter):
    with site.api("town") as api:
        api.headers["Content-Type"] = f"application/json; {parameter}"
        assert api.post("voters/", content=b'{"consent": true}').status_code == 201
        assert "“é”" in api.get("pair/?question=%C3%A9").json()["error"]["message"]
        assert api.get(f"{site.url}/s/town/?lang=pt").status_code == 200


@pytest.mark.parametrize("path", ["/api/v1/studies/town/predict/", "/console/studies/town/upload/voters/"])
@pytest.mark.parametrize(
    "part",
    [
        "name=a; filename*=x''%41",
        "name=a; filename*=hex''%41",
        "name=a\r\nContent-Transfer-Encoding: base64\r\n\r\n=",
        'name=a; filename=".."',
    ],
)
def test_a_malformed_upload_is_a_bad_request(admin, path, part):
    body = f"--b\r\nContent-Disposition: form-data; {part}\r\n\r\nx\r\n--b--\r\n"
    headers = {"Content-Type": "multipart/form-data; boundary=b", "Accept": "application/json"}
    assert admin.post(path, content=body, headers=headers).status_code == 400
