"""Find street classes and scene attributes by prompting the tagger.

docs/analysis.md says how the margins were set.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from models_ml.contract import Photo
from models_ml.semantics.tagger import Tagger

ATTRIBUTES_PER_PHOTO = 10


class Rule(NamedTuple):
    """A class is present where its prompts' mean log-odds exceed those of its foils by the margin."""

    margin: float
    prompts: tuple[str, ...]
    foils: tuple[str, ...] = (
        "a street",
        "a road",
        "a photo of a city",
        "a view from a car",
        "a place outdoors",
    )


STREET_CLASSES = {
    "car": Rule(
        2.0, ("a street with cars", "a street with parked cars"), ("an empty street", "an empty road")
    ),
    "crosswalk": Rule(-1.0, ("a street with a crosswalk", "zebra crossing stripes on the road")),
    "traffic sign": Rule(1.7, ("a street with road signs",)),
    "overhead wires": Rule(2.5, ("a street with utility poles and overhead wires",)),
    "house": Rule(2.7, ("a street with houses",)),
    "brick building": Rule(
        1.2,
        ("a street with red brick buildings",),
        ("a street with buildings", "a street with wooden houses"),
    ),
    "tree": Rule(-2.7, ("a street with trees",), ("a street", "a street with buildings")),
    "fence": Rule(3.0, ("a street with a fence",)),
    "guard rail": Rule(
        0.3,
        ("a road with a guard rail", "a road with a concrete barrier"),
        ("a road", "a road with trees", "a street"),
    ),
    "bridge or tunnel": Rule(
        0.0,
        ("a road under an overpass", "the underside of a bridge", "an elevated viaduct"),
        ("a highway", "an open road", "a street"),
    ),
    "highway": Rule(0.0, ("a highway", "a motorway with several lanes"), ("a street", "a city street")),
    "snow": Rule(4.2, ("a street with snow",)),
    "night": Rule(2.0, ("a street at night",), ("a street in daylight",)),
}

# Those of the SUN scene attributes (Patterson and Hays, 2012) that a street can have, by prompt.
_ATTRIBUTES = {
    "a place for {}": "driving, biking, transporting things or people, touring, hiking, playing, sports, "
    "exercise, socializing, congregating, waiting in line, shopping, conducting business, working, eating, "
    "farming, constructing, boating",
    "a place with {}": "fencing, railing, wire, railroad, trees, grass, vegetation, shrubbery, foliage, "
    "leaves, flowers, asphalt, pavement, shingles, brick, tiles, concrete, metal, wood, stone, dirt, glass, "
    "still water, snow, clouds, natural light, direct sun, electric lighting, a far-away horizon, no horizon",
    "a place that looks {}": "aged, glossy, damp, dry, dirty, rusty, warm, cold, natural, man-made, open, "
    "semi-enclosed, enclosed, symmetrical, cluttered, scary, soothing, stressful",
}
SCENE_ATTRIBUTES = {
    name.removeprefix("a "): prompt.format(name)
    for prompt, names in _ATTRIBUTES.items()
    for name in names.split(", ")
}


class StreetTags:
    """A `Describer` of street classes. A photo's classes never depend on the other photos."""

    source = "the SigLIP tagger"
    names = tuple(STREET_CLASSES)

    def __init__(self, tagger: Tagger) -> None:
        self._tagger = tagger

    def describe(self, photos: Sequence[Photo]) -> np.ndarray:
        rules = STREET_CLASSES.values()
        prompts = sorted({prompt for rule in rules for prompt in (*rule.prompts, *rule.foils)})
        scores = self._tagger.scores(photos, prompts)

        def mean(some: Sequence[str]) -> np.ndarray:
            return scores[:, [prompts.index(prompt) for prompt in some]].mean(axis=1)

        return np.column_stack([mean(rule.prompts) - mean(rule.foils) > rule.margin for rule in rules])


class SceneAttributes:
    """A `Describer` that gives each photo the ten scene attributes that fit it best."""

    source = StreetTags.source
    names = tuple(SCENE_ATTRIBUTES)

    def __init__(self, tagger: Tagger) -> None:
        self._tagger = tagger

    def describe(self, photos: Sequence[Photo]) -> np.ndarray:
        scores = self._tagger.scores(photos, list(SCENE_ATTRIBUTES.values()))
        return (-scores).argsort(axis=1).argsort(axis=1) < ATTRIBUTES_PER_PHOTO
