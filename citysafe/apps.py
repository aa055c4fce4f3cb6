"""What an erasure sets off outside `survey`. Imports come late, so that no command waits for them."""

from typing import Any

from django.apps import AppConfig
from django.db import transaction
from django.db.models.signals import post_save


class CitySafeConfig(AppConfig):
    name = "citysafe"

    def ready(self) -> None:
        import citysafe.runtime.repair_jobs  # noqa: F401 (it listens for damaged and missing files)
        from survey.voting.erasure import erasing

        erasing.connect(_erase_mentions)
        post_save.connect(_votes_erased, sender="survey.Erasure")


def _erase_mentions(voter: Any, **_: Any) -> None:
    from citysafe.features.erasure.mentions import erase_mentions

    erase_mentions(voter)


def _votes_erased(**_: Any) -> None:
    """Deletes stored releases and reports now, or a backup made before the next sweep would hold them."""
    from citysafe.features.analysis.jobs import delete_outdated_reports
    from citysafe.features.releases.jobs import delete_old_releases

    for delete in (delete_old_releases, delete_outdated_reports):
        transaction.on_commit(delete, robust=True)
