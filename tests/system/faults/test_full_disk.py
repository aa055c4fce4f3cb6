"""The database and the stored files each on a small disk, mounted where only this site sees it."""

import errno
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.builders import jpeg
from tests.requirements import require
from tests.servers import wait_for
from tests.system.faults.processes import alive, family
from tests.system.faults.town import PlantedJob, Town

MOUNT = "for disk; do mount -t tmpfs -o size=32m none $disk || exit; done; echo mounted; read _"


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    folder = tmp_path_factory.mktemp("full")
    for disk in (disks := [folder / "data", folder / "storage"]):
        disk.mkdir()
    require(shutil.which("unshare") and shutil.which("nsenter"), "unshare and nsenter are not installed")
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", MOUNT, "sh", *disks]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        require(holder.stdout.readline(), "this user may not make a mount namespace")
        launcher = ["nsenter", f"--target={holder.pid}", "--user", "--mount", "--preserve-credentials"]
        with Town(folder, launcher=launcher, STORAGE_URL=disks[1].as_uri()) as town:
            town.disks = Path(f"/proc/{holder.pid}/root{folder}")
            yield town


@contextmanager
def full(town, disk):
    processes, filler = family(town.server.pid), town.disks / disk / "filler"
    assert shutil.disk_usage(filler.parent).total == 32 * 2**20
    with filler.open("wb", buffering=0) as file:

        def fill():
            """Again and again, since the site frees room by itself."""
            try:
                while True:
                    file.write(bytes(2**20))
            except OSError as error:
                return error.errno == errno.ENOSPC

        try:
            assert fill()
            yield fill
        finally:
            filler.unlink()
    assert alive(processes) == sorted(processes)


def test_with_the_storage_full_votes_go_on_and_the_last_scores_serve(town):
    with town.voting(undisturbed=True):
        pass
    with town.voting(undisturbed=True) as crowd:
        with full(town, "storage") as fill:
            failed = wait_for(lambda: fill() and town.rows("Job", state="failed"), "scoring to give up")[0]
            assert (failed["kind"], failed["attempts"]) == ("scores.refresh", 3)
            assert "The disk is full" in town.page(f"jobs/{failed['id']}/").text
            crowd.keeps_voting()
            assert 0 < town.scored_votes() < len(town.acknowledged) + len(crowd.acknowledged)
            upload = town.upload("images", {"file": ("new.jpg", jpeg(99))})
            assert (upload.status_code, "disk is full" in upload.text) == (503, True)
        assert not list((town.disks / "storage").rglob("*.part"))
        town.ask("age_failures")


def test_with_the_database_full_no_vote_is_acknowledged_until_it_can_be_kept(town):
    job = PlantedJob(town, "wait")
    job.started()
    with town.voting() as crowd:
        scored = town.scored_votes()
        with full(town, "data") as fill:
            wait_for(lambda: fill() and crowd.failures.count(503) > 100, "votes to be turned away")
            assert town.scored_votes() >= scored
            assert "database or disk is full" in town.logs()
            job.go.touch()
        assert job.finish() == 1
        town.ask("age_failures")
