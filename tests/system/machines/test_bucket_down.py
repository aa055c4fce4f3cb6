"""A real server whose bucket is misnamed, hangs, or is not there."""

from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.builders import jpeg
from tests.servers import spare_port, wait_for
from tests.system.machines.fleet import paused

PHOTOS = 60


@pytest.mark.parametrize(
    ("name", "secret", "cause"),
    [("mistyped", None, "NoSuchBucket"), (None, "wrong-s3cret", "SignatureDoesNotMatch")],
)
def test_a_wrong_bucket_or_secret_stops_the_start_with_one_line(object_store, new_site, name, secret, cause):
    bucket = object_store.new_bucket()
    site = new_site(STORAGE_URL=bucket.url.replace(bucket.name, name or bucket.name))
    site.environment |= {"AWS_SECRET_ACCESS_KEY": secret} if secret else {}
    refusal = site.attempt("serve", "--port", 0)
    assert refusal.returncode == 1
    assert f"is refused ({cause}). Check CITYSAFE_STORAGE_URL" in refusal.stderr
    assert len(refusal.stderr.splitlines()) == 1
    assert "s3cret" not in refusal.stderr


def vote(api, times):
    pair = api.get("pair/").json()
    for _ in range(times):
        reply = api.post("votes/", json={"token": pair["token"], "choice": "left"})
        assert reply.status_code == 201
        pair = reply.json()["next"]


def test_voting_goes_on_while_the_bucket_hangs_or_is_gone(object_store, new_site):
    bucket = object_store.new_bucket()
    site = new_site(STORAGE_URL=bucket.url, BROKER_URL=f"redis://127.0.0.1:{spare_port()}/0", THROTTLE=0)
    (folder := site.folder / "photos").mkdir()
    for number in range(PHOTOS):
        (folder / f"{number}.jpg").write_bytes(jpeg(number))
    site.run("study", "create", "town")
    site.run("import", "images", "town", folder)  # with a broker, but no worker to help
    assert len(bucket.names()) == PHOTOS
    site.serve()
    seen, *unseen = (f"{site.url}/photos/{name.rpartition('/')[2]}" for name in bucket.names())
    api = site.api("town")
    api.post("voters/", json={"consent": True})
    wait_for(lambda: api.get(seen).status_code == 200, "a photo")

    with paused([object_store.process.pid]), ThreadPoolExecutor(len(unseen)) as crowd:
        replies = crowd.map(api.get, unseen)  # more than the server has threads
        vote(api, 5)
        assert {(reply.status_code, reply.headers["Retry-After"]) for reply in replies} == {(503, "2")}
        assert api.get(seen).status_code == 200
    wait_for(lambda: api.get(unseen[0]).status_code == 200, "the bucket's return")

    site.stop()
    site.environment["CITYSAFE_STORAGE_URL"] = f"s3://citysafe?endpoint_url=http://127.0.0.1:{spare_port()}"
    site.serve()
    later = site.api("town")
    later.cookies = httpx.Cookies(api.cookies)
    vote(later, 5)
    assert "does not answer (EndpointConnectionError). Starting without it." in site.logs()
    assert "Traceback" not in site.logs()
