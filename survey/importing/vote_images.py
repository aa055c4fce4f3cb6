"""The images that imported votes name: found in the study, or brought along."""

import polars as pl

from scoring.base.wording import counted
from survey.importing.image_merging import ImageMerge
from survey.importing.records import ImageRecord
from survey.importing.vote_tables import SIDES
from survey.tables.hints import CREATE_MISSING
from survey.tables.reading import Rows


def plan_images(rows: Rows, merge: ImageMerge, *, may_create: bool, check_positions: bool) -> None:
    """Plans those that the study lacks, and positions for those that have none. It moves no image."""
    named = _named_images(rows.frame)
    if not may_create:
        _refuse_unknown(rows, set(named["id"]) - set(merge.stored), set(merge.stored))
    named = named.filter(pl.col("lat").is_not_null() | ~pl.col("id").is_in(list(merge.stored)))
    records = [ImageRecord(name, None, lat, lon, where=f"row {row}") for row, name, lat, lon in named.rows()]
    if check_positions:
        merge.check_positions([(record, None) for record in records], rows.mistakes)
    for record in records:
        stored = merge.stored.get(record.name)
        if not stored or (stored["lat"] is None and record.lat is not None):
            merge.plan(record, None)


def _named_images(votes: pl.DataFrame) -> pl.DataFrame:
    sides = (votes.select("row", id=f"{s}_id", lat=f"{s}_lat", lon=f"{s}_lon") for s in SIDES)
    mentions = pl.concat(sides)
    placed = mentions.drop_nulls("lat").sort("row", maintain_order=True)
    first = pl.concat([placed, mentions]).unique("id", keep="first")
    return first.sort("row", "id")


def _refuse_unknown(rows: Rows, unknown: set[str], known: set[str]) -> None:
    if not unknown:
        return
    remedy = (
        f"The study lacks {counted(len(unknown), 'image')} that the votes name. Import the images first, "
        "or have them added without photos or positions."
    )
    if not {name.lstrip("0").lower() for name in unknown}.isdisjoint(n.lstrip("0").lower() for n in known):
        remedy += " Some ids differ from the study's only in letter case or leading zeros."
    for side in SIDES:
        missing = pl.col(f"{side}_id").is_in(list(unknown))
        rows.refuse(missing, f"{side}_id", "is not an image of the study", remedy, CREATE_MISSING)
