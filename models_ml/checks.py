"""Checks on the photos and model files that callers give the library."""

from collections.abc import Sequence
from typing import Any

from scoring.base.errors import InputError


def require_list_of(name: str, values: Any, kinds: tuple[type, ...], what: str) -> None:
    """Refuse a lone item, a generator, or a list that holds anything else."""
    if isinstance(values, (str, bytes, *kinds)) or not hasattr(values, "__len__"):
        raise InputError(f"`{name}` must be a list of {what}, not {type(values).__name__}.")
    for index, value in enumerate(values):
        if not isinstance(value, kinds):
            raise InputError(
                f"`{name}` must be a list of {what}, but entry {index} is {type(value).__name__}."
            )


def require_contents(contents: Sequence[bytes]) -> None:
    what = "photo files' contents, as Path.read_bytes gives them"
    require_list_of("contents", contents, (bytes, bytearray, memoryview), what)
