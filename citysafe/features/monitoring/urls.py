from django.urls import path

from citysafe.features.monitoring import pages
from citysafe.web.routes import Routes

ROUTES = Routes(
    root=[
        path("healthz", pages.health, name="health"),
        path("readyz", pages.ready, name="ready"),
        path("metrics", pages.metrics, name="metrics"),
    ],
)
