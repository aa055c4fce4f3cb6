"""The Reports page's address and menu entry."""

from django.urls import path

from citysafe.features.citizen_reports import pages
from citysafe.web.routes import Routes, Section

ROUTES = Routes(
    console=[path("reports/", pages.reports, name="reports")],
    sections=[Section("Reports", "console:reports", "Prepare")],
)
