"""A message says what did happen."""

import pytest
from django.urls import reverse

from citysafe.features.predictor.jobs import training_work
from citysafe.models import Job
from citysafe.runtime.queue import enqueue
from survey.models import Vote
from survey.studies import exclude_voters, retire_images
from tests.builders import add_images, add_votes, staff_client
from tests.citysafe.console.pages import said, url


@pytest.mark.parametrize(
    ("page", "first", "second"),
    [
        ("change-models", {"name": "rcnn"}, {"name": "rcnn-tiny"}),
        ("analysis", {"tag": "", "segmenter": ""}, {"tag": "", "segmenter": "some/segmenter"}),
    ],
)
def test_a_request_is_refused_in_words_while_another_of_its_kind_is_open(study, page, first, second):
    editor = staff_client(study)
    editor.post(url(study, page), first, follow=True)
    message = said(editor.post(url(study, page), second))
    assert "Nothing was started" in message
    assert "queued" not in message
    assert Job.objects.count() == 1


def test_automatic_work_gives_way_to_an_open_job(study):
    asked = enqueue(training_work(study.question(), "rcnn-tiny"))
    assert enqueue(training_work(study.question(), "rcnn", stamp="300 votes")) == asked


def test_letting_voters_or_images_back_names_the_votes_that_an_imported_status_keeps_out(study):
    first, _ = add_images(study, 2, photos=False)
    add_votes(study, 10, voters=2)
    voter, editor = study.voters.get(name="voter0"), staff_client(study)
    voter.votes.update(void="voter_excluded")
    exclude_voters(study.voters.filter(pk=voter.pk), "as imported")
    page = editor.post(url(study, "exclude-voters"), {"voter": voter.pk, "restore": ""}, follow=True).text
    assert "Still not counted: 5 votes, imported with the status “voter_excluded”" in page
    assert "who count again" not in page
    assert Vote.objects.counted().count() == 5

    retire_images(study.images.filter(pk=first.pk), "as imported")
    assert "Still not counted: 5 votes" in said(
        editor.post(url(study, "photos"), {"image": first.pk, "restore": ""})
    )


def test_the_admin_names_those_votes_too(study, admin_client):
    first, _ = add_images(study, 2, photos=False)
    voter = add_votes(study, 1)[0].voter
    voter.votes.update(void="speeder")
    for table, action, row in (("voter", "count_votes", voter), ("image", "restore", first)):
        asked = {"action": action, "_selected_action": row.pk}
        page = admin_client.post(reverse(f"admin:survey_{table}_changelist"), asked, follow=True)
        assert "Still not counted: 1 vote," in page.text
