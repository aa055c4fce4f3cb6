"""Metrics, readiness and logs of a real site, as its processes, its broker and its database fail."""

from contextlib import closing, suppress

import httpx
import psycopg2
import pytest

from tests.builders import jpeg
from tests.citysafe.features.monitoring.scraping import samples
from tests.servers import Postgres, Site, spare_port, wait_for
from tests.system.faults.processes import all_in_role, kill

PANEL_ID, ANSWER, E_MAIL, ADDRESS = "panelist4711", "Unemployed", "someone@example.org", "203.0.113.77"
LINK = {"PROLIFIC_PID": PANEL_ID}


@pytest.fixture(scope="module")
def database():
    server = Postgres()  # of its own, since it is stopped
    yield server
    server.remove()


@pytest.fixture(scope="module")
def site(database, tmp_path_factory):
    site = Site(
        tmp_path_factory.mktemp("site"),
        DATABASE_URL=database.new_database(),
        BROKER_URL=f"redis://127.0.0.1:{spare_port()}/0",  # and none is there, nor any worker
        METRICS_TOKEN="operator-token",
        WEB_PROCESSES=2,
        THROTTLE=0,
    )
    (photos := site.folder / "photos").mkdir()
    for number in range(4):
        (photos / f"{number}.jpg").write_bytes(jpeg(number))
    site.run("study", "create", "town")
    site.run("import", "images", "town", photos)
    site.serve()
    yield site
    site.stop()


def sql(site, statements):
    with closing(psycopg2.connect(site.environment["CITYSAFE_DATABASE_URL"])) as connection, connection:
        cursor = connection.cursor()
        cursor.execute(statements)
        return cursor.fetchall() if cursor.description else None


def scrape(site):
    headers = {"Authorization": "Bearer operator-token"}
    return samples(httpx.get(f"{site.url}/metrics", headers=headers, timeout=120).raise_for_status().text)


def readiness(site):
    return httpx.get(f"{site.url}/readyz", timeout=120).status_code


def vote_as_new_voters(site, count):
    for _ in range(count):
        with site.api("town") as api:
            api.post("voters/", json={"consent": True})
            vote = {"token": api.get("pair/").json()["token"], "choice": "left"}
            assert [api.post("votes/", json=vote).status_code for _ in range(2)] == [201, 200]


def test_counts_add_up_across_web_processes_and_outlive_them(site):
    vote_as_new_voters(site, 6)
    web = all_in_role(site.processes[0], "web")
    assert len(web) == 2
    kill(*web)
    vote_as_new_voters(site, 6)
    for number in range(3):
        httpx.get(f"{site.url}/nowhere/{number}", timeout=120)
    figures, requests = scrape(site), "citysafe_request_duration_seconds"
    assert figures["citysafe_votes_total", "town"] == 12
    assert (
        figures[f"{requests}_count", "api:votes", "200"]
        == figures[f"{requests}_bucket", "+Inf", "api:votes", "201"]
        == 12
    )
    assert figures[f"{requests}_count", "none", "404"] == 3


def test_a_missing_broker_and_clock_show_but_leave_the_server_ready(site):
    figures = scrape(site)
    assert (figures["citysafe_broker_up",], figures["citysafe_clock_age_seconds",]) == (0, float("inf"))
    assert readiness(site) == 200


def test_errors_are_logged_without_whom_they_befell(site, database):
    token = site.run("token", "create", "test", "--study", "town", "--export").strip()
    sql(site, SURVEY)
    api = site.api("town")
    api.headers.update({"X-Forwarded-For": ADDRESS, "Referer": f"{site.url}/s/town/?PROLIFIC_PID={PANEL_ID}"})
    consent = {"consent": True, "panel": LINK, "answers": {"1": ANSWER}}
    for table in ("survey_answer", "survey_recruit"):  # PostgreSQL quotes the whole of a row that it refuses
        sql(site, f"ALTER TABLE {table} ADD CONSTRAINT never CHECK (false)")
        assert api.post("voters/", json=consent).status_code == 500
        sql(site, f"ALTER TABLE {table} DROP CONSTRAINT never")
    assert api.post("voters/", json=consent).status_code == 201
    pair = api.get("pair/").json()["token"]
    private = [PANEL_ID, ANSWER, E_MAIL, ADDRESS, token, pair, "invitation-secret", *api.cookies.values()]
    private += [name for (name,) in sql(site, "SELECT name FROM survey_voter")]

    def ask_everything():
        api.post("votes/", json={"token": pair, "choice": "left"})
        api.get(f"{site.url}/", headers={"Host": ADDRESS})
        for path in ("s/town/", "s/town/my-data/", f"s/{PANEL_ID}/", "console/join/invitation-secret/"):
            api.get(f"{site.url}/{path}", params=LINK | {"email": E_MAIL})
        api.get(f"{site.url}/console/login/")
        account = {"username": E_MAIL, "password": "x", "csrfmiddlewaretoken": api.cookies["citysafe_csrf"]}
        api.post(f"{site.url}/console/login/", data=account)
        with suppress(httpx.HTTPError):  # it may fail after its response has begun
            api.get("export/votes.csv", params=LINK, headers={"Authorization": f"Token {token}"})

    ask_everything()
    sql(site, "ALTER TABLE survey_voter RENAME name TO gone; ALTER TABLE auth_user RENAME username TO gone")
    ask_everything()
    database.stop()
    try:
        ask_everything()
        wait_for(lambda: readiness(site) == 503, "the database to be missed")
        assert scrape(site)["citysafe_ready", "database"] == 0
    finally:
        database.start()
    wait_for(lambda: readiness(site) == 200, "the database to be found again")

    logs = "".join(line for line in site.logs().splitlines(keepends=True) if site.console_link not in line)
    assert [value for value in (*private, "127.0.0.1") if value in logs] == [], logs
    for cause in ("api:voters", "CheckViolation: never", "UndefinedColumn", "consent.py", "cannot be used"):
        assert cause in logs


SURVEY = f"""
    INSERT INTO survey_backgroundquestion (id, study_id, text, options, screening_out)
    VALUES (1, 1, 'Your work?', '["{ANSWER}", "Other"]', '[]');
    INSERT INTO survey_panel (study_id, required, participant_parameter, session_parameter, study_parameter,
        completion_url, completed_code, no_consent_code, screened_out_code, failed_attention_code)
    VALUES (1, false, 'PROLIFIC_PID', '', '', '', 'DONE', '', '', '')
"""
