import pytest
from playwright.sync_api import expect

from tests.builders import add_images, staff_client
from tests.citysafe.features.voting.voting_page import LEFT


@pytest.fixture
def visit(live_server, study, new_page):
    def open_page(images=8, path="/s/town/", *, start=True, staff=False, **options):
        add_images(study, images)
        page = new_page(**options)
        if staff:
            session = staff_client(study).cookies["citysafe_session"]
            page.context.add_cookies([{"name": session.key, "value": session.value, "url": live_server.url}])
        page.goto(live_server.url + path)
        if start:
            page.click("#start")
            expect(page.locator(LEFT)).to_be_enabled()
        return page

    return open_page
