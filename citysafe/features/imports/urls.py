"""The Import page's address and menu entry."""

from django.urls import path

from citysafe.features.imports import pages
from citysafe.web.routes import Routes, Section

ROUTES = Routes(
    console=[path("import/", pages.imports, name="import")],
    sections=[Section("Import", "console:import", "Prepare", editors_only=True)],
)
