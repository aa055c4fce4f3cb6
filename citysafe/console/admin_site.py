"""Django's admin site, restricted to superusers."""

from typing import Any

from django.contrib.admin import AdminSite
from django.contrib.admin.apps import AdminConfig
from django.http import HttpRequest


class SuperuserAdminSite(AdminSite):
    """Django's admin shows every study, so other staff keep to the console."""

    site_header = site_title = "CitySAFE admin"
    site_url = "/console/"

    def has_permission(self, request: HttpRequest) -> bool:
        return request.user.is_active and getattr(request.user, "is_superuser", False)

    def admin_view(self, view: Any, cacheable: bool = False) -> Any:
        from citysafe.console.submissions import submitted_once  # this module loads before the models

        return super().admin_view(submitted_once(view), cacheable)


class SuperuserAdminConfig(AdminConfig):
    default_site = "citysafe.console.admin_site.SuperuserAdminSite"
