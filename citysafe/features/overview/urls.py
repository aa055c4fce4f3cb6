from django.urls import path

from citysafe.features.overview import pages
from citysafe.web.routes import Routes, Section

ROUTES = Routes(
    console=[path("", pages.overview, name="overview")],
    sections=[Section("Overview", "console:overview", "")],
)
