"""The Survey page, and a small study's last turns, in Chromium."""

from playwright.sync_api import expect

from survey.models import Study
from tests.citysafe.features.voting.people import use_panel
from tests.citysafe.features.voting.voting_page import LEFT, press


def test_one_save_takes_two_sections_and_leaving_unsaved_text_asks(visit):
    page, asked = visit(0, "/console/studies/town/survey/", start=False, staff=True), []
    page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.dismiss()))
    page.fill("#id_consent-text", "Our terms.")
    page.fill("#id_length-quota", "12")
    page.get_by_role("link", name="Translations").click(no_wait_after=True)
    expect(page.locator("#id_consent-text")).to_have_value("Our terms.")
    page.click("#save-length")
    expect(page.locator(".message.success")).to_contain_text("length and quality checks; the consent text")
    page.get_by_role("link", name="Translations").click()
    expect(page.locator("h1")).to_have_text("Translations")
    assert (asked, Study.objects.get().quota, Study.objects.get().consent_version) == (
        ["beforeunload"],
        12,
        2,
    )


def test_skipped_pairs_come_back_until_the_code_is_earned(visit, study):
    use_panel(study, quota=10)
    page = visit(3, "/s/town/?PROLIFIC_PID=pid0001")
    for key in ("s", "s", "s", "ArrowLeft", "ArrowRight"):
        expect(page.locator(LEFT)).to_be_enabled()
        press(page, key)
    expect(page.locator("#code")).to_have_text("DONE42")
