"""A filter that gives a job's title."""

from django import template

from citysafe.models import Job
from citysafe.runtime.registry import kind_of

register = template.Library()


@register.filter
def job_title(job: Job) -> str:
    return kind_of(job.kind).title
