from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver
from gunicorn.app.base import BaseApplication

from citysafe.site.malformed import Application, always_utf8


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
            "graceful_timeout": 4,  # it also waits this long for idle browsers
            "control_socket_disable": True,
            "loglevel": "error",  # its warnings name the client's IP address
        }
        for name, value in options.items():
            self.cfg.set(name, value)

    def load(self) -> Application:
        application = get_wsgi_application()
        _ = get_resolver().url_patterns  # import the views once, before the workers fork
        return always_utf8(application)
