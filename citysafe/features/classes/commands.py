"""The commands that tag photos and import their classes."""

from pathlib import Path

import click

from citysafe.cli.base import PATH, import_group, open_study, progress_bar


@click.command()
@click.argument("slug")
@click.option(
    "--segmenter",
    default="",
    metavar="NAME|FOLDER",
    help="A Hugging Face segmentation checkpoint. Default: the SigLIP tagger, which adds scene attributes.",
)
def tag(slug: str, segmenter: str) -> None:
    """Find the street classes in each photo, in place of those that the study has."""
    study = open_study(slug)
    from citysafe.features.classes.tagging import tag_study

    with progress_bar() as progress:
        summary = tag_study(study, progress, segmenter)
    click.echo(summary)


@import_group.command()
@click.argument("slug")
@click.argument("path", type=PATH)
def classes(slug: str, path: Path) -> None:
    """Import what is in each image: a table, or a folder or zip of label maps with their legend."""
    study = open_study(slug)
    from citysafe.features.classes.importing import import_classes

    with progress_bar() as progress:
        summary = import_classes(study, path, progress)
    click.echo(summary)


COMMANDS = [tag]
