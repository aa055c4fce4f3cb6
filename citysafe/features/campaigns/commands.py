"""Listing campaigns, and excluding them or any period."""

import json

import click

from citysafe.cli.base import open_study, progress_bar

NUMBER = click.IntRange(1, 2**62)


@click.group()
def campaigns() -> None:
    """See attempts to move an area's score, and exclude them or count them again."""


@campaigns.command("list")
@click.argument("slug")
@click.option("--json", "as_json", is_flag=True, help="Print them as JSON.")
def list_campaigns(slug: str, as_json: bool) -> None:
    """Look for campaigns now, and list them, the latest first."""
    study = open_study(slug)
    from citysafe.features.campaigns.events import events_of
    from citysafe.features.campaigns.jobs import review

    with progress_bar() as progress:
        for question in study.questions.all():
            review(question_id=question.pk, progress=progress)
    events = events_of(study)
    if as_json:
        click.echo(json.dumps([event.as_json() for event in events]))
        return
    for event in events:
        number, step = event.campaign.pk, "restore" if event.campaign.excluded else "exclude"
        click.echo(
            f"Campaign {number}: {event.title} ({event.state}; question {event.campaign.question.key})"
        )
        lines = (event.when, event.how_many, event.where, event.change, event.cause)
        for line in filter(None, (*lines, f"To {step} it: citysafe campaigns {step} {slug} {number}")):
            click.echo(f"  {line}")
        if not (event.campaign.excluded or event.campaign.kept):
            click.echo(f"  To keep it: citysafe campaigns keep {slug} {number}")
    if not events:
        click.echo("No campaign was found.")


@campaigns.command("exclude")
@click.argument("slug")
@click.argument("number", type=NUMBER)
def exclude_campaign(slug: str, number: int) -> None:
    """Leave a campaign's votes out. They are kept."""
    _set_campaign(slug, number, excluded=True)


@campaigns.command("restore")
@click.argument("slug")
@click.argument("number", type=NUMBER)
def restore_campaign(slug: str, number: int) -> None:
    """Count a campaign's votes again."""
    _set_campaign(slug, number, excluded=False)


@campaigns.command("keep")
@click.argument("slug")
@click.argument("number", type=NUMBER)
def keep_campaign(slug: str, number: int) -> None:
    """Let a campaign's votes count, and end its notice."""
    _set_campaign(slug, number, excluded=False)


def _set_campaign(slug: str, number: int, *, excluded: bool) -> None:
    study = open_study(slug)
    from citysafe.features.campaigns.excluding import set_campaign

    click.echo(set_campaign(study, number, excluded=excluded))


@click.group()
def periods() -> None:
    """Exclude all the votes of a time window, or count them again."""


@periods.command("list")
@click.argument("slug")
def list_periods(slug: str) -> None:
    """List the periods that are, or once were, excluded."""
    study = open_study(slug)
    from citysafe.features.campaigns.events import span_in_words

    for each in study.excluded_periods.all():
        state = "excluded" if each.excluded else "counted"
        click.echo(f"{each.pk}\t{span_in_words(each.start, each.end)}\t{state}\t{each.reason}")


@periods.command("exclude")
@click.argument("slug")
@click.argument("start")
@click.argument("end")
@click.option("--reason", default="", help="A note for your team.")
def exclude_period(slug: str, start: str, end: str, reason: str) -> None:
    """Leave out the votes cast from START until END. They are kept.

    Write a time like "2027-03-01 14:30", in UTC or with an offset. A date alone means all of that day.
    """
    study = open_study(slug)
    from citysafe.features.campaigns import excluding

    click.echo(excluding.exclude_period(study, start, end, reason))


@periods.command("restore")
@click.argument("slug")
@click.argument("number", type=NUMBER)
def restore_period(slug: str, number: int) -> None:
    """Count a period's votes again."""
    study = open_study(slug)
    from citysafe.features.campaigns.excluding import set_period

    click.echo(set_period(study, number, excluded=False))


COMMANDS = [campaigns, periods]
