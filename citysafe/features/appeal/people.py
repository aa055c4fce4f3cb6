"""Recognising, in a later import of traces, the people whom a study already has.

Names are stored only as keyed hashes. A sub-folder or a `person` column gives a person's name. When a folder
holds just one person's files, as `ana/gps` does, any part of its path may be the name, so the whole path is
kept.
"""

import json
import re
import unicodedata
from collections.abc import Iterator, Sequence

from citysafe.features.appeal.traces import Found, Person
from models_ml.appeal.events import Events, merge_people
from survey.models import Study
from survey.voting.tokens import signature

DATED = re.compile(r"(19|20)\d\d([-_. ]?\d\d){0,2}")

Key = tuple[str, ...]
Hashes = list[list[str]]  # for each person


def add_people(
    study: Study, stored: tuple[Events, Hashes] | None, found: Found
) -> tuple[Events, Hashes, list[str]]:
    """Merge new traces' events with the stored ones. Return all events, the people's hashes, and notes."""

    def hashed(keys: Iterator[Key]) -> list[str]:
        texts = (
            json.dumps([study.pk, *(unicodedata.normalize("NFC", part) for part in key)]) for key in keys
        )
        return [signature("trace person", text.encode()).hex() for text in texts]

    own = [hashed(_known_as(person, is_alone=len(found.people) == 1)) for person in found.people]
    if stored is None:
        return found.events, own, []
    events, known = stored
    number_of = {digest: number for number, digests in enumerate(known) for digest in digests}
    matches = (
        [number_of[each] for each in hashed(_looked_up_as(person)) if each in number_of]
        for person in found.people
    )
    namesakes = {index: numbers[0] for index, numbers in enumerate(matches) if numbers}
    merged, numbers = merge_people(events, found.events, namesakes)
    known = [*known, *([] for _ in range(merged.people - len(known)))]
    for number, digests in zip(numbers, own, strict=True):
        known[number] = sorted({*known[number], *digests})
    return merged, known, [_note(numbers, events.people)]


def _known_as(person: Person, *, is_alone: bool) -> Iterator[Key]:
    """Yield the keys under which a person is stored."""
    if person.name:
        yield "name", person.name
    elif person.folders and not person.is_one_file:  # a file may lie among other people's
        yield "path", *person.folders
        if is_alone:
            yield "last folder", person.folders[-1]


def _looked_up_as(person: Person) -> Iterator[Key]:
    """Yield the keys under which a person may have been stored before, the likeliest first."""
    folders = person.folders
    if person.name:
        if DATED.fullmatch(person.name):  # as in ana/2022
            yield from _owners_of(folders)
        yield "name", person.name
        yield "last folder", person.name
    else:
        yield from _owners_of(folders)
        if folders and DATED.fullmatch(folders[-1]):
            yield from _owners_of(folders[:-1])


def _owners_of(folders: Sequence[str]) -> Iterator[Key]:
    if not folders:
        return
    yield "path", *folders
    yield from (("name", folder) for folder in reversed(folders))
    yield ("last folder" if len(folders) == 1 else "path"), folders[-1]


def _note(numbers: list[int], earlier: int) -> str:
    returning = len({number for number in numbers if number < earlier})
    new = len(set(numbers)) - returning
    advice = " To add to someone's traces, keep the name of their folder, or of their person." * bool(new)
    return f"People whom the study already had: {returning:,}. New people: {new:,}.{advice}"
