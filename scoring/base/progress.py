"""The callback through which long work reports its progress."""

from collections.abc import Callable

Progress = Callable[[str, float], None]  # the step, and the share of it that is done


def no_progress(step: str, share: float) -> None:
    """Ignore a progress report."""
