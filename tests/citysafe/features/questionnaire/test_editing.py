"""Nothing that an editor typed is lost: not by a rewording, another section or another tab."""

import hashlib

import pytest
from django.test import Client

from survey.models import Panel, Study
from survey.translations import is_correction
from survey.voting.consent import current_consent
from tests.builders import add_images, staff_client
from tests.citysafe.console.pages import agree
from tests.citysafe.features.questionnaire.forms import Tab
from tests.citysafe.features.voting.calls import Api
from tests.citysafe.features.voting.people import use_panel

BASE = "/console/studies/town/"
SURVEY, TRANSLATIONS = BASE + "survey/", BASE + "survey/translations/"
TERMS, TERMOS = "We keep your votes for 2 years.", "Guardamos os seus votos por 2 anos."


@pytest.fixture
def editor(study):
    add_images(study, 2)
    return staff_client(study)


def field(text, language="pt"):
    return f"{language}-{hashlib.sha256(text.encode()).hexdigest()[:12]}"


def translate(editor, texts):
    return Tab(editor, TRANSLATIONS).send({field(text): translated for text, translated in texts.items()})


def edit(editor, part, **typed):
    return Tab(editor, SURVEY).send({"part": part} | {f"{part}-{name}": text for name, text in typed.items()})


def in_portuguese():
    return Client().get("/s/town/?lang=pt").text


def stored():
    return Study.objects.get()


def test_one_character_more_in_the_default_consent_keeps_it_in_portuguese(study, editor):
    saved = edit(editor, "consent", text=current_consent(study).text + "!")
    assert ("Guardamos as suas" in in_portuguese(), "We store" in in_portuguese()) == (True, False)
    assert set(study.consents.get(version=2).translations) == {"pt", "es"}
    assert "Translations made for an earlier wording: 2." in saved.text


def test_a_changed_consent_shows_its_old_translation_above_the_new_wording_until_that_is_checked(
    study, editor
):
    assert "not translated into: Português, Español" in edit(editor, "consent", text=TERMS).text
    assert "Guardamos" not in in_portuguese()
    translate(editor, {TERMS: TERMOS})
    longer = TERMS.replace("2", "9")
    edit(editor, "consent", text=longer)
    assert (TERMOS in in_portuguese(), longer in in_portuguese()) == (True, True)
    page = Tab(editor, TRANSLATIONS)
    assert (page.values[field(longer)], "Made for an earlier wording" in page.text) == (TERMOS, True)
    assert "earlier wording" in page.send({field("Town"): "Vila"}).text
    assert "earlier wording" not in Tab(editor, TRANSLATIONS).send({f"{field(longer)}-right": "on"}).text
    assert (TERMOS in in_portuguese(), longer in in_portuguese(), stored().consent_version) == (
        True,
        False,
        4,
    )


def test_a_corrected_text_keeps_its_translations_in_use(study, editor, cli):
    age = study.background_questions.create(text="Your aje", options=["Yung", "Old"])
    translate(editor, {"Your aje": "Idade", "Yung": "Jovem", "Town": "Vila"})
    edit(editor, f"background{age.pk}", text="Your age?", options="Child\nOld\nYoung")
    edit(editor, f"question{study.question().pk}", text="Which place looks SAFER?")
    Tab(editor, BASE + "settings/").send({"title": "Town!"})
    cli("study", "set", "town", "--title", "Towns")
    assert [
        words for words in ("Idade", "Jovem", "Vila", "mais seguro") if words not in in_portuguese()
    ] == []


def test_a_question_with_a_new_meaning_keeps_its_translation_out_of_sight_until_it_is_checked(study, editor):
    part = f"question{study.question().pk}"
    edit(editor, part, text="Which is cleaner?")
    assert "mais seguro" not in in_portuguese()
    translate(editor, {"Which is cleaner?": "Qual é mais limpo?"})
    edit(editor, part, text="Which is dirtier?")
    assert "untranslated text in place of 1" in edit(editor, part, text="Which is tidier?").text
    assert "mais limpo" not in in_portuguese()
    page = Tab(editor, TRANSLATIONS)
    assert page.values[field("Which is tidier?")] == "Qual é mais limpo?"
    page.send({f"{field('Which is tidier?')}-right": "on"})
    assert "mais limpo" in in_portuguese()


@pytest.mark.parametrize(
    ("before", "after"), [("safe", "unsafe"), ("18-24", "18-25"), ("<18", ">18"), ("more safe", "less safe")]
)
def test_a_small_change_of_meaning_is_no_correction(before, after):
    assert not is_correction(before, after)


def test_a_stale_translations_form_keeps_newer_translations(study, editor):
    stale = Tab(editor, TRANSLATIONS)
    translate(editor, {"Town": "Vila", "Which place looks safer?": "Qual é mais seguro?"})
    assert "Saved 1 translation." in stale.send({field("Town", "es"): "Pueblo"}).text
    assert stored().translations == {
        "pt": {"Town": "Vila", "Which place looks safer?": "Qual é mais seguro?"},
        "es": {"Town": "Pueblo"},
    }
    editor.post(TRANSLATIONS, {field("Town"): ""})
    assert "Vila" in in_portuguese()
    translate(editor, {"Town": ""})
    assert "Vila" not in in_portuguese()


@pytest.mark.parametrize(
    ("page", "name", "value"),
    [
        (TRANSLATIONS, field("Town"), lambda: stored().translations["pt"]["Town"]),
        (SURVEY, "consent-text", lambda: current_consent(stored()).text),
        (BASE + "recruitment/", "completed_code", lambda: Panel.objects.get().completed_code),
        (BASE + "settings/", "title", lambda: stored().title),
    ],
)
def test_a_field_that_two_editors_changed_shows_both_values_and_is_saved_only_when_asked_again(
    study, editor, page, name, value
):
    use_panel(study)
    first, second = Tab(editor, page), Tab(editor, page)
    first.send({name: "Hers"})
    refused = second.send({name: "His"})
    assert (value(), refused.values[name], "changed this to “Hers”" in refused.text) == ("Hers", "His", True)
    refused.send()
    assert value() == "His"


def test_stale_forms_leave_alone_what_they_did_not_touch(study, editor, admin_client):
    use_panel(study)
    pages = (SURVEY, BASE + "recruitment/", BASE + "settings/")
    survey, recruitment, settings = (Tab(editor, page) for page in pages)
    admin = Tab(admin_client, f"/admin/survey/study/{study.pk}/change/")
    edit(editor, "length", quota=20)
    edit(editor, "consent", text=TERMS)
    Tab(editor, pages[1]).send({"required": "on"})
    Tab(editor, pages[2]).send({"method": "wins"})
    survey.send({"length-attention_checks": 1})
    recruitment.send({"no_consent_code": "NO"})
    settings.send({"title": "City"})
    admin.send({"contact": "study@example.org"})
    now = stored()
    assert (now.quota, now.attention_checks, current_consent(now).text) == (20, 1, TERMS)
    assert (now.panel.required, now.panel.no_consent_code) == (True, "NO")
    assert (now.method, now.title, now.contact) == ("wins", "City", "study@example.org")


def test_what_was_typed_about_a_text_that_has_since_gone_is_handed_back(study, editor):
    age = study.background_questions.create(text="Age", options=["Young", "Old"])
    survey, translations = Tab(editor, SURVEY), Tab(editor, TRANSLATIONS)
    agree(editor.post(f"{SURVEY}background/{age.pk}/remove/"))
    refused = survey.send({f"background{age.pk}-text": "Your age", "length-quota": 9})
    assert ("“Your age”" in refused.text, refused.values["length-quota"], stored().quota) == (True, "9", None)
    assert "Saved: length" in refused.send().text
    assert "“Idade”" in translations.send({field("Age"): "Idade"}).text


def test_one_save_button_saves_every_edited_section_and_names_them(study, editor):
    typed = {"consent-text": TERMS, "length-quota": 9, "question-key": "lively", "question-text": "Livelier?"}
    typed |= {f"question{study.question().pk}-retired": "on", "part": "length"}
    refused = Tab(editor, SURVEY).send(typed | {"details-contact": "nobody"})
    assert ("Nothing was saved" in refused.text, refused.values["consent-text"]) == (True, TERMS)
    assert (stored().quota, stored().consent_version, study.questions.count()) == (None, 1, 1)
    for _ in range(2):  # a double click
        saved = refused.send({"details-contact": "", "part": "length"})
        named = "the new question lively; the question safer; length and quality checks; the consent text."
        assert f"Saved: {named} The consent text is now version 2" in saved.text
    assert (stored().quota, current_consent(stored()).text, study.questions.count()) == (9, TERMS, 2)


@pytest.mark.parametrize("page", [SURVEY, TRANSLATIONS, BASE + "settings/"])
def test_an_untouched_form_says_that_nothing_was_saved(study, editor, page):
    study.background_questions.create(text="Age", options=["Young", "Old"])
    assert "Nothing had changed" in Tab(editor, page).send({"part": "consent"}).text
    assert stored().consent_version == 1


def test_deleting_a_question_that_has_answers_asks_first(study, editor):
    age = study.background_questions.create(text="Age", options=["Young", "Old"])
    Api(study).post("voters/", consent=True, answers={age.pk: "Old"})
    asking = editor.post(f"{SURVEY}background/{age.pk}/remove/")
    assert (age.answers.count(), "Answers so far: 1" in asking.text) == (1, True)
    assert "Deleted “Age” and its 1 answer." in agree(asking, follow=True).text
