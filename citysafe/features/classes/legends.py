"""Reading the legend of label maps, which names the class of each pixel value or colour."""

import re
from collections.abc import Sequence
from pathlib import Path

import orjson
import polars as pl

from models_ml.semantics.label_maps import Code
from scoring.base.errors import InputError
from survey.tables import values
from survey.tables.columns import Column, Fault, Parsed
from survey.tables.reading import READERS, read_table

_HEX, _TRIPLE = r"^#?[0-9a-fA-F]{6}$", r"^[\[(]?\d{1,3}([ ,;]+\d{1,3}){2}[\])]?$"


def _colours(cells: pl.Series) -> Parsed:
    return Parsed(cells, [Fault(~cells.str.contains(f"{_HEX}|{_TRIPLE}"), "is not a colour such as #804080")])


COLUMNS = (
    Column("name", values.text, ("class", "class_name", "label", "readable"), required=True),
    Column("value", values.whole_number, ("id", "index", "label_id"), required=True, unless="colour"),
    Column("colour", _colours, ("color", "rgb", "hex")),
)


def find_legend(files: Sequence[Path]) -> Path:
    found = [file for file in files if file.suffix and file.suffix.lower() in READERS]
    named = [file for file in found if re.match("legend|labels|config", file.name.lower())]
    if len(named or found) != 1:
        raise InputError(
            "Label maps need exactly one legend beside them: legend.csv, with the columns name and either "
            "value or colour; or the config.json of Mapillary Vistas or of the Hugging Face model that made "
            "them."
        )
    return (named or found)[0]


def read_legend(path: Path) -> list[tuple[Code, str]]:
    """Read (code, class) pairs. A class with both a value and a colour gives two."""
    if path.suffix.lower() == ".json":
        return _from_config(path)
    rows = read_table(path, COLUMNS).frame.select("name", "value", "colour").rows()
    by_value = [(value, name) for name, value, _ in rows if value is not None]
    return by_value + [(_red_green_blue(colour), name) for name, _, colour in rows if colour]


def _red_green_blue(colour: str) -> Code:
    if re.match(_HEX, colour):
        return tuple(bytes.fromhex(colour.lstrip("#")))
    return tuple(map(int, re.findall(r"\d+", colour)))


def _from_config(path: Path) -> list[tuple[Code, str]]:
    try:
        config = orjson.loads(path.read_bytes())
        if "id2label" in config:
            return [(int(value), str(name)) for value, name in config["id2label"].items()]
        named = [(tuple(map(int, label["color"])), str(label["readable"])) for label in config["labels"]]
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise InputError(
            f"{path.name} has neither a Hugging Face model's id2label nor the labels of Mapillary Vistas. "
            "Put a legend.csv in its place, with the columns name and either value or colour."
        ) from error
    return [*enumerate(name for _, name in named), *named]
