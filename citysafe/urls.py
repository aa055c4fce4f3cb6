"""The site's addresses, gathered from the features."""

from django.contrib import admin
from django.urls import URLPattern, URLResolver, include, path

from citysafe.api import schema
from citysafe.config.features import modules_called
from citysafe.web import errors
from citysafe.web.home import home
from citysafe.web.routes import all_routes


def _declared(place: str) -> list[URLPattern]:
    return [route for routes in all_routes() for route in getattr(routes, place)]


modules_called("admin")  # registers the models, before the admin's addresses are listed
api: list[URLPattern | URLResolver] = [
    path("v1/studies/<slug:slug>/", include(_declared("api"))),
    path("schema/", schema.Schema.as_view(), name="schema"),
    path("docs/", schema.Browser.as_view(url_name="api:schema"), name="docs"),
]
console: list[URLPattern | URLResolver] = [
    *_declared("staff"),
    path("studies/<slug:slug>/", include(_declared("console"))),
]
urlpatterns = [
    path("api/", include((api, "api"))),
    *_declared("root"),
    path("", home, name="home"),
    path("s/<slug:slug>/", include(_declared("pages"))),
    path("console/", include((console, "console"))),
    path("admin/", admin.site.urls),
]

handler400 = errors.bad_request
handler403 = errors.forbidden
handler404 = errors.not_found
handler500 = errors.server_error
