"""The Estimator page's address and menu entry."""

from django.urls import path

from citysafe.features.estimator import pages
from citysafe.web.routes import Routes, Section

ROUTES = Routes(
    console=[path("estimator/", pages.estimator, name="estimator")],
    sections=[Section("Estimator", "console:estimator", "Results")],
)
