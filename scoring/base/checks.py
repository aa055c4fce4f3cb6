"""Validation of the arrays that callers pass to the library. An array is copied only to convert it."""

from collections.abc import Sized
from numbers import Integral
from typing import Any

import numpy as np

from scoring.base.errors import InputError


def numbers(name: str, values: Any, *, dimensions: int = 1, finite: bool = True) -> np.ndarray:
    """Convert a list, series or array to floats. None and masked entries become NaN."""
    array = _numeric(name, values, dimensions)
    array = array if array.dtype.kind == "f" else array.astype(float)
    if finite:
        refuse(name, array, np.isinf(array), "Use NaN for a value that is not known.")
    return array


def whole_numbers(name: str, values: Any, remedy: str) -> np.ndarray:
    """Convert a list, series or array to signed integers, refusing fractions and NaN."""
    array = _numeric(name, values, 1, remedy)
    if array.dtype.kind == "b" and array.size:
        raise InputError(f"`{name}` holds True and False. {remedy}")
    if array.dtype.kind == "f":
        # Beyond this, floats cannot tell neighbouring numbers apart.
        is_exact = np.abs(array) <= 2.0 ** (np.finfo(array.dtype).nmant + 1)
        refuse(name, array, ~(is_exact & (array == np.rint(array))), remedy)
    return array if array.dtype.kind == "i" else array.astype(np.int64)


def flags(name: str, values: Any, *, dimensions: int = 1) -> np.ndarray:
    """Convert True and False, or 1 and 0, to booleans."""
    array = _numeric(name, values, dimensions)
    if array.dtype.kind != "b":
        refuse(name, array, (array != 0) & (array != 1), "Give True or False for each entry.")
    return array.astype(bool, copy=False)


def require_range(name: str, array: np.ndarray, least: float, most: float, remedy: str) -> None:
    """Refuse values outside `least` to `most`. NaN passes."""
    if array.size and (np.fmin.reduce(array, None) < least or np.fmax.reduce(array, None) > most):
        refuse(name, array, (array < least) | (array > most), remedy)


def require_same_length(each: str, **columns: Sized | None) -> None:
    """Refuse columns of unequal length, ignoring any that are None."""
    lengths = {name: len(column) for name, column in columns.items() if column is not None}
    if len(set(lengths.values())) > 1:
        listed = ", ".join(f"`{name}` has {length:,}" for name, length in lengths.items())
        raise InputError(f"The lengths differ: {listed}. Give one entry for each {each}.")


def require_count(name: str, value: Any, *, least: int = 0) -> None:
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"`{name}` must be a whole number from {least} up, not {value!r}.")


def require_type(name: str, value: Any, kind: type) -> None:
    if not isinstance(value, kind):
        raise InputError(f"`{name}` must be a {kind.__module__}.{kind.__name__}, not {type(value).__name__}.")


def refuse(name: str, array: np.ndarray, is_wrong: np.ndarray, remedy: str) -> None:
    """Raise an error that names the first wrong entry, if there is one."""
    if is_wrong.any():
        at = np.unravel_index(is_wrong.argmax(), is_wrong.shape)
        others = np.count_nonzero(is_wrong) - 1
        more = f" ({others:,} more like it)" if others else ""
        raise InputError(f"`{name}[{', '.join(map(str, at))}]` is {array[at]}{more}. {remedy}")


def assign(frozen: object, **fields: Any) -> None:
    """Store converted values on a frozen dataclass, from its `__post_init__`."""
    for name, value in fields.items():
        object.__setattr__(frozen, name, value)


def _numeric(name: str, values: Any, dimensions: int, remedy: str = "") -> np.ndarray:
    try:
        array = values.astype(float).filled(np.nan) if np.ma.is_masked(values) else np.asarray(values)
        if array.dtype == object and not any(isinstance(value, str) for value in array.flat):
            array = array.astype(float)
    except (TypeError, ValueError):
        array = None
    if array is None or array.dtype.kind not in "biuf":
        raise InputError(f"`{name}` must be an array of numbers. {remedy}".strip())
    if array.ndim != dimensions:
        expected = "a flat array" if dimensions == 1 else "a table with a row for each image"
        raise InputError(f"`{name}` must be {expected}, but its shape is {array.shape}.")
    return array
