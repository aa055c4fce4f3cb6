"""Calls functions in a process that has a site's own settings, database and storage."""

import json
import subprocess
import sys
from pathlib import Path
from pkgutil import resolve_name

ROOT = Path(__file__).resolve().parents[2]
FILL, CONTENTS, OBSERVE = (
    f"tests.stored.{name}" for name in ("filling:fill", "observing:contents", "observing:observe")
)


def call(site, *functions, **arguments):
    """The result of each. The arguments go to the last."""
    environment = site.environment | {"DJANGO_SETTINGS_MODULE": "citysafe.settings", "PYTHONPATH": str(ROOT)}
    command = [sys.executable, "-m", "tests.stored.inside", json.dumps(arguments), *functions]
    done = subprocess.run(command, env=environment, cwd=site.folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


def as_restored(contents):
    """All that a backup and a restore may change."""
    rows = contents["rows"] | {"django_session": [], "citysafe_allowance": [], "citysafe_lasttick": []}
    rows["citysafe_submission"] = []
    rows["survey_sampling"] = [row | {"key": ""} for row in rows["survey_sampling"]]
    resumed = {"state": "queued", "attempts": 0}
    rows["citysafe_job"] = [
        row | resumed if row["state"] == "running" else row for row in rows["citysafe_job"]
    ]
    return contents | {"rows": rows}


def differences(expected, found, path="site"):
    """What is missing from `found`, or has changed. It may hold more, and numbers may differ by rounding."""
    if isinstance(expected, dict) and isinstance(found, dict):
        parts = [(value, found.get(key, "<missing>"), f"{path}.{key}") for key, value in expected.items()]
    elif isinstance(expected, list) and isinstance(found, list) and len(expected) == len(found):
        parts = [(*pair, f"{path}[{at}]") for at, pair in enumerate(zip(expected, found, strict=True))]
    else:
        is_close = isinstance(expected, float) and isinstance(found, float) and abs(expected - found) < 2e-3
        return [] if expected == found or is_close else [f"{path}: {expected!r:.200} is now {found!r:.200}"]
    return [line for part in parts for line in differences(*part)]


if __name__ == "__main__":
    from django.conf import settings

    from citysafe.cli.base import open_site

    open_site()
    settings.ALLOWED_HOSTS.append("testserver")
    *first, last = map(resolve_name, sys.argv[2:])
    print(json.dumps([*(function() for function in first), last(**json.loads(sys.argv[1]))]))
