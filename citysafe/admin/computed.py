"""Jobs, their results, and tokens."""

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest

from citysafe.admin.bases import NeverAdded, ReadOnly
from citysafe.jobs.queue import retry
from citysafe.models import Embeddings, Job, KeyCheck, LastTick, Leftover, Model, ScoreRun, Streets, Token
from scoring.errors import InputError


@admin.register(Job)
class JobAdmin(ReadOnly):
    list_display = ["id", "kind", "study", "state", "progress", "attempts", "error", "created_at"]
    list_filter = ["state", "kind", "study"]
    actions = ["retry_failed"]

    @admin.action(description="Retry the selected failed jobs")
    def retry_failed(self, request: HttpRequest, chosen: QuerySet[Job]) -> None:
        for job in chosen:
            try:
                retry(job)
            except InputError as error:
                self.message_user(request, f"{job}: {error}", messages.ERROR)


@admin.register(ScoreRun)
class ScoreRunAdmin(ReadOnly):
    list_display = ["id", "question", "method", "votes", "published", "pinned", "created_at"]
    actions = ["pin", "unpin"]

    @admin.action(description="Pin the selected runs")
    def pin(self, request: HttpRequest, chosen: QuerySet[ScoreRun]) -> None:
        chosen.update(pinned=True)

    @admin.action(description="Unpin the selected runs")
    def unpin(self, request: HttpRequest, chosen: QuerySet[ScoreRun]) -> None:
        chosen.update(pinned=False)


@admin.register(Token)
class TokenAdmin(NeverAdded):
    list_display = ["name", "study", "may_export", "revoked", "created_at"]
    readonly_fields = ["study"]


admin.site.register(
    Model,
    ReadOnly,
    list_display=["version", "question", "votes", "live", "pinned", "created_at"],
)
admin.site.register([Embeddings, Streets, KeyCheck, LastTick, Leftover], ReadOnly)
