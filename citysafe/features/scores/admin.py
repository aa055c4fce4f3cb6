"""Score runs in Django's admin."""

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from citysafe.console.admin_bases import ReadOnly
from citysafe.models import ScoreRun
from scoring.base.wording import counted


@admin.register(ScoreRun)
class ScoreRunAdmin(ReadOnly):
    list_display = ["id", "question", "method", "votes", "published", "pinned", "created_at"]
    actions = ["pin", "unpin"]

    @admin.action(description="Pin the selected runs")
    def pin(self, request: HttpRequest, chosen: QuerySet[ScoreRun]) -> None:
        self.message_user(request, f"Pinned {counted(chosen.update(pinned=True), 'run')}.")

    @admin.action(description="Unpin the selected runs")
    def unpin(self, request: HttpRequest, chosen: QuerySet[ScoreRun]) -> None:
        self.message_user(request, f"Unpinned {counted(chosen.update(pinned=False), 'run')}.")
