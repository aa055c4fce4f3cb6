"""Times every command, endpoint and page, and the jobs that follow a vote.

Commands and jobs: wall / CPU seconds, and peak memory. Requests: the first / the second.
"""

import argparse
import os
import shutil
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.interfaces import commands
from benchmarks.interfaces.inputs import write_inputs
from benchmarks.interfaces.inside import inside
from benchmarks.interfaces.pages import Visitor
from benchmarks.interfaces.sheet import Sheet
from tests.servers import Postgres, Redis, Site

SIZES = ["tiny", "lisbon", "large"]
JOBS = ("tick", "sweep", "console.tally", "voters.assess", "maps.groups", "scores.refresh")


def build(sheet: Sheet, size: str, kept: Path) -> None:
    """A larger study shares its site with the tiny one, whose photos and model it borrows."""
    folder, done = kept / size, kept / size / "built"
    if done.exists():
        return
    shutil.rmtree(folder, ignore_errors=True)
    if size != "tiny":
        build(sheet, "tiny", kept)
        clone(kept / "tiny" / "data", folder / "data")
    site, sheet.size = Site(folder), size
    write_inputs(size, folder)
    words = commands.input_words(size, folder)
    commands.run(site, sheet, commands.IMPORTS, words)
    inside(site, "filling.fill", size)
    commands.run(site, sheet, commands.FIRST_SCORES + commands.FIRST_MODEL * (size == "tiny"), words)
    inside(site, "filling.do_what_staff_ask", size)
    done.touch()


def clone(source: Path, target: Path) -> None:
    def copy(file: str, to: str) -> None:
        (os.link if file.endswith(".jpg") else shutil.copy)(file, to)

    shutil.copytree(source, target, copy_function=copy)


def move_to_postgres(source: Path, folder: Path, stack: ExitStack) -> dict[str, str]:
    """Returns the settings of the site that it makes in `folder`."""
    server, backup = Postgres(), folder / "moving.zip"
    stack.callback(server.remove)
    settings = {"DATABASE_URL": server.new_database()}
    Site(source).run("backup", backup)
    Site(folder, **settings).run("restore", backup)
    backup.unlink()
    return settings


def measure(sheet: Sheet, built: Path, *, by_cpu: bool, on_postgres: bool) -> None:
    """On a copy, so that kept data stays as it was built."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(dir=built.parent)))
        copy = folder / "sqlite" if on_postgres else folder
        clone(built / "data", copy / "data")
        database = move_to_postgres(copy, folder, stack) if on_postgres else {}
        broker = Redis()  # with no workers, so that no job runs beside what is timed
        stack.callback(broker.stop)
        served = Site(folder, BROKER_URL=broker.url, THROTTLE=0, **database)
        stack.callback(served.stop)
        visitor = Visitor(served, sheet, by_cpu=by_cpu)
        visitor.vote_and_predict()
        visitor.read_everything()
        for kind in (kind for kind in JOBS if sheet.wants("job", kind)):
            usage = inside(served, "jobs.time_job", sheet.size, kind)
            sheet.add("job", kind, usage.seconds, usage)
        visitor.read_new_scores()
        words = commands.input_words(sheet.size, built) | inside(
            served, "filling.what_commands_name", sheet.size
        )
        commands.time_others(Site(folder, **database), sheet, words)
        visitor.change_things()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", choices=[*SIZES, "tenth"], action="append", help="Default: all but tenth.")
    parser.add_argument("--only", default="", metavar="PATTERN", help="Such as 'admin|command export'.")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="Build the studies here, or reuse them.")
    parser.add_argument("--all", action="store_true", help="Print the quick rows too.")
    parser.add_argument("--cpu", action="store_true", help="Time requests by the server's CPU time.")
    parser.add_argument(
        "--postgres",
        action="store_true",
        help="Move each study to PostgreSQL once it is built. The commands that build it, and restore, "
        "still run on SQLite, and CPU times leave out the database server's.",
    )
    options = parser.parse_args()
    sheet, sizes = Sheet(options.only), options.size or SIZES
    with TemporaryDirectory() as scratch:
        kept = (options.keep or Path(scratch)).resolve()
        for size in sizes:
            sheet.size = size
            if (kept / size / "built").exists():
                sheet.leave_out("command", "those that build a study", "the study was kept")
            build(sheet, size, kept)
            measure(sheet, kept / size, by_cpu=options.cpu, on_postgres=options.postgres)
    sheet.print(sizes, fold=not options.all)


if __name__ == "__main__":
    main()
