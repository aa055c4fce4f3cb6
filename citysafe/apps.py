"""The Django app, which connects the signal receivers of the models and the features."""

from django.apps import AppConfig

from citysafe.config.features import modules_called


class CitySafeConfig(AppConfig):
    name = "citysafe"

    def ready(self) -> None:
        from citysafe.models.stored_files import delete_files_with_their_rows  # needs the models loaded

        delete_files_with_their_rows()
        modules_called("signals")
