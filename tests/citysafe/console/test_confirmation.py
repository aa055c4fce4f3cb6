import pytest
from django.http import HttpResponse

from citysafe.console.confirmation import confirm
from citysafe.features.districts.shapes import import_districts
from citysafe.models import Districts
from survey.models import Study
from tests.builders import add_images, staff_client
from tests.citysafe.console.pages import agree, answer_to, is_asking, said, url
from tests.citysafe.features.maps.mapped import districts_file
from tests.citysafe.features.voting.people import recruit, use_panel


@pytest.fixture
def editor(study):
    return staff_client(study)


def test_districts_go_only_after_a_confirmation_that_names_them(study, editor, tmp_path):
    import_districts(study, districts_file(tmp_path))
    asking = editor.post(url(study, "remove-districts"), {"confirmed": "yes"})
    assert "3 districts" in asking.text
    assert Districts.objects.exists()
    assert "have been removed" in said(agree(asking))
    assert not Districts.objects.exists()


def test_a_confirmation_does_not_cover_what_has_changed_since(study, editor, tmp_path):
    import_districts(study, districts_file(tmp_path))
    page = "http://testserver" + url(study, "map")
    asking = editor.post(url(study, "remove-districts"), headers={"Referer": page})
    Districts.objects.update(count=24)
    again = agree(asking)
    assert is_asking(again)
    assert "has changed since" in again.text
    assert Districts.objects.exists()
    Districts.objects.all().delete()
    late = agree(again)
    assert (late.url, said(late)) == (page, "There are no districts to remove.")


def test_what_was_typed_passes_through_and_cancel_returns_to_it(study, editor, rf):
    def view(data):
        request = rf.post("/", data)
        request.user = study.members.get().user
        form = lambda: HttpResponse(request.POST["text"])  # noqa: E731
        return confirm(request, study, "Save?", ["A translation"], button="Save", form_page=form)

    typed = {"text": ['<b>"one"\ntwo'], "ticked": ["1", "2"]}
    answer = answer_to(view(typed))
    assert answer.items() >= typed.items()
    assert view(answer) is None
    assert view(answer | {"cancelled": ""}).text == typed["text"][0]


@pytest.mark.parametrize("state", ["paused", "closed"])
def test_stopping_a_study_asks_while_paid_participants_are_under_way(study, editor, state):
    add_images(study, 4)
    use_panel(study)
    recruit(study)
    asking = editor.post(url(study, "state"), {"state": state})
    assert ("1 participant." in asking.text, Study.objects.get().state) == (True, "open")
    agree(asking)
    assert Study.objects.get().state == state
