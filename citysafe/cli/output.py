"""How commands hand over their results: summaries, whole files, and pictures."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from citysafe.cli.running import PATH, tell
from scoring.durable import SHARED, replacing
from scoring.errors import InputError

if TYPE_CHECKING:
    from citysafe.summary import Summary
    from models_ml.figures import Figure
    from survey.importing.summary import ImportSummary


def print_summary(summary: "ImportSummary | Summary") -> None:
    for note in summary.notes:
        tell(note)
    click.echo(summary)


def write_stdout(chunks: Iterable[bytes]) -> None:
    with click.open_file("-", "wb") as stdout:
        stdout.writelines(chunks)
        stdout.flush()


def write_whole(output: Path, chunks: Iterable[bytes]) -> None:
    """A failure leaves no file, or the one that was there."""
    if output.is_dir() or not output.parent.is_dir():
        raise InputError(f"{output} cannot be written. Name a file in a folder that exists.")
    if output.exists() and not output.is_file():  # a pipe or a device must not be replaced
        with output.open("wb") as stream:
            return stream.writelines(chunks)
    target = output.resolve()
    mode = target.stat().st_mode if target.exists() else SHARED
    with replacing(target, mode=mode) as draft, draft.open("wb") as file:
        file.writelines(chunks)


def _html_file(_context: click.Context, _option: click.Parameter, path: Path | None) -> Path | None:
    """Checked before the work, which may be long."""
    if path and (path.suffix.lower() not in (".html", ".htm") or not path.parent.is_dir()):
        raise click.BadParameter("name an .html file in a folder that exists")
    return path


def pictures_option(help: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return click.option("-o", "--output", type=PATH, metavar="FILE.html", callback=_html_file, help=help)


def write_pictures(output: Path, title: str, figures: Sequence["Figure"]) -> None:
    from citysafe.analysis.document import Section, html_document

    write_whole(output, [html_document(title, [Section(title, figures)]).encode()])
