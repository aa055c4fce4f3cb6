"""Importing and exporting. Other modules add their own commands to `import_group`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from citysafe.cli.output import print_summary, write_stdout, write_whole
from citysafe.cli.running import PATH, open_study, progress_bar, tell
from scoring.errors import InputError

if TYPE_CHECKING:
    from survey.models import Question

FORMAT_NAMES = ("csv", "xlsx", "parquet", "geojson", "gpkg")

date_order_option = click.option(
    "--date-order", type=click.Choice(["dmy", "mdy", "ymd"]), help="How to read dates such as 01/02/2024."
)
swap_option = click.option(
    "--swap-coordinates/--keep-coordinates",
    default=None,
    help="Latitude and longitude have changed places, or have not. Default: refuse what looks swapped.",
)


@click.group("import")
def import_group() -> None:
    """Bring data into a study. An import is all or nothing, and safe to repeat."""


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
    from citysafe.console.import_parts import other_workers
    from citysafe.maps.landmarks import landmarks
    from survey.importing import images

    with progress_bar() as progress, other_workers(study) as helpers:
        summary = images.import_images(
            study, path, landmarks=landmarks(study), helpers=helpers, progress=progress, **options
        )
    print_summary(summary)


def _winner_codes(_context: click.Context, _option: click.Parameter, text: str | None) -> dict[str, str]:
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
    from citysafe.maps.landmarks import landmarks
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


@click.command()
@click.argument("slug")
@click.argument("kind", type=click.Choice(["votes", "scores", "images", "voters"]))
@click.option("-o", "--output", type=PATH, metavar="FILE", help="Default: CSV on standard output.")
@click.option("--format", "format_name", type=click.Choice(FORMAT_NAMES), help="Default: from the extension.")
@click.option(
    "--question", "question_key", metavar="KEY", help="Default: the votes of all, the scores of the first."
)
@click.option(
    "--run", "run_id", type=click.IntRange(0, 2**63 - 1), metavar="N", help="Default: the published."
)
@click.option("--layout", type=click.Choice(["citysafe", "place-pulse"]), help="The columns of votes.")
def export(slug: str, kind: str, output: Path | None, format_name: str | None, **choice: Any) -> None:
    """Export a table as CSV, XLSX, Parquet, GeoJSON or GeoPackage."""
    output = None if output == Path("-") else output
    format_name = format_name or _format_of(output)
    study = open_study(slug)
    from citysafe.exports import export_table
    from survey.tables.writing import stream_table

    chunks = stream_table(export_table(study, kind, **choice), format_name)
    if kind == "scores":
        _warn_if_outdated(study.question(choice["question_key"]), choice["run_id"])
    if output:
        write_whole(output, chunks)
    else:
        write_stdout(chunks)


def _warn_if_outdated(question: "Question", run_id: int | None) -> None:
    from citysafe.exports import why_scores_are_outdated
    from citysafe.hints import command_for

    if why := why_scores_are_outdated(question, run_id):
        renew = f"Renew them with: {command_for(question, 'score')}"
        tell(f"These scores are out of date. {why} {'For the latest, leave out --run.' if run_id else renew}")


def _format_of(output: Path | None) -> str:
    name = (output.suffix[1:].lower() if output else "") or "csv"
    if name not in FORMAT_NAMES:
        endings = ", ".join(f".{known}" for known in FORMAT_NAMES)
        raise InputError(f"The format of {output} is not known. End its name in {endings}, or give --format.")
    return name


COMMANDS: list[click.Command] = [import_group, export]
