"""Parts of a job, offered to other workers. It takes back those that nobody starts, and waits for none."""

from django.utils import timezone

from citysafe.models import Job

PART = ".part"  # ends the name of their kinds; the console shows only the whole


def take_if_waiting(part: Job) -> bool:
    """Whether no worker had claimed it. If so, none will."""
    waiting = Job.objects.filter(pk=part.pk, state=Job.State.QUEUED)
    if taken := bool(waiting.update(state=Job.State.DONE, finished_at=timezone.now())):
        part.delete()
    return taken
