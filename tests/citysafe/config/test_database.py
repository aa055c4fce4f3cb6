"""Migrations."""

import pytest
from django.core.management import call_command
from django.db.migrations.recorder import MigrationRecorder

from citysafe.config import database
from scoring.base.errors import InputError


def test_migrations_match_the_models(db):
    call_command("makemigrations", check=True, dry_run=True)


def test_a_database_from_a_newer_version_is_left_alone(db):
    MigrationRecorder.Migration.objects.create(app="survey", name="9999_future")
    with pytest.raises(InputError, match="newer version"):
        database.migrate()
