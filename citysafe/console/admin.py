"""Jobs and the site's bookkeeping tables in Django's admin."""

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest

from citysafe.console.admin_bases import NeverChanged, ReadOnly
from citysafe.models import (
    Allowance,
    Job,
    KeyCheck,
    LastTick,
    Leftover,
    Submission,
    UploadPart,
)
from citysafe.runtime.queue import retry
from scoring.base.errors import InputError
from scoring.base.wording import counted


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


admin.site.register([KeyCheck, LastTick, Leftover, Submission, UploadPart], ReadOnly)
admin.site.register(Allowance, NeverChanged)  # deleting a row resets that rate limit
