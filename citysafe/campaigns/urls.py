from django.urls import path

from citysafe.campaigns import pages
from citysafe.site.routes import Routes, Section

ROUTES = Routes(
    console=[path("campaigns/", pages.campaigns, name="campaigns")],
    sections=[Section("Campaigns", "console:campaigns", editors_only=True)],
)
