import itertools
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.builders import jpeg
from tests.servers import spare_port, wait_for

VOTERS = 2


def keep_voting(site, numbers, acknowledged, done):
    """As new voters all the time, so that a backup of tables at different moments would lack some."""
    while not done.is_set():
        with site.api("town") as api:
            api.post("voters/", json={"consent": True})
            vote = {"token": api.get("pair/").json()["token"], "choice": "left", "response_ms": next(numbers)}
            assert api.post("votes/", json=vote).status_code == 201
            acknowledged.append(vote["response_ms"])


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_a_backup_has_every_vote_that_was_acknowledged_before_it(database, new_site, request, tmp_path):
    address = request.getfixturevalue("postgres").new_database() if database == "postgresql" else ""
    no_workers = f"redis://127.0.0.1:{spare_port()}/0"
    site, copy = new_site(DATABASE_URL=address, BROKER_URL=no_workers, THROTTLE=0), new_site()
    file = tmp_path / "backup.zip"
    (photos := tmp_path / "photos").mkdir()
    for number in range(8):
        (photos / f"{number}.jpg").write_bytes(jpeg(number))
    site.run("study", "create", "town")
    site.run("import", "images", "town", photos)
    site.serve()
    numbers, acknowledged, done = itertools.count(1000), [], threading.Event()
    with ThreadPoolExecutor(VOTERS) as people:
        voting = [people.submit(keep_voting, site, numbers, acknowledged, done) for _ in range(VOTERS)]
        try:
            wait_for(lambda: len(acknowledged) > 10 or voting[0].done(), "votes")
            before = set(acknowledged)
            site.run("backup", file)
        finally:
            done.set()
    for voter in voting:
        voter.result()
    site.stop()

    copy.run("restore", file)
    with closing(sqlite3.connect(copy.folder / "data/citysafe.sqlite3")) as restored:
        kept = [number for (number,) in restored.execute("SELECT response_ms FROM survey_vote")]
        assert restored.execute("PRAGMA foreign_key_check").fetchall() == []
    assert before < set(kept) <= set(acknowledged)
    assert len(kept) == len(set(kept))
