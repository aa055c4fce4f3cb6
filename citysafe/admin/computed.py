"""Jobs and their results."""

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest

from citysafe.admin.bases import ReadOnly
from citysafe.jobs.queue import retry
from citysafe.models import Embeddings, Job, KeyCheck, LastTick, Leftover, Model, ScoreRun, Streets
from scoring.errors import InputError
from survey.importing.summary import counted


@admin.register(Job)
class JobAdmin(ReadOnly):
    list_display = ["id", "kind", "study", "state", "progress", "attempts", "error", "created_at"]
    list_filter = ["state", "kind", "study"]
    actions = ["retry_failed"]

    @admin.action(description="Retry the selected failed jobs")
    def retry_failed(self, request: HttpRequest, chosen: QuerySet[Job]) -> None:
        queued = 0
        for job in chosen.filter(state=Job.State.FAILED):
            try:
                retry(job)
                queued += 1
            except InputError as error:
                self.message_user(request, f"{job}: {error}", messages.WARNING)
        self.message_user(request, f"Queued {counted(queued, 'failed job')} again.")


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


admin.site.register(
    Model,
    ReadOnly,
    list_display=["version", "question", "votes", "live", "pinned", "created_at"],
)
admin.site.register([Embeddings, Streets, KeyCheck, LastTick, Leftover], ReadOnly)
