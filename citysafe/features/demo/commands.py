"""The `demo` command."""

import os
from pathlib import Path

import click

from citysafe.cli.base import open_site, port_option, progress_bar


@click.command()
@port_option
def demo(port: int) -> None:
    """Serve a synthetic city, ready to vote on, map and query. It keeps apart from real studies."""
    folder = _use_demo_settings()
    open_site()
    from citysafe.features.demo.city import demo_links, ensure_demo
    from citysafe.runtime.supervisor import listen, site_address, supervise

    listener = listen("127.0.0.1", port)
    with progress_bar() as progress:
        study = ensure_demo(progress)
    supervise(listener, lambda: click.echo(demo_links(study, site_address(listener), folder)))


def _use_demo_settings() -> Path:
    """Replace the user's settings with the demo's own, and return its data folder."""
    from citysafe.config import environment

    folder = environment.data_dir() / "demo"
    for name in [name for name in os.environ if name.startswith("CITYSAFE_")]:
        del os.environ[name]
    os.environ.update(CITYSAFE_DATA_DIR=str(folder), CITYSAFE_DEMO="1", CITYSAFE_BASEMAP_URL="none")
    return folder


COMMANDS = [demo]
