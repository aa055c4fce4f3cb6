"""What is in each photo, and the study report."""

from collections.abc import Iterator
from pathlib import Path

import click

from citysafe.cli.data import import_group
from citysafe.cli.output import write_whole
from citysafe.cli.running import PATH, open_question, open_study, progress_bar, question_option, seed_option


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
    from citysafe.analysis.tagging import tag_study

    with progress_bar() as progress:
        summary = tag_study(study, progress, segmenter)
    click.echo(summary)


@import_group.command()
@click.argument("slug")
@click.argument("path", type=PATH)
def classes(slug: str, path: Path) -> None:
    """Import what is in each image: a table, or a folder or zip of label maps with their legend."""
    study = open_study(slug)
    from citysafe.analysis.importing import import_classes

    with progress_bar() as progress:
        summary = import_classes(study, path, progress)
    click.echo(summary)


@click.command()
@click.argument("slug")
@click.option("-o", "--output", type=PATH, metavar="FILE", help="Default: SLUG-report.html.")
@question_option
@seed_option
def analyze(slug: str, output: Path | None, question_key: str | None, seed: int) -> None:
    """Write the study report, as one HTML file."""
    output = output or Path(f"{slug}-report.html")
    question = open_question(slug, question_key)
    from citysafe.analysis.report import make_report

    def content() -> Iterator[bytes]:
        with progress_bar() as progress:
            yield make_report(question, seed, progress).html().encode()

    write_whole(output, content())  # which refuses a bad path before the work begins
    click.echo(f"Wrote {output}.", err=not output.is_file())


COMMANDS = [tag, analyze]
