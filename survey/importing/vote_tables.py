"""Reading a table of votes, in any of the known layouts, into one set of columns."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from hashlib import blake2s
from pathlib import Path

import polars as pl

from scoring.base.errors import InputError
from survey.models import Vote
from survey.tables import values
from survey.tables.columns import Fault, Parsed
from survey.tables.hints import WINNER_CODES
from survey.tables.mistakes import TableError, quoted
from survey.tables.reading import Column, Headerless, Rows, read_table
from survey.tables.times import timestamp

SIDES = ("left", "right")
CHOICES = {str(label): int(choice) for choice, label in Vote.Choice.choices}
WINNER_WORDS = {word: word for word in CHOICES} | {
    **dict.fromkeys(("tie", "draw", "same", "equals"), "equal"),
    "skipped": "skip",
}
LONGEST_STATUS = Vote.void.field.max_length or 0
COUNTED_WORDS = ("valid", "ok", "accepted", "approved", "included", "complete", "completed", "finished")
NUMERIC_CODE = r"[+−-]?\d([.,]0+)?"
CITY_SAFE_VOTES = Headerless(
    {"time": r"(.*\d.*)?", "voter": ".*", "left": ".+", "right": ".+", "outcome": NUMERIC_CODE}
)
CITY_SAFE_CODES = {"-1": "left", "0": "equal", "1": "right"}
ENOUGH_FOR_BOTH_SIDES = 30  # votes, among which the left side surely wins once


def read_vote_table(
    path: Path, winner_codes: Mapping[str, str] | None, date_order: str | None, swapped: bool
) -> Rows:
    """Read a table of votes. `winner` becomes left, right, equal or skip, and `status` lower case."""
    rows = read_table(path, _columns(date_order, swapped), headerless=CITY_SAFE_VOTES)
    for side in SIDES:
        rows = rows.settle_positions(f"{side}_lat", f"{side}_lon", swapped=swapped)
    rows.refuse(pl.col("left_id") == pl.col("right_id"), "right_id", "is on the left too")
    winner = _winners(rows, winner_codes)
    rows.mistakes.raise_if_any()
    return replace(rows, frame=rows.frame.with_columns(winner=winner))


def vote_names(votes: pl.DataFrame) -> pl.Series:
    """Name each vote: by its `vote_id`, or else by a serial number and a hash of its content.

    The hash also covers how many equal rows came before. Stored votes are recognised by it, so it must never
    change. The serial number is not part of the identity: it keeps inserts at the end of the index, where
    hashes alone would rewrite the whole index in every batch.
    """
    if not votes["vote_id"].has_nulls():
        return votes["vote_id"]
    moment = pl.col("voted_at").dt.epoch("us").cast(pl.String)
    parts = (pl.col("voter"), pl.col("left_id"), pl.col("right_id"), pl.col("winner"), moment)
    content = pl.concat_str([part.fill_null("") for part in parts], separator="\0")
    rows = votes.select("question", unnamed=pl.col("vote_id").is_null(), content=content)
    contents = rows.select(pl.concat_str("content", _repeats(rows), separator="\0").cast(pl.Binary))
    hashes = pl.concat(
        pl.Series([blake2s(content, digest_size=10).hexdigest() for content in part.to_series().to_list()])
        for part in contents.iter_slices(100_000)
    )
    serials = pl.int_range(1, votes.height + 1, eager=True).cast(pl.String).str.zfill(8)
    return votes["vote_id"].fill_null("v" + serials + "_" + hashes)


def identity(name: pl.Expr) -> pl.Expr:
    """Strip the serial number from a derived name, leaving the part that identifies the vote."""
    is_derived = name.str.contains(r"^v[0-9]{8}_[0-9a-f]{20}$")
    return pl.when(is_derived).then(name.str.slice(len("v00000000"))).otherwise(name)


def _repeats(rows: pl.DataFrame) -> pl.Series:
    """Count the equal rows before each row. Only duplicates are grouped, which is much quicker."""
    numbered = rows.with_row_index().filter(rows.hash_rows().is_duplicated())
    repeats = numbered.select(pl.int_range(pl.len()).over(rows.columns)).to_series()
    return pl.zeros(rows.height, pl.Int64, eager=True).scatter(numbered["index"], repeats)


def _columns(date_order: str | None, swapped: bool) -> list[Column]:
    columns = []
    for side in SIDES:
        aliases = (side, f"id_{side}", f"{side}_image", f"image_{side}", f"{side}_image_id", f"{side}_photo")
        columns.append(Column(f"{side}_id", values.identifier, aliases, required=True))
    winners = ("choice", "outcome", "label", "result", "vote", "answer")
    voters = ("voter_id", "voter_uniqueid", "worker", "worker_id", "participant", "participant_id")
    times = ("timestamp", "datetime", "created_at", "date", "day", "time")
    columns += [
        Column("winner", values.text, winners, required=True),
        Column("voter", values.optional_identifier, (*voters, "respondent", "user", "user_id", "performer")),
        Column("voted_at", partial(_time_of_vote, order=date_order), times, clock_aliases=["time"]),
        Column("question", values.optional_identifier, ("category", "study_question")),
        Column("vote_id", values.optional_identifier),
        Column("status", _status),
        Column("response_ms", values.whole_number, ("response_time_ms", "duration_ms", "rt_ms")),
        Column("random_pair", values.boolean),
    ]
    for side in SIDES:
        lat, lon = (
            [form for word in words for form in (f"{side}_{word}", f"{word}_{side}")]
            for words in (("lat", "latitude"), ("long", "lon", "lng", "longitude"))
        )
        columns += values.position_columns(f"{side}_lat", f"{side}_lon", lat, lon, swapped=swapped)
    return columns


def _time_of_vote(cells: pl.Series, order: str | None) -> Parsed:
    """Parse times, refusing a bare year: in a vote, 1830 is more likely a clock time or milliseconds."""
    parsed = timestamp(cells, order)
    bare = Fault(
        (cells.str.len_bytes() == len("1830")) & parsed.values.is_not_null(),
        "is not a date",
        "If the column holds response times, call it response_ms.",
    )
    return Parsed(parsed.values, [*parsed.faults, bare])


def _status(cells: pl.Series) -> Parsed:
    """Parse statuses. Any word but “counted” excludes a vote, so its plain synonyms are read as “counted”."""
    words = cells.str.to_lowercase().replace(COUNTED_WORDS, Vote.COUNTED)
    parsed = values.optional_text(words, LONGEST_STATUS)
    unclear = Fault(
        words.str.contains(r"^(\d+(\.0)?|true|false|yes|no)$"),
        "does not say whether the vote counts",
        "Write “counted” or the reason why not, or rename the column.",
    )
    return Parsed(parsed.values, [*parsed.faults, unclear])


def _winners(rows: Rows, codes: Mapping[str, str] | None) -> pl.Series:
    """Read each winner as a word, a code or the id of one of the two images."""
    frame = rows.frame
    spellings = frame["winner"].unique()
    meanings = WINNER_WORDS | _codes(rows, codes)
    meant = pl.Series([meanings.get(_plain_code(word)) for word in spellings], dtype=pl.String)
    winner = frame["winner"].replace_strict(spellings, meant)
    named = frame["winner"].str.normalize("NFC") if winner.has_nulls() else frame["winner"]
    is_left, is_right = named == frame["left_id"], named == frame["right_id"]
    numeric = winner.is_null() & named.str.contains(f"^{NUMERIC_CODE}$")
    # Only crowd-kit's heading, `label`, shows that a 1 or a 2 is an image's id and not a code.
    if rows.headings["winner"].lower() == "label" or (winner.is_null() & ~numeric).any():
        winner = winner.fill_null(pl.select(pl.when(is_left).then(pl.lit("left"))).to_series())
        winner = winner.fill_null(pl.select(pl.when(is_right).then(pl.lit("right"))).to_series())
    rows.refuse(winner.is_null() & numeric, "winner", "is a number whose meaning is not known", WINNER_CODES)
    says = "is not left, right, equal, skip or the id of one of the two images"
    rows.refuse(winner.is_null() & ~numeric, "winner", says, WINNER_CODES)
    return winner


def _codes(rows: Rows, codes: Mapping[str, str] | None) -> dict[str, str]:
    """Return the meaning of each winner code: the user's, or City-SAFE's for its headerless layout."""
    if codes:
        if unknown := set(codes.values()) - set(CHOICES):
            raise InputError(f"A winner code cannot mean {quoted(min(unknown))}, only {', '.join(CHOICES)}.")
        return {_plain_code(code): choice for code, choice in codes.items()}
    if not rows.headerless:
        return {}
    used = set(map(_plain_code, rows.frame["winner"].unique()))
    if "-1" not in used and rows.frame.height >= ENOUGH_FOR_BOTH_SIDES:
        raise TableError(
            f"{rows.mistakes.source} has no -1 among its outcomes, as City-SAFE has.", WINNER_CODES
        )
    return CITY_SAFE_CODES


def _plain_code(code: str) -> str:
    """Normalise a code, so that “+1”, “1.0” and “1” are equal."""
    word = code.strip().lower().replace("−", "-").removeprefix("+")
    whole, _, fraction = word.replace(",", ".").partition(".")
    return whole if whole.lstrip("-").isdigit() and not fraction.strip("0") else word
