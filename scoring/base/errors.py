"""The two errors that every package raises."""


class InputError(ValueError):
    """A mistake in what a user gave. The message is written for them, and names the cause."""


class UnavailableError(Exception):
    """There is no answer now, but the same request may succeed later."""
