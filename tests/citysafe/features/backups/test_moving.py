"""A site with rows in every table goes from SQLite and a folder to PostgreSQL and a bucket, and back."""

import sqlite3
import zipfile
from contextlib import closing

from tests.object_store import Bucket
from tests.stored.filling import IMAGERY_KEY, VOTES
from tests.stored.inside import CONTENTS, FILL, OBSERVE, as_restored, call, differences


def as_stored(site):
    """What Django's reading would hide: how times are spelled, and the last ids given."""
    with closing(sqlite3.connect(site.folder / "data/citysafe.sqlite3")) as database:
        times = database.execute("SELECT finished_at, created_at FROM citysafe_job ORDER BY id").fetchall()
        return times, set(
            database.execute("SELECT * FROM sqlite_sequence WHERE name LIKE 'survey%' OR name LIKE '%run'")
        )


def test_nothing_is_lost_on_the_way_and_the_study_goes_on(object_store, postgres, new_site, tmp_path):
    bucket, there, back = Bucket(object_store), tmp_path / "there.zip", tmp_path / "back.zip"
    first, last = new_site(), new_site()
    middle = new_site(DATABASE_URL=postgres.new_database(), STORAGE_URL=bucket.url)
    held, original = call(first, FILL, CONTENTS)
    assert [table for table, rows in original["rows"].items() if not rows] == [], "add rows in filling.py"

    assert f"studies 1, votes {VOTES + 2}, files {len(original['files'])}." in first.run("backup", there)
    with zipfile.ZipFile(there) as archive:
        assert not any(IMAGERY_KEY.encode() in archive.read(name) for name in archive.namelist())
    middle.run("restore", there)
    assert bucket.names() == sorted(original["files"])
    middle.run("backup", back)
    last.run("restore", back)
    assert call(last, CONTENTS) == [as_restored(original)]
    assert as_stored(last) == as_stored(first)

    contents, seen = call(middle, CONTENTS, OBSERVE, **held)
    assert contents["rows"] == as_restored(original)["rows"]
    assert differences(call(first, OBSERVE, **held)[0], seen) == []
    assert seen["new ids"]["run"] == 3  # the second was deleted
