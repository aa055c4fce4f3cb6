"""What a job is called on a page."""

from django import template

from citysafe.models import Job
from citysafe.runtime.registry import kind_of

register = template.Library()


@register.filter
def job_title(job: Job) -> str:
    return kind_of(job.kind).title
