"""Machines that share a database, a broker, a bucket and the secret key, and nothing on disk."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import httpx

PASSWORD = "a long walk home at night"
SECRET_KEY = "the one key that all these machines share"


def new_machines(new_site, **shared):
    def make():
        site = new_site(SECRET_KEY=SECRET_KEY, ADMIN_PASSWORD=PASSWORD, THROTTLE=0, **shared)
        (site.folder / "tmp").mkdir()
        site.environment["TMPDIR"] = str(site.folder / "tmp")
        return site

    return make


def signed_in(site):
    """Cookies ignore the port, so this browser is signed in on every web server."""
    browser = httpx.Client(timeout=120)
    browser.get(f"{site.url}/console/login/")
    assert post(browser, f"{site.url}/console/login/", username="admin", password=PASSWORD).is_redirect
    return browser


def post(browser, address, files=None, **fields):
    headers = {"X-CSRFToken": browser.cookies["citysafe_csrf"], "Accept": "application/json"}
    return browser.post(address, data=fields, files=files, headers=headers)


def first_to_log(machines, words, seconds=240):
    deadline = time.monotonic() + seconds
    while not (found := [machine for machine in machines if words in machine.logs()]):
        assert time.monotonic() < deadline, f"no machine logged “{words}”"
        time.sleep(0.03)
    return found[0]


def children_of(machine):
    pid = machine.processes[0].pid
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


@contextmanager
def paused(pids):
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        for pid in pids:
            os.kill(pid, signal.SIGCONT)


def sweep_now(machine):
    """What each worker does once a minute."""
    code = "import django; django.setup(); from citysafe.runtime.scheduler import sweep; sweep()"
    environment = machine.environment | {"DJANGO_SETTINGS_MODULE": "citysafe.settings"}
    subprocess.run([sys.executable, "-c", code], env=environment, cwd=machine.folder, check=True)
