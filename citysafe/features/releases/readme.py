"""A release's README and methods paragraph, written from its settings."""

from collections.abc import Iterator
from typing import Any

from citysafe.features.releases import layout
from citysafe.features.releases.pseudonyms import ANONYMITY_K
from scoring.base.wording import counted
from scoring.methods import METHODS
from scoring.reliability import reliability_of

Entry = dict[str, Any]

SMOOTHING = {"place": "nearby images", "time": "capture dates", "photos": "similar photos"}
DISTANCES = {
    "straight": "Distances are straight lines.",
    "walking": "Distances follow the street network, and straight lines for images that lie off it.",
}
LEFT_OUT = {
    "skipped": "skipped",
    "undone": "undone",
    "repeat": "on repeated pairs",
    "voter_excluded": "by excluded voters",
    "image_retired": "on images that were set aside",
    "picked_pairs": "by voters who chose which pairs to judge",
    "burst_excluded": "in one-sided bursts that we excluded",
    "period_excluded": "cast in periods that we excluded",
}


def paragraph(settings: Entry) -> str:
    """Write the methods paragraph, for a researcher to adapt in a paper."""
    return " ".join(_sentences(settings))


def readme(settings: Entry) -> str:
    relations = "\n".join(f"- {_relation(question)}" for question in _scored(settings))
    return f"""\
# {settings["title"]}

A release of the CitySAFE study `{settings["study"]}`, made on {settings["made_on"]}.

## Methods

{settings["methods"]}

## Files

`{layout.CODEBOOK}` explains every column, and `{layout.SETTINGS}` holds the format version, the questions,
the consent text and what the fit chose. Photos are not included; `{layout.IMAGES}` has their credit and
source. Any walking distances derive from the study's street network; where that is OpenStreetMap's, they
are © OpenStreetMap contributors, under the ODbL.

Voters and votes have pseudonyms that were made for this release alone. It holds no panel ids, background
answers, response times, times of day or notes on voters, and no date that fewer than {ANONYMITY_K} \
voters share.

## Rebuilding the scores

    citysafe reproduce THIS-FILE.zip

This checks `{layout.CHECKSUMS}`, fits the scores again from the files here, and says whether they match.

The scores were fitted from scratch to exactly the votes marked `counted`. The study's map is refitted as
votes arrive, each time from its last result, so the two can differ a little even on the same votes.

{relations}
"""


def _sentences(settings: Entry) -> Iterator[str]:
    aside = f" ({settings['retired_images']:,} more were set aside)" if settings["retired_images"] else ""
    yield f"Voters compared pairs drawn from {counted(settings['images'], 'street image')}{aside}."
    if settings["excluded_voters"]:
        yield f"We excluded {settings['excluded_voters']:,} of the {counted(settings['voters'], 'voter')}."
    for question in _scored(settings):
        yield from _collection(question, settings["images"])
        yield from _fit(question, settings)
    yield (
        "A score is 10 times the chance of beating an average image of the study, a tie counting half. "
        "It measures how a place looked to these voters, not crime or danger."
    )


def _scored(settings: Entry) -> list[Entry]:
    return [question for question in settings["questions"] if question["votes"]]


def _collection(question: Entry, images: int) -> Iterator[str]:
    votes, unnamed = question["votes"], question["votes_without_voter"]
    voters = f" by {counted(question['voters'], 'voter')}" if question["voters"] else ""
    voters += f" ({unnamed:,} with no known voter)" if question["voters"] and unnamed else ""
    yield (
        f"On “{question['text']}”, we scored {counted(votes, 'vote')}{voters}, of which "
        f"{question['ties'] / votes:.1%} were ties; an image appeared in {2 * votes / images:.1f} on average."
    )
    if question["random_pairs"] or question["adaptive_pairs"]:
        yield (
            f"Of their pairs, {question['random_pairs']:,} were drawn at random and "
            f"{question['adaptive_pairs']:,} chosen from the scores so far."
        )
    if left_out := question["not_counted"]:
        parts = [f"{n:,} {LEFT_OUT.get(status, 'for other reasons')}" for status, n in left_out.items()]
        yield f"We left out {counted(sum(left_out.values()), 'further vote')}: {_listed(parts)}."


def _fit(question: Entry, settings: Entry) -> Iterator[str]:
    fit, method = question["fit"], question["method"]
    description = METHODS[method].description
    yield f"Scores come from {description} (CitySAFE {settings['citysafe']}, method {method})."
    if sources := [SMOOTHING[name] for name in fit.get("smoothing", ())]:
        embedded = f" (embeddings: {settings['extractor']})" if "photos" in fit["smoothing"] else ""
        yield f"Each score also draws on {_listed(sources)}{embedded}."
    if question["distances"] and "place" in fit.get("smoothing", ["place"]):
        yield DISTANCES[question["distances"]]
    reliability = reliability_of(fit)
    if reliability.value is not None:
        yield f"The estimated reliability of the scores is {reliability.value:.2f}."
    yield from reliability.warnings


def _relation(question: Entry) -> str:
    if not (mapped := question["against_map"]):
        return f"`{question['key']}`: the map had no scores to compare with."
    return (
        f"`{question['key']}`: against the map's run {mapped['run']} ({mapped['method']}, "
        f"{counted(mapped['votes'], 'vote')}), the rank correlation is {mapped['rank_correlation']:.3f} and "
        f"the largest difference {mapped['largest_difference']:.2f}."
    )


def _listed(parts: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(parts[:-1]), parts[-1])))
