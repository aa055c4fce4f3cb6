"""One spelling of each kind of value, whichever database holds it. It is SQLite's, less what JSON lacks."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.db import models

Convert = Callable[[Any], Any]
COPY_ESCAPES = str.maketrans({"\\": "\\\\", "\t": "\\t", "\n": "\\n", "\r": "\\r"})


@dataclass(frozen=True)
class Kind:
    """The conversions never see a null."""

    from_postgresql: str = "{}"  # SQL
    to_backup: Convert | None = None
    to_sqlite: Convert | None = None
    to_copy: Convert = str  # PostgreSQL's text format
    may_be_large: bool = False


def _escaped(text: str) -> str:
    return text.translate(COPY_ESCAPES)


INTEGER = Kind()
KINDS = {
    "BooleanField": Kind("{}::int"),
    "FloatField": Kind(to_backup=lambda x: x if math.isfinite(x) else str(x), to_sqlite=float),
    "CharField": Kind(to_copy=_escaped),
    "SlugField": Kind(to_copy=_escaped),
    "TextField": Kind(to_copy=_escaped, may_be_large=True),
    "JSONField": Kind("{}::text", to_copy=_escaped, may_be_large=True),
    # SQLite compares times as text, so these are spelled just as Django spells them there.
    "DateTimeField": Kind(
        "replace(to_char({} AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS.US'), '.000000', '')"
    ),
    "BinaryField": Kind("{}", lambda data: data.hex(), bytes.fromhex, "\\\\x{}".format, may_be_large=True),
}


def kind_of(field: "models.Field[Any, Any]") -> Kind:
    if isinstance(field, models.ForeignKey):
        return kind_of(field.target_field)
    return INTEGER if isinstance(field, models.IntegerField) else KINDS[field.get_internal_type()]


def converted(values: Any, convert: Convert | None, null: Any = None) -> Any:
    return [null if value is None else convert(value) for value in values] if convert else values
