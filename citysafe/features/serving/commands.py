"""The commands that run a site: `serve`, `worker`, `beat` and `health`."""

import click

from citysafe.cli.base import open_site, port_option, tell
from scoring.base.errors import InputError


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, metavar="H")
@port_option
@click.option(
    "--new-key", is_flag=True, help="Accept a changed secret key. It signs out all voters and staff."
)
def serve(host: str, port: int, new_key: bool) -> None:
    """Migrate, serve, and run jobs if there is no broker."""
    open_site()
    from django.conf import settings

    from citysafe.features.storage.startup import open_storage
    from citysafe.runtime import first_start
    from citysafe.runtime.supervisor import listen, site_address, supervise

    if new_key:
        first_start.accept_new_key()
    first_start.check_shared_key()
    open_storage()
    first_start.admin_from_environment()
    listener = listen(host, port)
    tell(f"Data folder: {settings.DATA_DIR}")
    if host in ("0.0.0.0", "::") and not settings.PUBLIC_URL:
        tell("Other machines are turned away until CITYSAFE_URL names the address that they use.")
    label = "Make the first admin (works once)" if first_start.needs_admin() else "Console"
    supervise(listener, lambda: click.echo(f"{label}: {site_address(listener)}{first_start.console_path()}"))


@click.command()
@click.option("--queue", type=click.Choice(["cpu", "gpu"]), default="cpu", show_default=True)
def worker(queue: str) -> None:
    """Run a Celery worker: `cpu` for scores and imports, `gpu` for models (on the CPU if there is no GPU)."""
    _open_with_broker()
    from citysafe.features.storage.startup import open_storage
    from citysafe.runtime.supervisor import supervise_workers

    open_storage()
    supervise_workers(queue)


@click.command()
def beat() -> None:
    """Run Celery's clock, which finds the work that is due. Run one."""
    _open_with_broker()
    from citysafe.runtime import celery
    from citysafe.runtime.process import exit_on_signals

    exit_on_signals()
    celery.beat()


@click.command()
def health() -> None:
    """Fail unless the database and the broker answer. For the health checks of workers."""
    open_site()
    from django.conf import settings
    from redis import Redis, RedisError

    try:
        if settings.BROKER_URL:
            Redis.from_url(settings.BROKER_URL, socket_timeout=5, socket_connect_timeout=5).ping()
    except RedisError as error:
        raise InputError(f"The broker cannot be reached: {error}") from error


def _open_with_broker() -> None:
    from django.conf import settings

    if not settings.BROKER_URL:
        raise InputError(
            "Celery needs CITYSAFE_BROKER_URL, such as redis://localhost:6379/0. Without it, citysafe serve "
            "runs the jobs itself."
        )
    open_site()


COMMANDS = [serve, worker, beat, health]
