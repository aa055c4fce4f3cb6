"""Which question each imported vote answers."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import polars as pl
from django.utils.text import slugify

from survey.models import Question, Study
from survey.studies import FIRST_QUESTION, add_question
from survey.tables.hints import CREATE_MISSING
from survey.tables.mistakes import TableError
from survey.tables.reading import Rows

PLACE_PULSE = {
    "safety": FIRST_QUESTION,
    "safer": FIRST_QUESTION,
    "livelier": "lively",
    "wealthier": "wealthy",
    **{
        spelling: key
        for key in ("beautiful", "lively", "wealthy", "boring", "depressing")
        for spelling in (key, f"more-{key}")
    },
}
LONGEST_KEY = 50


def with_question_keys(rows: Rows, study: Study, question: Question | None, *, may_create: bool) -> Rows:
    """`question` takes the rows that name none, and leaves out those that name another."""
    questions = list(study.questions.all())
    keys = {slugify(known.text): known.key for known in questions}
    keys |= {known.key.lower(): known.key for known in questions}

    def key_of(word: str) -> str | None:
        slug = slugify(word)
        if known := keys.get(word.lower()) or keys.get(slug):
            return known
        may_be_new = (may_create or question) and 0 < len(slug) <= LONGEST_KEY
        return PLACE_PULSE.get(slug) or (slug if may_be_new else None)

    words = rows.frame["question"]
    found = words.replace_strict(
        {word: key_of(word) for word in words.drop_nulls().unique()}, default=None, return_dtype=pl.String
    )
    unknown, has = words.is_not_null() & found.is_null(), f"It has: {', '.join(q.key for q in questions)}."
    rows.refuse(unknown, "question", "is not a question of the study", has, CREATE_MISSING)
    rows.mistakes.raise_if_any()
    frame = rows.frame.with_columns(question=found.fill_null((question or questions[0]).key))
    if question and (frame := frame.filter(question=question.key)).is_empty():
        raise TableError(f"{rows.mistakes.source} has no votes on the question {question.key}.")
    return replace(rows, frame=frame)


@contextmanager
def questions_for(study: Study, keys: list[str]) -> Iterator[list[Question]]:
    """Makes those that are missing, and takes them back if the block fails."""
    known = set(study.questions.values_list("key", flat=True))
    created = [add_question(study, key) for key in keys if key not in known]
    try:
        yield created
    except BaseException:
        for question in created:
            if not question.votes.exists():
                question.delete()
        raise
