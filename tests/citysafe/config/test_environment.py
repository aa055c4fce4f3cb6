"""Settings from the environment."""

import pytest

from citysafe.config import environment
from scoring.base.errors import InputError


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
