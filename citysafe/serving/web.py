import gc
import socket
import struct
import sys

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver
from gunicorn.app.base import BaseApplication
from gunicorn.workers.base import Worker

from citysafe.site.malformed import Application, always_utf8

SWITCH_SECONDS = 0.0005  # a vote gives way several times, and each time waits this long for a busy thread
SILENCE_SECONDS = 60


class WebServer(BaseApplication):
    def __init__(self, address: str) -> None:
        self._address = address
        super().__init__()

    def load_config(self) -> None:
        options = {
            "bind": self._address,
            "workers": settings.WEB_PROCESSES,
            "worker_class": "gthread",
            "threads": settings.WEB_THREADS,
            "preload_app": True,
            "keepalive": 30,
            "graceful_timeout": 7,  # within the supervisor's own patience
            "post_worker_init": _hang_up_on_silence,
            "control_socket_disable": True,
            "loglevel": "error",  # its warnings name the client's IP address
        }
        for name, value in options.items():
            self.cfg.set(name, value)

    def load(self) -> Application:
        application = get_wsgi_application()
        _ = get_resolver().url_patterns  # import the views once, before the workers fork
        gc.freeze()  # or each full collection walks through all of Django, while voters wait
        sys.setswitchinterval(SWITCH_SECONDS)
        return always_utf8(application)


def _hang_up_on_silence(worker: Worker) -> None:
    """A phone that loses its signal in mid-request would hold a thread for good. Connections inherit this."""
    for listener in worker.sockets:
        for direction in (socket.SO_RCVTIMEO, socket.SO_SNDTIMEO):
            listener.setsockopt(socket.SOL_SOCKET, direction, struct.pack("ll", SILENCE_SECONDS, 0))
