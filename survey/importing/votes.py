"""Importing votes, with the voters, images and questions that they bring."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path

from scoring.base.progress import Progress, no_progress
from scoring.base.wording import counted
from survey.importing.batches import open_import
from survey.importing.positions import Position
from survey.importing.summary import ImportSummary
from survey.models import Question, Study


def import_votes(
    study: Study,
    path: str | Path,
    *,
    question: Question | None = None,
    winner_codes: Mapping[str, str] | None = None,
    create_missing: bool = False,
    swap_coordinates: bool | None = None,
    date_order: str | None = None,
    landmarks: Iterable[Position] = (),
    progress: Progress = no_progress,
) -> ImportSummary:
    """Import a table of votes. It is all or nothing, and safe to repeat.

    `winner_codes` says what the file's codes mean, as in {"1": "left", "2": "right"}. `create_missing`
    creates the images and questions that the study lacks. `swap_coordinates` and `landmarks` are as in
    `import_images`.
    """
    from survey.importing.image_merging import ImageMerge
    from survey.importing.vote_merging import name_votes, plan_votes
    from survey.importing.vote_references import plan_images, questions_for, with_question_keys
    from survey.importing.vote_tables import read_vote_table

    progress("Reading the table", 0)
    table = read_vote_table(Path(path), winner_codes, date_order, bool(swap_coordinates))
    brings_images = create_missing or {"left_lat", "right_lat"} <= set(table.headings)
    is_export = {"vote_id", "status"} <= set(table.headings)
    asked = with_question_keys(table, study, question, may_create=brings_images or is_export)
    rows = name_votes(asked)
    # The stack exits last, so that after a failure new questions are deleted once their votes are gone.
    with ExitStack() as new_questions, open_import(study, Path(path).name, progress) as opened:
        progress("Comparing with the study", 0)
        images = ImageMerge(study, opened, landmarks)
        plan_images(rows, images, may_create=brings_images, check_positions=swap_coordinates is None)
        votes = plan_votes(study, rows, opened)
        rows.mistakes.raise_if_any()
        keys = votes.new["question"].unique(maintain_order=True).to_list()
        created = new_questions.enter_context(questions_for(study, keys))
        images.insert(progress)
        new_voters = votes.insert(progress)
        with opened.publishing():
            images.publish()
            votes.publish()
    notes = [*table.notes(), *(f"Added the question {new.key}: {new.text}" for new in created)]
    if left_out := table.frame.height - asked.frame.height:
        notes.append(f"Left out {counted(left_out, 'vote')} on other questions.")
    if void := votes.new["void"].fill_null("").ne("").sum():
        notes.append(f"{counted(int(void), 'vote')} will not count, as the column status says.")
    voters = rows.frame["voter"].unique()
    if voters.str.to_lowercase().n_unique() < len(voters):
        notes.append("Some voters' ids differ only in letter case. They were kept apart.")
    added, updated = votes.new.height, len(votes.changes)
    unchanged = asked.frame.height - added - updated
    return ImportSummary(
        tuple(notes),
        noun="vote",
        added=added,
        updated=updated,
        unchanged=unchanged,
        new_images=len(images.new),
        new_voters=new_voters,
    )
