"""Telling a shutdown from a job that calls `sys.exit`, which would otherwise be handed back for ever."""

import signal
import threading

asked = threading.Event()


def exit_on_signals() -> None:
    def leave(*_: object) -> None:
        if not asked.is_set():  # a second signal must not cut the tidying short
            asked.set()
            raise SystemExit

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, leave)


def exit_if_asked() -> None:
    """A library may have swallowed the exit, or turned it into an error of its own."""
    if asked.is_set():
        raise SystemExit
