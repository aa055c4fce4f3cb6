"""Every writer of files, watched at the system calls that decide what a power cut leaves."""

import errno
import fcntl
import io
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from citysafe.cli.output import write_whole
from citysafe.config import environment
from models_ml.base.cache import FeatureCache
from models_ml.base.tensor_files import write_tensors
from models_ml.contract import Photo, Workspace
from scoring.distances.cache import DiskCache
from survey.importing.images import add_images
from survey.importing.records import ImageRecord
from survey.storage import files
from tests.builders import jpeg

F_FULLFSYNC = 51


def listed(descriptor):
    with os.scandir(descriptor) as entries:
        return [entry.name for entry in entries]


class Disk:
    """Records syncs by inode, with what a folder listed at the time. It answers F_FULLFSYNC as macOS does."""

    def __init__(self, monkeypatch):
        self.calls, self.in_drive_cache, self.flushed = [], [], []
        real_fcntl = fcntl.fcntl

        def fsync(descriptor):
            status = os.fstat(descriptor)
            is_folder = os.path.isdir(descriptor)  # noqa: PTH112
            self.calls.append("folder" if is_folder else "file")
            self.in_drive_cache.append((status.st_ino, listed(descriptor) if is_folder else status.st_size))

        def control(descriptor, command, *rest):
            if command != F_FULLFSYNC:
                return real_fcntl(descriptor, command, *rest)
            self.calls.append("drive")
            self.flushed = list(self.in_drive_cache)

        monkeypatch.setattr(os, "fsync", fsync)
        monkeypatch.setattr(fcntl, "F_FULLFSYNC", F_FULLFSYNC, raising=False)
        monkeypatch.setattr(fcntl, "fcntl", control)

    def listing(self, folder):
        return dict(self.flushed).get(folder.stat().st_ino)

    def keeps(self, path, root):
        """Whether the content, and each name on the way from `root`, has reached the drive."""
        steps = [each for each in (path, *path.parents) if root in each.parents]
        is_named = all(step.name in (self.listing(step.parent) or ()) for step in steps)
        return is_named and (path.stat().st_ino, path.stat().st_size) in self.flushed


@pytest.fixture
def disk(monkeypatch):
    return Disk(monkeypatch)


@pytest.fixture
def storage(settings, tmp_path):
    folder = {"BACKEND": "survey.storage.files.DurableFolder", "OPTIONS": {"location": tmp_path / "files"}}
    settings.STORAGES = settings.STORAGES | {"default": folder}


def test_a_stored_file_outlasts_a_power_cut_with_the_folders_made_for_it(disk, storage, tmp_path):
    files.save("runs/new/a.npz", io.BytesIO(b"scores"))
    assert disk.keeps(tmp_path / "files/runs/new/a.npz", tmp_path)


def test_a_deleted_file_stays_deleted(disk, storage, tmp_path):
    files.delete(files.save("runs/a.npz", io.BytesIO(b"erased votes")))
    assert disk.listing(tmp_path / "files/runs") == []


def test_an_export_outlasts_a_power_cut(disk, tmp_path):
    write_whole(tmp_path / "votes.csv", [b"id\n"])
    assert disk.keeps(tmp_path / "votes.csv", tmp_path)


def test_a_model_file_outlasts_a_power_cut(disk, tmp_path):
    assert disk.keeps(write_tensors(tmp_path / "model/head.safetensors", {"w": np.ones(3)}, {}), tmp_path)


def test_a_backup_outlasts_a_power_cut(disk, cli, transactional_db, tmp_path):
    assert cli("backup", tmp_path / "backup.zip").exit_code == 0
    assert disk.keeps(tmp_path / "backup.zip", tmp_path)


def test_the_secret_key_outlasts_a_power_cut_with_a_new_data_folder(disk, tmp_path, monkeypatch):
    monkeypatch.setenv("CITYSAFE_DATA_DIR", str(tmp_path / "new/data"))
    environment.secret_key(environment.data_dir())
    key = tmp_path / "new/data/secret-key"
    assert disk.keeps(key, tmp_path)
    assert key.stat().st_mode & 0o777 == 0o600


def test_imported_photos_outlast_a_power_cut_at_one_flush_of_the_drive(disk, storage, study, tmp_path):
    for prefix in range(256):
        (tmp_path / f"files/photos/{prefix:02x}").mkdir(parents=True)
    add_images(study, [ImageRecord(f"i{number}", jpeg(number)) for number in range(12)], source="test")
    photos = list((tmp_path / "files/photos").glob("*/*.jpg"))
    assert len(photos) == 12
    assert all(disk.keeps(photo, photo.parent) for photo in photos)
    assert disk.calls.count("drive") == 1


def test_caches_that_notice_damage_do_not_wait_for_the_disk(disk, tmp_path):
    DiskCache(tmp_path / "distances").save("key", {"metres": np.ones(3)})
    FeatureCache(Workspace(tmp_path), "recipe").stack([Photo("key", bytes)], lambda _: [np.ones(3)])
    assert len([path for path in tmp_path.rglob("*") if path.is_file()]) == 2
    assert disk.calls == []


@pytest.mark.parametrize(("code", "is_saved"), [(errno.EINVAL, True), (errno.EIO, False)])
def test_a_folder_that_offers_no_sync_is_used_but_a_failing_disk_is_reported(
    code, is_saved, tmp_path, monkeypatch
):
    def fsync(descriptor):
        if os.path.isdir(descriptor):  # noqa: PTH112
            raise OSError(code, os.strerror(code))

    monkeypatch.setattr(os, "fsync", fsync)
    if is_saved:
        write_whole(tmp_path / "a.csv", [b"id\n"])
        assert (tmp_path / "a.csv").read_bytes() == b"id\n"
    else:
        with pytest.raises(OSError, match="Input/output error"):
            write_whole(tmp_path / "a.csv", [b"id\n"])


def test_sqlite_flushes_the_drive_at_each_commit(tmp_path, monkeypatch):
    monkeypatch.setenv("CITYSAFE_DATABASE_URL", "")
    config = environment.database(tmp_path)
    with closing(sqlite3.connect(Path(config["NAME"]))) as database:
        database.executescript(config["OPTIONS"]["init_command"])
        values = [database.execute(f"PRAGMA {name}").fetchone()[0] for name in ("synchronous", "fullfsync")]
    assert values == [2, 1]
