"""The site's settings, on a data folder of the tests' own."""

import atexit
import os
import shutil
import tempfile

# TEST_DATABASE_URL runs the Django tests on PostgreSQL.
for name in [name for name in os.environ if name.startswith("CITYSAFE_")]:
    del os.environ[name]
os.environ["CITYSAFE_DATA_DIR"] = tempfile.mkdtemp(prefix="citysafe-test-")
os.environ["CITYSAFE_DATABASE_URL"] = os.environ.get("TEST_DATABASE_URL", "")
os.environ["CITYSAFE_BASEMAP_URL"] = "none"
atexit.register(shutil.rmtree, os.environ["CITYSAFE_DATA_DIR"], ignore_errors=True)

from citysafe.settings import *  # noqa: E402, F403
from citysafe.settings import DATA_DIR, DATABASES  # noqa: E402

if "sqlite" in DATABASES["default"]["ENGINE"]:
    DATABASES["default"]["TEST"] = {"NAME": str(DATA_DIR / "test.sqlite3")}  # on disk, as in use
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True  # or each new test client lists every static file
