"""Every place that shows reliability says the same true thing."""

import io

import numpy as np
import pytest
from django.db.models import F, Q

from citysafe.features.analysis.sections.scores import scores
from citysafe.features.maps.catalogue import map_catalogue
from citysafe.features.releases.writing import write_release
from citysafe.features.scores.sheet import score_sheet
from scoring.base.progress import no_progress
from survey.models import Vote
from tests.builders import add_images, add_votes, staff_client
from tests.citysafe.console.pages import url


def keep_apart(images):
    middle = images[10].pk
    Vote.objects.filter(Q(left__lt=middle) ^ Q(right__lt=middle)).delete()


def flip_coins(images):
    ids = np.array(Vote.objects.values_list("pk", flat=True))
    flipped = ids[np.random.default_rng(0).random(len(ids)) < 0.5]
    Vote.objects.filter(pk__in=flipped.tolist()).update(choice=-F("choice"))


@pytest.mark.parametrize(
    ("spoil", "state", "words"),
    [
        (keep_apart, "unlinked", "2 groups with no vote between them"),
        (flip_coins, "chance", "no better than coin flips"),
    ],
)
def test_no_figure_and_no_promise_is_given_where_none_would_be_true(study, cli, spoil, state, words):
    images = add_images(study, 20, photos=False)
    add_votes(study, 600)
    spoil(images)
    printed, client, question = cli("score", "town").stdout, staff_client(study), study.question()
    answer = client.get("/api/v1/studies/town/scores/").json()
    shown = {
        "command": printed,
        "overview": client.get(url(study, "overview")).text,
        "runs": client.get(url(study, "runs")).text,
        "report": str(scores(question, score_sheet(question)).figures[0]),
        "release": write_release(study, io.BytesIO(), no_progress).settings["methods"],
        "api": " ".join(answer["reliability"]["warnings"]),
        "map": " ".join(map_catalogue(question, member=False)["warnings"]),
    }
    assert [place for place, text in shown.items() if words not in text] == []
    claims = ("would bring it", "Reliability so far", "Votes to go", "reliability of the scores is")
    assert [(place, claim) for place, text in shown.items() for claim in claims if claim in text] == []
    assert (answer["reliability"]["state"], answer["reliability"]["value"]) == (state, None)


def test_a_sound_study_gets_its_figure_and_no_warning(study, cli):
    add_images(study, 60, photos=False)
    add_votes(study, 300)
    printed, client = cli("score", "town").stdout, staff_client(study)
    given = client.get("/api/v1/studies/town/scores/").json()["reliability"]
    assert (given["state"], given["warnings"]) == ("measured", [])
    assert f"Reliability so far: {given['value']:.2f}." in printed
    assert f"<dd>{given['value']:.2f}</dd>" in client.get(url(study, "overview")).text
