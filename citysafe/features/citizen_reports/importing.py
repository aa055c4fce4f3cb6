"""Adding citizen reports to a study and fitting their topics again. Both are published in one commit."""

import hashlib
from collections import Counter
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from django.db import transaction
from threadpoolctl import threadpool_limits

from citysafe.features.citizen_reports.figures import draw_topics, pack_figures
from citysafe.features.citizen_reports.stored import pack_texts, study_reports, unpack_texts
from citysafe.models import Reports
from models_ml.topics.model import MIN_WORD_COUNT, TOPICS, Topics, find_topics
from models_ml.topics.nearby import RADIUS_M, PlacedTopics
from models_ml.topics.words import bag_of_words
from scoring.base.errors import InputError
from scoring.base.progress import Progress
from scoring.base.wording import Summary
from survey.db.arrays import read_images
from survey.models import Study
from survey.storage import files

MIN_CATEGORY_SIZE = 15  # a rarer one may be something that a person typed
COARSE = 10  # reports to a position, on average


def add_reports(study: Study, table: pl.DataFrame, progress: Progress, **settings: int | None) -> Summary:
    """Add a table's new reports to the study, and fit the topics of all.

    `settings` are `count` and `min_word_count` of `find_topics`, and are kept for later imports.
    """
    progress("Reading the reports' words", 0.0)
    offered = _reduced(table)
    if offered.is_empty():
        raise InputError("No report has both a position and some words, so nothing was changed.")
    while True:
        earlier = study_reports(study)
        kept = _read(earlier) if earlier else offered.clear()
        every = pl.concat([kept, offered]).unique("key", keep="first").sort("key")
        chosen = earlier.settings if earlier else {"count": TOPICS, "min_word_count": MIN_WORD_COUNT}
        chosen = chosen | {name: value for name, value in settings.items() if value}
        if earlier and len(every) == len(kept) and chosen == earlier.settings:
            return Summary(f"No new reports; the study has {len(every):,}.", [])
        progress("Finding topics", 0.2)
        topics = _topics(every, chosen)
        if _publish(study, earlier, every, topics, chosen):
            break
    found = f"in {len(topics.words)} topics" if topics else "with too few common words for topics"
    notes = _notes(study, every, topics, passed_over=len(table) - len(offered))
    return Summary(
        f"Imported {len(every) - len(kept):,} reports; the study has {len(every):,}, {found}.", notes
    )


def _reduced(table: pl.DataFrame) -> pl.DataFrame:
    """Reduce the reports to what topics need: a position, bags of words and a key.

    The key is a hash of the report's id, or else of its content and how many equal rows came before.
    """
    usable = table.drop_nulls("lat").with_columns(
        pl.col("lat", "lon").round(7), pl.col("date").cast(pl.String)
    )
    usable = usable.with_columns(_bags(usable[name]) for name in ("text", "category"))
    usable = usable.filter((pl.col("text") != "") | (pl.col("category") != ""))
    row = ["date", "lat", "lon", "text", "category"]
    by_row = pl.concat_str(*row, pl.int_range(pl.len()).over(row), separator="|", ignore_nulls=True)
    # Two cities, or two years, may each start their ids at 1.
    by_id = pl.concat_str("id", pl.col("lat").round(4), pl.col("lon").round(4), separator="|")
    identities = usable.select(pl.coalesce(by_id, by_row)).to_series()
    keys = b"".join(hashlib.blake2b(each.encode(), digest_size=8).digest() for each in identities)
    return usable.select(*row[1:], key=np.frombuffer(keys, "<i8"))


def _bags(texts: pl.Series) -> pl.Series:
    bags = {text: bag_of_words(text or "") for text in texts.unique()}
    return pl.Series(texts.name, [bags[text] for text in texts], pl.String)


def _read(reports: Reports) -> pl.DataFrame:
    arrays = files.read_arrays(reports.file, "lat", "lon", "text", "category", "key")
    texts = {name: unpack_texts(arrays[name]) for name in ("text", "category")}
    return pl.DataFrame({"lat": arrays["lat"], "lon": arrays["lon"], **texts, "key": arrays["key"]})


def _topics(reports: pl.DataFrame, settings: dict[str, Any]) -> Topics | None:
    """Fit the topics. The words of common categories may be shown, since a city's categories name nobody."""
    categories = Counter(reports["category"].to_list())
    public = {word for bag, count in categories.items() if count >= MIN_CATEGORY_SIZE for word in bag.split()}
    with threadpool_limits(1):
        bags = (reports["category"] + " " + reports["text"]).to_list()
        return find_topics(bags, public_words=public, **settings)


def _publish(
    study: Study,
    earlier: Reports | None,
    reports: pl.DataFrame,
    topics: Topics | None,
    settings: dict[str, Any],
) -> bool:
    """Replace the study's reports. Return False, changing nothing, if another import got there first."""
    arrays = {name: reports[name].to_numpy() for name in ("lat", "lon", "key")}
    arrays |= {name: pack_texts(reports[name].to_list()) for name in ("text", "category")}
    new = Reports(study=study, count=len(reports), settings=settings)
    if topics:
        arrays["shares"] = topics.shares
        shares = np.nanmean(topics.shares, axis=0, dtype=float).tolist()
        listed = zip(shares, topics.words, strict=True)
        new.topics = [{"share": share, "words": words} for share, words in listed]
        placed = PlacedTopics(arrays["lat"], arrays["lon"], topics.shares)
        arrays["figures"] = pack_figures(draw_topics(new, placed))
    new.file = files.save_arrays(files.new_name("reports", ".npz"), arrays)
    with files.deleted_on_failure(new.file), transaction.atomic():
        Study.objects.select_for_update(no_key=True).get(pk=study.pk)
        if study_reports(study) != earlier:
            transaction.on_commit(partial(files.delete, new.file))
            return False
        Reports.objects.filter(study=study).delete()
        new.save()
    return True


def _notes(study: Study, reports: pl.DataFrame, topics: Topics | None, *, passed_over: int) -> list[str]:
    notes = [f"{passed_over:,} had no position or no words, and were passed over."] if passed_over else []
    positions = reports.select("lat", "lon").n_unique()
    if len(reports) > COARSE * positions:
        notes.append(f"They share {positions:,} positions, so they tell of an area and not of a street.")
    places = read_images(study).places
    if topics and len(places):
        placed = PlacedTopics(reports["lat"].to_numpy(), reports["lon"].to_numpy(), topics.shares)
        near = np.isfinite(placed.around(places.lat, places.lon)[:, 0]).sum()
        notes.append(f"{near:,} of {len(places):,} images have a report within {RADIUS_M:g} m.")
    return notes
