"""How long work says where it has got to."""

from collections.abc import Callable

Progress = Callable[[str, float], None]  # the step, and the share of it that is done


def no_progress(step: str, share: float) -> None:
    """For callers that show none."""
