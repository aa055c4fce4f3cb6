"""One scenario, through the local worker on SQLite, and through the commands in the Compose file."""

import csv
import io
import json
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import yaml

from tests.builders import jpeg
from tests.requirements import require
from tests.servers import wait_for

ROOT = Path(__file__).resolve().parents[3]
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
PHOTOS, VOTERS, VOTES_EACH = 50, 4, 60


def command_of(service):
    program, *arguments = SERVICES[service]["command"]
    assert program == "citysafe"
    return [{"0.0.0.0": "127.0.0.1", "8000": "0"}.get(word, word) for word in arguments]


@pytest.fixture(params=["local", "celery"])
def site(request, new_site):
    if request.param == "local":
        site = new_site()
    else:
        postgres, redis = request.getfixturevalue("postgres"), request.getfixturevalue("redis")
        # Over the socket, as Compose connects.
        database = postgres.new_database().rpartition("/")[2]
        address = f"postgresql://citysafe@/{database}?host={postgres.folder}&port={postgres.port}"
        site = new_site(DATABASE_URL=address, BROKER_URL=redis.url)
        for service in ("worker", "gpu-worker", "beat"):
            site.start(*command_of(service))  # all at once, on an empty database
    site.serve(*command_of("web"))
    return site


def vote_for_the_brighter(site, brightness):
    with site.api("town") as api:
        api.post("voters/", json={"consent": True})
        pair = api.get("pair/").json()
        for _ in range(VOTES_EACH):
            left, right = (brightness[pair[side]["url"][-36:]] for side in ("left", "right"))
            reply = api.post(
                "votes/", json={"token": pair["token"], "choice": "left" if left > right else "right"}
            )
            assert reply.status_code == 201
            pair = reply.json()["next"]


def test_votes_become_scores_and_a_model_with_nobody_starting_a_job(site):
    (photos := site.folder / "photos").mkdir()
    for number in range(PHOTOS):
        (photos / f"{number}.jpg").write_bytes(jpeg(number, brightness=50 + 3 * number))
    site.run("study", "create", "town")
    site.run("study", "set", "town", "--model", "rcnn-tiny")
    site.run("import", "images", "town", photos)
    api = site.api("town", site.run("token", "create", "test", "--study", "town", "--export"))
    brightness = {
        row["file"][-36:]: int(row["id"])
        for row in csv.DictReader(io.StringIO(api.get("export/images.csv").text))
    }

    for _ in range(10):  # a refusal reaches a client that is still uploading, and keeps its connection
        assert api.post("predict/", files={"image": bytes(8 * 2**20)}).status_code == 409

    with ThreadPoolExecutor(VOTERS) as people:
        list(people.map(lambda _: vote_for_the_brighter(site, brightness), range(VOTERS)))

    def complete_scores():
        rows = {f["properties"]["id"]: f["properties"] for f in api.get("scores/").json()["features"]}
        has_all = sum(row["votes"] for row in rows.values()) == 2 * VOTERS * VOTES_EACH
        return rows if has_all and rows["0"]["predicted"] is not None else None

    scores = wait_for(complete_scores, "scores and predictions", seconds=300)
    assert scores["0"]["score"] < 3 < 7 < scores[str(PHOTOS - 1)]["score"]
    new = [("image", (f"{level}.jpg", jpeg(level + 100, brightness=level))) for level in (55, 195)]
    dark, bright = api.post("predict/", files=new).json()["predictions"]
    assert dark["score"] < 5 < bright["score"]
    assert api.get("export/votes.csv").text.count(",counted,") == VOTERS * VOTES_EACH
    assert site.run(*SERVICES["beat"]["healthcheck"]["test"][2:]) == ""
    assert "Traceback" not in site.logs()


def test_compose_files_are_valid_and_only_the_override_needs_a_gpu():
    compose = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    works = (
        shutil.which(compose[0])
        and subprocess.run([*compose, "version"], capture_output=True).returncode == 0
    )
    require(works, "Docker Compose is not installed")

    def services(*files):
        command = [*compose, *(f"--file={file}" for file in files), "config", "--format=json"]
        return json.loads(subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout)[
            "services"
        ]

    plain, with_gpu = services("docker-compose.yml"), services("docker-compose.yml", "docker-compose.gpu.yml")
    assert set(plain) == {"web", "worker", "gpu-worker", "beat", "postgres", "redis"}
    assert all(service["healthcheck"]["test"] and "deploy" not in service for service in plain.values())
    assert with_gpu["gpu-worker"]["deploy"]["resources"]["reservations"]["devices"][0]["capabilities"] == [
        "gpu"
    ]
