from pathlib import Path
from typing import Any

import click

from citysafe.cli.base import PATH, open_study, progress_bar


@click.command()
@click.argument("slug")
@click.option(
    "--area",
    required=True,
    type=PATH,
    metavar="FILE",
    help="The boundary: GeoPackage, GeoJSON or shapefile.",
)
@click.option("--layer", help="Which of the file's layers holds the boundary.")
@click.option(
    "--source",
    type=click.Choice(["panoramax", "mapillary", "streetview"], case_sensitive=False),
    default="panoramax",
    help="Default: panoramax. The others read CITYSAFE_MAPILLARY_TOKEN or CITYSAFE_GOOGLE_KEY.",
)
@click.option("--count", "target", type=int, metavar="N", help="How many usable photos. Default: 2000.")
@click.option("--step", "step_deg", type=float, metavar="DEGREES", help="Between points. Default: 0.0005.")
@click.option("--streets", "along_streets", is_flag=True, help="Put the points along the study's streets.")
@click.option(
    "--google-agreement",
    "agreed",
    is_flag=True,
    help="State that you hold an agreement with Google that allows storing and scoring its photos.",
)
def sample(slug: str, area: Path, layer: str | None, **options: Any) -> None:
    """Fetch street photos, spread evenly over an area. Run it again to go on after an interruption."""
    study = open_study(slug)
    from citysafe.features.imagery.sampling import plan_sampling, run_sampling
    from survey.imagery.plans import Plan, area_in_file

    plan = Plan(
        area_in_file(area, layer), **{name: value for name, value in options.items() if value is not None}
    )
    with progress_bar() as progress:
        summary, notes = run_sampling(plan_sampling(study, plan), progress)
    click.echo("\n".join([summary, *notes]))


@click.command()
@click.argument("slug")
def screen(slug: str) -> None:
    """Set aside a study's dark, blurred, indoor and duplicate photos, except those that were restored."""
    study = open_study(slug)
    from citysafe.features.imagery.screening import screen_study

    with progress_bar() as progress:
        summary, notes = screen_study(study, progress)
    click.echo("\n".join([summary, *notes]))


COMMANDS = [sample, screen]
