"""On the path of every process that these tests start: once Django is up, it adds `planted_jobs`."""

import django

_setup = django.setup


def setup(**options):
    _setup(**options)
    import planted_jobs  # noqa: F401


django.setup = setup
