"""The commands that back up and restore a site."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from citysafe.cli.base import PATH, open_site, progress_bar, tell
from citysafe.cli.output import ask_before_replacing

if TYPE_CHECKING:
    from citysafe.features.backups.archive import Manifest


@click.command()
@click.argument("file", type=PATH)
@click.option("--skip-missing", is_flag=True, help="Go on without files that the storage has lost.")
def backup(file: Path, skip_missing: bool) -> None:
    """Write the whole site to one file, while it runs. The file holds personal data and the secret key."""
    open_site()
    from citysafe.features.backups.archive import is_backup
    from citysafe.features.backups.writing import write_backup

    if file.is_file() and is_backup(file):  # any other file is refused
        ask_before_replacing(file)
    with progress_bar() as progress:
        manifest, lost = write_backup(file, progress, skip_missing=skip_missing)
    for name in sorted(lost):
        tell(f"Missing: {name}")
    click.echo(f"Wrote {file}: {_contents(manifest)}.")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--new-key",
    is_flag=True,
    help="Accept a CITYSAFE_SECRET_KEY that is not the backup's. It signs out voters.",
)
def restore(file: Path, new_key: bool) -> None:
    """Restore a backup into an empty site, on any database and storage."""
    import django

    django.setup()  # without migrating: the tables are first made as the backup had them
    from citysafe.features.backups.restoring import restore_backup

    with progress_bar() as progress:
        manifest = restore_backup(file, progress, new_key=new_key)
    click.echo(f"Restored the backup of {manifest.made_at}: {_contents(manifest)}.")
    tell("Next: citysafe serve")


def _contents(manifest: "Manifest") -> str:
    counts = {
        "studies": manifest.rows_of("survey_study"),
        "votes": manifest.rows_of("survey_vote"),
        "files": len(manifest.files),
    }
    return ", ".join(f"{name} {count:,}" for name, count in counts.items())


COMMANDS = [backup, restore]
