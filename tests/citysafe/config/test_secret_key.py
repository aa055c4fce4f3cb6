import secrets
import zipfile

import pytest

from citysafe.config import environment
from citysafe.features.backups.writing import write_backup
from citysafe.runtime import first_start
from models_ml.contract import no_progress
from scoring.base.errors import InputError

WEAK = ["x", "change-me-please", "k" * 50, "password1234" * 5, "django-insecure-" + secrets.token_hex(25)]


@pytest.mark.parametrize("key", WEAK, ids=range(len(WEAK)))
@pytest.mark.parametrize("source", ["variable", "named file", "data folder"])
def test_a_weak_key_is_refused_with_the_way_forward(key, source, tmp_path, monkeypatch):
    file = tmp_path / ("secret-key" if source == "data folder" else "mounted")
    file.write_text(f"{key}\n")
    if source == "variable":
        monkeypatch.setenv("CITYSAFE_SECRET_KEY", key)
    elif source == "named file":
        monkeypatch.setenv("CITYSAFE_SECRET_KEY_FILE", str(file))
    with pytest.raises(InputError, match=r"easy to guess.*serve --new-key.*voters' cookies") as refusal:
        environment.secret_key(tmp_path)
    assert len(key) == 1 or key not in str(refusal.value)


def test_an_emptied_key_file_is_refused(tmp_path):
    (tmp_path / "secret-key").touch()
    with pytest.raises(InputError, match="Delete that file"):
        environment.secret_key(tmp_path)


@pytest.mark.parametrize(
    "key", ["9f86d081884c7d659a2feaa0c55ad015", "plum quay seventh lantern mirror gorse"]
)
def test_a_strong_key_is_taken(key, tmp_path, monkeypatch):
    monkeypatch.setenv("CITYSAFE_SECRET_KEY", key)
    assert environment.secret_key(tmp_path) == key


def test_a_weak_key_or_metrics_token_stops_a_command(new_site):
    for name in ("SECRET_KEY", "METRICS_TOKEN"):
        refusal = new_site(**{name: "x"}).attempt("study", "list")
        assert (refusal.returncode, refusal.stderr.split()[:3]) == (1, ["Error:", f"CITYSAFE_{name}", "is"])


@pytest.mark.django_db(transaction=True)
def test_a_backup_with_a_weak_key_restores_under_a_new_one_and_says_so(study, settings, tmp_path, new_site):
    settings.SECRET_KEY, file, site = "x", tmp_path / "site.zip", new_site()
    first_start.check_shared_key()
    write_backup(file, no_progress)
    assert "voters' cookies" in site.attempt("restore", file).stderr
    site.run("backup", file)  # which refuses a key that is not the database's
    with zipfile.ZipFile(file) as backup:
        assert not environment.is_weak(backup.read("secret-key").decode())
