"""The Imagery section's addresses and menu entry."""

from django.urls import path

from citysafe.features.imagery import pages
from citysafe.web.routes import Routes, Section

ROUTES = Routes(
    console=[
        path("imagery/", pages.section, name="imagery"),
        path("imagery/stop/", pages.stop, name="stop-sampling"),
        path("imagery/screen/", pages.screen, name="screen-photos"),
    ],
    sections=[Section("Imagery", "console:imagery", "Prepare")],
)
