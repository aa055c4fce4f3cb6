import pytest
from click.testing import CliRunner
from django.conf import settings

from citysafe.cli import output
from citysafe.main import main


@pytest.fixture
def old(tmp_path):
    (tmp_path / "votes.csv").write_text("typed by hand")
    return tmp_path / "votes.csv"


def test_a_script_replaces_a_file_and_says_so(study, cli, old):
    assert cli("export", "town", "votes", "-o", old).stderr == f"Replacing {old}.\n"
    assert old.read_text() != "typed by hand"


@pytest.mark.parametrize(("answer", "is_kept"), [("\n", True), ("y\n", False)])
def test_a_person_is_asked_before_a_file_is_replaced(study, old, monkeypatch, answer, is_kept):
    monkeypatch.setattr(output, "_is_interactive", lambda: True)
    result = CliRunner().invoke(main, ["export", "town", "votes", "-o", str(old)], input=answer)
    assert (old.read_text() == "typed by hand", bool(result.exit_code)) == (is_kept, is_kept)


def test_no_export_replaces_the_sites_own_files(study, cli):
    key, stored = settings.DATA_DIR / "secret-key", settings.DATA_DIR / "files" / "kept.csv"
    stored.parent.mkdir(exist_ok=True)
    stored.write_text("stored")
    for path in (key, stored):
        before = path.read_bytes()
        assert "site's own data" in cli("export", "town", "votes", "-o", path).stderr
        assert path.read_bytes() == before
    stored.unlink()
