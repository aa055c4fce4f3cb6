from typing import Any

from django.apps import AppConfig


class CitySafeConfig(AppConfig):
    name = "citysafe"

    def ready(self) -> None:
        from survey.voting.erasure import erasing

        erasing.connect(_erase_mentions)


def _erase_mentions(voter: Any, **_: Any) -> None:
    from citysafe.participants.mentions import erase_mentions  # here, so that no command waits for it

    erase_mentions(voter)
