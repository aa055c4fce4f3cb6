"""Disclosure control: which groups of voters may be shown without exposing a few people."""

from collections.abc import Iterable, Mapping

LEAST_VOTERS = 10

Group = tuple[str, str]  # a background question, and an answer to it


def showable_groups(
    answers: Mapping[str, Mapping[str, Iterable[int]]], everyone: set[int]
) -> dict[Group, set[int]]:
    """Choose the groups that are safe to show beside the scores of `everyone`.

    Scores are roughly sums of votes, so subtracting shown groups from each other, or from the whole, must not
    leave a small group either.
    """
    shown: dict[Group, set[int]] = {}
    known = [set(), everyone]
    for topic, by_answer in answers.items():
        groups = {answer: everyone.intersection(voters) for answer, voters in by_answer.items()}
        kept = {
            answer: voters
            for answer, voters in groups.items()
            if voters and not any(_is_few(voters ^ other) for other in known)
        }
        while kept and (_overlap_closely(kept.values()) or _leaves_few(kept.values(), known)):
            del kept[min(kept, key=lambda answer: len(kept[answer]))]
        shown |= {(topic, answer): voters for answer, voters in kept.items()}
        known += [*kept.values(), *(everyone - voters for voters in kept.values())]
        known.append(set().union(*kept.values()))
    return shown


def _is_few(voters: set[int]) -> bool:
    return 0 < len(voters) < LEAST_VOTERS


def _overlap_closely(groups: Iterable[set[int]]) -> bool:
    """Whether two groups differ by only a few voters, as they can where several answers may be ticked."""
    listed = list(groups)
    return any(_is_few(one ^ other) for at, one in enumerate(listed) for other in listed[:at])


def _leaves_few(groups: Iterable[set[int]], known: list[set[int]]) -> bool:
    together: set[int] = set().union(*groups)
    return any(_is_few(together ^ other) for other in known)
