"""Seeded properties of every importer. The other round trips are with the exports' tests."""

import csv
import io
import json
import random
import zipfile

import numpy as np
import pytest
from django.apps import apps
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from citysafe.features.citizen_reports.ratings import image_ratings
from citysafe.models import Description, Ratings, Reports, TraceEvents
from models_ml.contract import no_progress
from scoring.base.errors import InputError
from survey.db.arrays import read_images
from survey.storage import files
from survey.tables.writing import FORMATS
from tests.builders import add_images, add_votes
from tests.citysafe.features.maps.mapped import score
from tests.security.oversized import zipped
from tests.security.samples import IMPORTERS, TABLES, samples, table_file
from tests.survey.importing.inputs import exported, rows_of, write

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # GDAL's, about each damaged file

CHANGES_OF_A_FILE, SPELLINGS = 12, 6
ODD_CELLS = (
    *("", " ", "\0", "a\0b", "NaN", "inf", "-1e999", "1e308", "9" * 30, "-0", "²", "1,234", "x" * 300, "=1"),
    *("0000-00-00", "9999-12-31T23:59:59-23:00", "0001-01-01T00:00+23:00", "1/2/3", "POINT(1", "../a", '"'),
)
ODD_JSON = (
    None,
    True,
    -1,
    1e308,
    10**400,
    float("nan"),
    "",
    "a\0",
    "\ud800",
    [],
    [[]],
    [1],
    {},
    {"\ud800": 1},
)


@pytest.fixture
def town(study, settings, tmp_path):
    own = settings.STORAGES["default"] | {"OPTIONS": {"location": tmp_path / "files"}}
    settings.STORAGES = settings.STORAGES | {"default": own}
    add_images(study, 3, photos=False)
    return study


def stored_rows():
    return [list(model._base_manager.values()) for model in apps.get_models()]


def stored_files():
    return {path for path in files.local_path("").rglob("*") if path.is_file()}


def has_changed(queries, rows, names):
    return stored_files() != names or (len(queries) and stored_rows() != rows)


def changed(name, content, rng):
    if name.endswith("json") and rng.random() < 0.9:
        return json.dumps(with_odd_node(json.loads(content), rng)).encode()
    if name.endswith(".csv") and rng.random() < 0.8:
        rows = list(csv.reader(io.StringIO(content.decode())))
        row = rng.choice(rows + rows[1:])
        row[rng.randrange(len(row))] = rng.choice(ODD_CELLS)
        return as_text(rows).encode()
    if name.endswith((".zip", ".xlsx")) and rng.random() < 0.6:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            parts = {part: archive.read(part) for part in archive.namelist()}
        part = rng.choice(sorted(parts))
        return zipped(parts | {part: changed(part, parts[part], rng)})
    at = rng.choice([place for place, byte in enumerate(content) if byte or len(content) < 2000])
    odd = rng.choice([b"\0", b"\xff\xff\xff\x7f", b"\xff", b"9", b"-", rng.randbytes(2)])
    return content[:at] if rng.random() < 0.15 else content[:at] + odd + content[at + len(odd) :]


def with_odd_node(document, rng):
    def places(node):
        for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
            yield node, key
            yield from places(node[key])

    parent, key = rng.choice(list(places(document)))
    parent[key] = rng.choice(ODD_JSON)
    return document


def as_text(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize("kind", IMPORTERS)
def test_any_file_gives_a_result_or_a_message_and_then_nothing_has_changed(town, tmp_path, kind):
    faults, refused, rows = {}, 0, stored_rows()
    for name, clean in samples(kind, tmp_path).items():
        rng = random.Random(kind + name)
        for number, content in enumerate(
            [clean, *(changed(name, clean, rng) for _ in range(CHANGES_OF_A_FILE))]
        ):
            path, names = write(tmp_path, f"{name}-{number}/{name}", content), stored_files()
            with transaction.atomic(), CaptureQueriesContext(connection) as queries:
                try:
                    str(IMPORTERS[kind](town, path, progress=no_progress)).encode()
                except InputError as error:
                    refused += 1
                    if not number or has_changed(queries, rows, names):
                        faults[f"{name}: {error!a}"] = path
                except Exception as error:
                    faults[f"{name}: {error!a}"[:150]] = path
                transaction.set_rollback(True)
    assert not faults, "\n".join(f"{fault} in {path}" for fault, path in faults.items())
    assert refused


def respelled(rows, rng):
    """The name and content of the same table, as somebody else might have saved it."""
    has_classes = "tree" in rows[0]  # which keep their order and spelling
    order = range(len(rows[0])) if has_classes else rng.sample(range(len(rows[0])), len(rows[0]))
    header, *body = [[row[at] for at in order] for row in rows]
    case = rng.choice([str.upper, str.title, lambda heading: f" {heading.replace('_', ' ')} "])
    header = header if has_classes else list(map(case, header))
    if (extension := rng.choice(["csv", "csv", "csv", "tsv", "xlsx", "parquet"])) in ("xlsx", "parquet"):
        return f"a.{extension}", table_file([header, *body], extension)
    separator, blank = (
        "\t" if extension == "tsv" else rng.choice(",;|"),
        [[""] * len(header)] * rng.randrange(2),
    )
    if separator == ";":
        body = [
            [str(cell).replace(".", ",") if isinstance(cell, float) else cell for cell in row] for row in body
        ]
    title = [["Our survey"], []] * rng.randrange(2)
    style = {
        "lineterminator": rng.choice(["\n", "\r\n"]),
        "quoting": rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
    }
    text = as_text([*title, header, body[0], *blank, *body[1:], *blank], delimiter=separator, **style)
    return f"a.{extension}", text.encode(rng.choice(["utf-8", "utf-8-sig"]))


def imported(study, kind, path):
    with transaction.atomic():
        IMPORTERS[kind](study, path, progress=no_progress)
        if stored := {
            "reports": Reports,
            "scores": Ratings,
            "traces": TraceEvents,
            "classes": Description,
        }.get(kind):
            with np.load(io.BytesIO(files.read(stored.objects.get().file))) as arrays:
                result = {name: array.tobytes() for name, array in arrays.items() if name != "figures"}
        else:
            result = rows_of(study, kind)
        transaction.set_rollback(True)
    return result


@pytest.mark.parametrize("kind", TABLES)
def test_a_respelled_table_gives_the_clean_ones_result(town, tmp_path, kind):
    clean, rng = imported(town, kind, write(tmp_path, "a.csv", as_text(TABLES[kind]))), random.Random(kind)
    assert clean
    for _ in range(SPELLINGS):
        name, content = respelled(TABLES[kind], rng)
        assert imported(town, kind, write(tmp_path, name, content)) == clean, content[:500]


def test_exported_scores_import_as_the_same_ratings(town, tmp_path):
    add_votes(town, 30)
    score(town, "trueskill")
    scores = {row["id"]: row["score"] for row in rows_of(town, "scores")}
    for extension in FORMATS:
        IMPORTERS["scores"](town, exported(tmp_path, town, "scores", extension), progress=no_progress)
        ratings = image_ratings(Ratings.objects.get(), read_images(town))
        assert ratings.tolist() == [scores[name] for name in ("i0", "i1", "i2")], extension


def test_a_row_of_totals_is_no_rating(town, tmp_path):
    with pytest.raises(InputError, match=r"row 4.*row of totals"):
        imported(town, "scores", write(tmp_path, "a.csv", "id,score\ni0,2\ni1,7\nTotal,9\n"))
