class InputError(ValueError):
    """A mistake in what a user gave. The message is written for them, and names the cause."""


class UnavailableError(Exception):
    """No answer now; the same request may succeed later."""
