from django.urls import path

from citysafe.features.recruitment import pages
from citysafe.web.routes import Routes, Section

ROUTES = Routes(
    console=[
        path("recruitment/", pages.recruitment, name="recruitment"),
        path("recruitment/approvals.csv", pages.approval_list, name="approval-list"),
    ],
    sections=[Section("Recruitment", "console:recruitment", "Prepare", editors_only=True)],
)
