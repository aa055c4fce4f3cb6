"""WebKit and Firefox, as the system packages them. Each gives a `Browser` to open pages and click in them."""

import json
import os
import shutil
import signal
import socket
import subprocess
from contextlib import contextmanager

import httpx

from tests.requirements import require
from tests.servers import is_listening, spare_port, wait_for

ELEMENT = "element-6066-11e4-a52e-4f735466cecf"  # WebDriver's name for an element's id


class Browser:
    """The few WebDriver commands that a test needs. `send` takes one's name in Marionette, and its path."""

    def __init__(self, send):
        self._send = send

    def open(self, url):
        self._send("Navigate", "url", url=url)

    def reload(self):
        self._send("Refresh", "refresh")

    def evaluate(self, expression):
        return self._send("ExecuteScript", "execute/sync", script=f"return {expression}", args=[])

    def wait_until(self, expression):
        wait_for(lambda: self.evaluate(expression), expression, seconds=60)

    def click(self, selector):
        self.wait_until(f"document.querySelector('{selector}:enabled:not([aria-disabled=true])') !== null")
        found = self._send("FindElement", "element", using="css selector", value=selector)[ELEMENT]
        self._send("ElementClick", f"element/{found}/click", id=found)


@contextmanager
def webkit(home):
    require(shutil.which("WebKitWebDriver") and shutil.which("Xvfb"), "webkit2gtk-driver or xvfb is missing")
    port = spare_port()
    with _running(["Xvfb", "-displayfd", "1", "-nolisten", "tcp"], home, stdout=subprocess.PIPE) as screen:
        display = f":{int(screen.stdout.readline())}"
        options = {"DISPLAY": display, "WEBKIT_DISABLE_COMPOSITING_MODE": "1"}
        with (
            _running(["WebKitWebDriver", f"--port={port}"], home, options),
            httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120) as driver,
        ):

            def post(path, body):
                reply = driver.post(path, json=body)
                assert reply.is_success, reply.text
                return reply.json()["value"]

            wait_for(lambda: is_listening(port), "WebKit's driver")
            session = post("/session", {"capabilities": {}})["sessionId"]
            yield Browser(lambda _name, path, **body: post(f"/session/{session}/{path}", body))


@contextmanager
def firefox(home):
    """Driven by its own protocol, Marionette, which needs no driver: each message is `length:JSON`."""
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    require(program, "Firefox is not installed")
    port = spare_port()
    preferences = {"marionette.port": port, "network.dns.disabled": True}  # so that it calls nobody
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in preferences.items())
    (home / "user.js").write_text("".join(lines))
    with _running([program, "--headless", "--marionette", "--no-remote", "--profile", home], home):
        wait_for(lambda: is_listening(port), "Firefox")
        with socket.create_connection(("127.0.0.1", port), 120) as line, line.makefile("rb") as replies:

            def receive():
                length = b"".join(iter(lambda: replies.read(1) or b":", b":"))
                return json.loads(replies.read(int(length)))

            def send(name, _path="", **body):
                message = json.dumps([0, 1, f"WebDriver:{name}", body]).encode()
                line.sendall(b"%d:%b" % (len(message), message))
                _, _, error, result = receive()
                assert error is None, error
                return result.get("value")

            receive()  # its greeting
            send("NewSession")
            yield Browser(send)


@contextmanager
def _running(command, home, variables=None, **options):
    environment = os.environ | {"HOME": str(home)} | (variables or {})
    with subprocess.Popen(command, env=environment, process_group=0, **options) as process:
        try:
            yield process
        finally:
            os.killpg(process.pid, signal.SIGTERM)
