"""Base classes for admin pages that forbid adding, changing or deleting rows."""

from typing import Any, ClassVar

from django.contrib import admin
from django.http import HttpRequest


class NeverAdded(admin.ModelAdmin):
    show_full_result_count = False
    list_select_related: ClassVar[Any] = True  # most rows are named after their study or question

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False


class NeverDeleted(NeverAdded):
    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class NeverChanged(NeverAdded):
    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class ReadOnly(NeverChanged, NeverDeleted):
    pass
