from django.contrib import admin
from django.urls import URLPattern, URLResolver, include, path, re_path

from citysafe.monitoring import views as monitoring
from citysafe.site import renditions, views
from citysafe.site.routes import all_routes

console: list[URLPattern | URLResolver] = [
    *(route for routes in all_routes() for route in routes.staff),
    path("studies/<slug:slug>/", include([route for routes in all_routes() for route in routes.console])),
]
urlpatterns = [
    path("api/", include("citysafe.api.urls")),
    re_path(r"^photos/(?P<key>[0-9a-f]{32})\.jpg\Z", views.photo, name="photo"),
    re_path(renditions.PATH, renditions.serve, name="rendition"),
    path("", views.home, name="home"),
    path("healthz", monitoring.health, name="health"),
    path("readyz", monitoring.ready, name="ready"),
    path("metrics", monitoring.metrics, name="metrics"),
    path("s/<slug:slug>/", include([route for routes in all_routes() for route in routes.pages])),
    path("console/", include((console, "console"))),
    path("admin/", admin.site.urls),
]

handler400, handler403, handler404, handler500 = (
    views.bad_request,
    views.forbidden,
    views.not_found,
    views.server_error,
)
