"""Studies and their tokens."""

import click

from citysafe.cli.running import open_site, open_study, tell
from scoring.errors import InputError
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
    from citysafe.studies import save_settings
    from survey.models.studies import GRACE_NOTICE

    for name, value in fields.items():
        if value is not None:
            setattr(changed, name, value)
    save_settings(changed)
    if fields["state"] and changed.takes_late_votes:
        tell(f"{GRACE_NOTICE} Results can change until {changed.late_votes_until:%Y-%m-%d %H:%M} UTC.")


@click.group()
def token() -> None:
    """Create, list and revoke tokens for the REST API."""


@token.command("create")
@click.argument("name")
@click.option("--study", "slug", required=True, metavar="SLUG")
@click.option("--export", is_flag=True, help="Also allow it to export votes.")
def create_token(name: str, slug: str, export: bool) -> None:
    """Print a new token for scores and predictions. It cannot be shown again."""
    owner = open_study(slug)
    from citysafe.models import Token

    click.echo(Token.issue(owner, name, may_export=export))


@token.command("list")
@click.option("--study", "slug", required=True, metavar="SLUG")
def list_tokens(slug: str) -> None:
    """List the tokens that are not revoked, with who made each."""
    for row in open_study(slug).tokens.filter(revoked=False).select_related("maker").order_by("pk"):
        rights = "export" if row.may_export else "read"
        click.echo(f"{row.name}\t{rights}\t{row.created_at:%Y-%m-%d}\t{row.provenance}")


@token.command("revoke")
@click.argument("name")
@click.option("--study", "slug", required=True, metavar="SLUG")
def revoke_token(name: str, slug: str) -> None:
    """Stop the tokens of that name from working."""
    if not open_study(slug).tokens.filter(name=name).update(revoked=True):
        raise InputError(f"The study {slug} has no token called “{name}”.")


COMMANDS = [study, token]
