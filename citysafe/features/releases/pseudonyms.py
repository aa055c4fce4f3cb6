"""Votes and voters with nothing left that ties them to a person, or to the study's own ids."""

import secrets
from collections.abc import Collection

import numpy as np
import polars as pl

CROWD = 5  # a date is kept only if this many voters share it
OTHER_STATUS = "not_counted"
EXCLUDED = "voter_excluded"


def pseudonymise(votes: pl.DataFrame, *, statuses: Collection[str]) -> pl.DataFrame:
    """Takes exported votes in order of arrival. Any status but the `statuses` may be somebody's free text.

    Voters come out shuffled, because a panel knows who came first. Each one's votes keep their order.
    """
    rng = np.random.default_rng()  # unseeded, so that nobody can undo the shuffle
    tag = secrets.token_hex(3)  # keeps two releases apart in one study
    names = votes["voter"].drop_nulls().unique().to_frame()
    ranked = votes.join(
        names.with_columns(rank=rng.permutation(names.height)), "voter", "left", maintain_order="left"
    )
    unnamed_rank = pl.Series(names.height + rng.permutation(votes.height))
    day, status = pl.col("voted_at").dt.date(), pl.col("status")
    crowded = pl.col("voter").drop_nulls().n_unique().over(day) >= CROWD
    return ranked.sort(pl.col("rank").fill_null(unnamed_rank), maintain_order=True).select(
        "left_id",
        "right_id",
        "winner",
        voter=pl.format(f"p{tag}-{{}}", pl.col("rank") + 1),
        voted_at=pl.when(crowded).then(day.cast(pl.String)),
        question="question",
        vote_id=pl.format(f"v{tag}-{{}}", pl.int_range(pl.len()) + 1),
        status=pl.when(status.is_in(list(statuses))).then(status).otherwise(pl.lit(OTHER_STATUS)),
        random_pair="random_pair",
    )


def voters_of(votes: pl.DataFrame, counted: str) -> pl.DataFrame:
    """From pseudonymised votes. The reason for an exclusion is free text, so only the fact is kept."""
    return (
        votes.drop_nulls("voter")
        .group_by("voter", maintain_order=True)
        .agg(
            excluded=pl.when((pl.col("status") == EXCLUDED).any()).then(pl.lit("excluded")),
            votes=pl.len(),
            counted_votes=(pl.col("status") == counted).sum(),
        )
    )
