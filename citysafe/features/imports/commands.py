"""The commands that import images, votes and voters."""

from pathlib import Path
from typing import Any

import click

from citysafe.cli.base import (
    PATH,
    date_order_option,
    import_group,
    open_study,
    progress_bar,
    swap_option,
)
from citysafe.cli.output import print_summary


@import_group.command("images")
@click.argument("slug")
@click.argument("path", type=PATH)
@click.option(
    "--photos", "photos_dir", type=PATH, metavar="DIR", help="The folder or zip of a table's photos."
)
@click.option("--positions-only", is_flag=True, help="Import the table's rows without their photos.")
@click.option("--skip-bad", is_flag=True, help="Pass over photos that are missing or damaged.")
@swap_option
@date_order_option
def import_images(slug: str, path: Path, **options: Any) -> None:
    """Import a folder or zip of photos, or a table of images."""
    study = open_study(slug)
    from citysafe.features.districts.landmarks import landmarks
    from citysafe.features.imports.part_jobs import other_workers
    from survey.importing import images

    with progress_bar() as progress, other_workers(study) as helpers:
        summary = images.import_images(
            study, path, landmarks=landmarks(study), helpers=helpers, progress=progress, **options
        )
    print_summary(summary)


def _winner_codes(_context: click.Context, _option: click.Parameter, text: str | None) -> dict[str, str]:
    """Parse “left=1,right=2” into {"1": "left", "2": "right"}."""
    pairs = [[word.strip() for word in pair.split("=")] for pair in text.split(",")] if text else []
    if any(len(pair) != 2 or not all(pair) for pair in pairs) or len({p[1] for p in pairs}) < len(pairs):
        raise click.BadParameter("give each code once, as in left=1,right=2,equal=0")
    return {code: choice.lower() for choice, code in pairs}


@import_group.command("votes")
@click.argument("slug")
@click.argument("file", type=PATH)
@click.option(
    "--question",
    "question_key",
    metavar="KEY",
    help="Import only this question's votes, and rows that name none. Default for those: the study's first.",
)
@click.option(
    "--winner-codes", callback=_winner_codes, metavar="CODES", help="For example left=1,right=2,equal=0."
)
@click.option("--create-missing", is_flag=True, help="Make the images and questions that the study lacks.")
@swap_option
@date_order_option
def import_votes(slug: str, file: Path, question_key: str | None, **options: Any) -> None:
    """Import a table of votes: CitySAFE's own, City-SAFE's, Place Pulse's or crowd-kit's."""
    study = open_study(slug)
    from citysafe.features.districts.landmarks import landmarks
    from survey.importing import votes

    question = study.question(question_key) if question_key else None
    with progress_bar() as progress:
        summary = votes.import_votes(
            study, file, question=question, landmarks=landmarks(study), progress=progress, **options
        )
    print_summary(summary)


@import_group.command("voters")
@click.argument("slug")
@click.argument("file", type=PATH)
@date_order_option
def import_voters(slug: str, file: Path, date_order: str | None) -> None:
    """Import a table of voters, with who is excluded and why."""
    study = open_study(slug)
    from survey.importing import voters

    with progress_bar() as progress:
        summary = voters.import_voters(study, file, date_order=date_order, progress=progress)
    print_summary(summary)
