"""Merging incoming votes with those that a study already has."""

from dataclasses import dataclass, replace
from typing import Any

import polars as pl
from django.db.models import QuerySet

from scoring.base.progress import Progress
from survey.db.paging import read_pages
from survey.importing.batches import OpenImport
from survey.importing.rows import insert_rows, update_rows
from survey.importing.vote_tables import CHOICES, identity, vote_names
from survey.models import Study, Vote, Voter
from survey.tables.reading import Rows

NOT_VOID = (Vote.COUNTED, "skipped")
CONTENT_COLUMNS = ("left_id", "right_id", "choice")
STORED: dict[str, tuple[str, Any]] = {
    "question": ("question__key", pl.String),
    "name": ("name", pl.String),
    "left_id": ("left__name", pl.String),
    "right_id": ("right__name", pl.String),
    "choice": ("choice", pl.Int64),
    "voter": ("voter__name", pl.String),
    "void": ("void", pl.String),
    "status": ("status", pl.String),
    "origin": ("origin", pl.Int64),
    "pk": ("id", pl.Int64),
}
ID_REMEDY = "Give each vote an id of its own, or remove the column vote_id."


@dataclass(frozen=True)
class VoteMerge:
    """A plan of the votes to add, and of those whose status changes."""

    study: Study
    opened: OpenImport
    new: pl.DataFrame
    changes: dict[int, dict[str, str]]  # of `void`, by the vote's id

    def insert(self, progress: Progress) -> int:
        """Insert the new voters and votes, after their images and questions. Count the new voters."""
        names = self.new["voter"].drop_nulls().unique(maintain_order=True)
        voters = names.filter(~names.is_in(list(self._ids(self.study.voters.all()))))
        rows = voters.to_frame("name").with_columns(study_id=pl.lit(self.study.pk), excluded=pl.lit(""))
        insert_rows(Voter, rows, self.opened, progress)

        def ids(column: str, known: dict[str, int]) -> pl.Expr:
            return pl.col(column).replace_strict(known, default=None, return_dtype=pl.Int64)

        images = self._ids(self.study.images.all())
        rows = self.new.select(
            *("name", "choice", "voted_at", "response_ms", "random_pair"),
            *(ids(side, images) for side in ("left_id", "right_id")),
            question_id=ids("question", dict(self.study.questions.values_list("key", "pk"))),
            voter_id=ids("voter", self._ids(self.study.voters.all())),
            void=pl.col("void").fill_null(""),
            noticed=pl.lit(True),
        )
        insert_rows(Vote, rows, self.opened, progress)
        return len(voters)

    def publish(self) -> None:
        """Apply the changes of status. Call it inside `OpenImport.publishing`."""
        update_rows(Vote, self.changes)
        if self.changes or self.new.height:
            self.study.mark_changed(refit=any(change["void"] for change in self.changes.values()))

    def _ids(self, rows: QuerySet[Any]) -> dict[str, int]:
        self.opened.beat()
        return dict(rows.values_list("name", "pk"))


def name_votes(rows: Rows) -> Rows:
    """Add the columns `name`, `choice` and `void`, and keep the last of any rows that repeat a `vote_id`."""
    frame = rows.frame.with_columns(
        name=vote_names(rows.frame),
        choice=pl.col("winner").replace_strict(CHOICES, return_dtype=pl.Int64),
        void=pl.col("status").replace(list(NOT_VOID), [""] * len(NOT_VOID)),
    )
    if "vote_id" not in rows.headings:
        return replace(rows, frame=frame)
    key = (pl.col("question"), identity(pl.col("name")))
    repeat = ~pl.struct(key).is_first_distinct()
    differs = pl.struct(*key, *CONTENT_COLUMNS, "voter", "voted_at").is_first_distinct()
    replace(rows, frame=frame).refuse(repeat & differs, "vote_id", "names an earlier row too", ID_REMEDY)
    rows.mistakes.raise_if_any()
    return replace(rows, frame=frame.filter(pl.struct(key).is_last_distinct()))


def plan_votes(study: Study, rows: Rows, opened: OpenImport) -> VoteMerge:
    """Compare the rows with the study's votes, to find the new ones and the changes of status."""
    stored = _stored_votes(study, rows.frame["question"].unique().to_list(), opened)
    if stored.is_empty():
        return VoteMerge(study, opened, rows.frame, {})
    if _is_own_place_pulse_export(rows, stored):
        return VoteMerge(study, opened, rows.frame.clear(), {})
    ours, theirs = (votes.with_columns(identity=identity(pl.col("name"))) for votes in (rows.frame, stored))
    theirs = theirs.unique(["question", "identity"], keep="first")
    both = ours.join(theirs, ["question", "identity"], "left", suffix="_stored", maintain_order="left")
    known = pl.col("pk").is_not_null()
    another = pl.any_horizontal(
        pl.col(name) != pl.col(f"{name}_stored") for name in (*CONTENT_COLUMNS, "voter")
    )
    replace(rows, frame=both).refuse(known & another, "vote_id", "names another vote of the study", ID_REMEDY)
    # An import never changes a vote that was cast on this site, and never brings an undone vote back.
    changed = both.filter(
        pl.col("origin").is_not_null(),
        pl.col("status") != pl.col("status_stored"),
        pl.col("void") != pl.col("void_stored"),
        pl.col("void_stored") != Vote.UNDONE,
    )
    changes = {pk: {"void": void} for pk, void in changed.select("pk", "void").iter_rows()}
    return VoteMerge(study, opened, both.filter(~known), changes)


def _stored_votes(study: Study, keys: list[str], opened: OpenImport) -> pl.DataFrame:
    questions = list(study.questions.filter(key__in=keys).values_list("pk", flat=True))
    schema = pl.Schema({name: kind for name, (_, kind) in STORED.items()})
    fields = (field for field, _ in STORED.values())
    frames = [schema.to_frame()]
    for page in read_pages(study, Vote.objects.with_status(), "question", questions, *fields):
        frames.append(pl.DataFrame(page, schema, orient="row"))
        opened.beat()
    return pl.concat(frames)


def _is_own_place_pulse_export(rows: Rows, stored: pl.DataFrame) -> bool:
    """Whether the rows are this study's own export in Place Pulse's layout.

    That layout has no ids, voters or times, so it is recognised by the study already having every row.
    """
    if "left_lat" not in rows.headings or {"vote_id", "voter", "voted_at"} & set(rows.headings):
        return False
    content = ["question", *CONTENT_COLUMNS]
    counts = rows.frame.group_by(content).len().join(stored.group_by(content).len("stored"), content, "left")
    return (counts["len"] <= counts["stored"].fill_null(0)).all()
