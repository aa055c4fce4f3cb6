"""`citysafe study`: create, list and change studies."""

import click

from citysafe.cli.base import open_site, open_study, tell
from scoring.methods import METHODS


@click.group()
def study() -> None:
    """Create, list and change studies."""


@study.command("create")
@click.argument("slug")
@click.option("--title", default="", help="What participants see. Default: from the slug.")
def create_study(slug: str, title: str) -> None:
    """Create a study. It is open for voting as soon as it has two photos."""
    open_site()
    from survey import studies

    created = studies.create_study(slug, title)
    click.echo(f"Created {created.slug}.")
    tell(f"Next: citysafe import images {created.slug} FOLDER")


@study.command("list")
def list_studies() -> None:
    """List the studies."""
    open_site()
    from survey.models import Study, Vote

    for row in Study.objects.all():
        images, votes = (
            row.images.active().count(),
            Vote.objects.filter(question__study=row).counted().count(),
        )
        click.echo(f"{row.slug}\t{row.state}\t{images} images\t{votes} votes")


@study.command("set")
@click.argument("slug")
@click.option("--title")
@click.option("--state", type=click.Choice(["draft", "open", "paused", "closed"]))
@click.option("--public/--private", "results_public", default=None, help="Who sees the map and the scores.")
@click.option("--method", type=click.Choice(list(METHODS)), help="The method behind the map.")
@click.option("--model", "model_name", metavar="NAME", help="The model that retrains by itself.")
def set_study(slug: str, **fields: object) -> None:
    """Change a study's settings."""
    changed = open_study(slug)
    from citysafe.features.studies.updating import save_settings
    from survey.models.studies import GRACE_NOTICE

    for name, value in fields.items():
        if value is not None:
            setattr(changed, name, value)
    save_settings(changed)
    if fields["state"] and changed.takes_late_votes:
        tell(f"{GRACE_NOTICE} Results can change until {changed.late_votes_until:%Y-%m-%d %H:%M} UTC.")


COMMANDS = [study]
