"""Filters that turn a figure's picture and numbers into data URLs, which also work in a saved page."""

import csv
import io
from base64 import b64encode
from numbers import Integral, Real

from django import template

from models_ml.figures import Figure
from survey.tables.table import escape_formula, finite

register = template.Library()


@register.filter
def picture_address(figure: Figure) -> str:
    """The SVG as a data URL. In an <img> it keeps its styles under our policy, and can run no script."""
    return _address("image/svg+xml", figure.svg)


@register.filter
def numbers_address(figure: Figure) -> str:
    """The figure's numbers as a CSV data URL."""
    text = io.StringIO()
    csv.writer(text).writerows(map(_cell, row) for row in (figure.header, *figure.rows))
    return _address("text/csv;charset=utf-8", text.getvalue())


def _cell(value: object) -> object:
    if isinstance(value, Integral) or value is None:
        return value
    return finite(float(f"{value:.9g}")) if isinstance(value, Real) else escape_formula(str(value))


def _address(kind: str, text: str) -> str:
    return f"data:{kind};base64,{b64encode(text.encode()).decode()}"
