"""Which photos the voting page asks for, and whom it blames when they do not come."""

from playwright.sync_api import expect

from survey.models import Flag
from tests.citysafe.features.voting.voting_page import LEFT, photos, stored, until

PORTAL = {"content_type": "text/html", "body": "<h1>Sign in to the Wi-Fi</h1>"}
FAULTS = {
    "dropped": lambda route: route.abort("connectionreset"),
    "500": lambda route: route.fulfill(status=500),
    "503": lambda route: route.fulfill(status=503),
    "portal": lambda route: route.fulfill(status=200, **PORTAL),
    "proxy's 404": lambda route: route.fulfill(status=404, **PORTAL),
    "cut short": lambda route: route.fulfill(content_type="image/avif", body=b"\0\0\0 ftypavif"),
}


def test_each_screen_gets_both_photos_in_a_size_that_fills_its_frames(visit):
    page = visit(2, device_scale_factor=3)
    for width, height, ending in [
        (430, 740, "-800.avif"),
        (844, 390, "-800.avif"),
        (820, 1100, "-1280.avif"),
    ]:
        page.set_viewport_size({"width": width, "height": height})
        page.reload()
        expect(page.locator(LEFT)).to_be_enabled()
        assert [address[40:] for address in photos(page)] == [ending] * 2
        frame = page.locator(f"{LEFT} img").bounding_box()
        assert 2 * frame["width"] <= 1.25 * int(ending[1:-5])


def test_no_fault_of_the_connection_or_the_server_flags_a_photo(visit, study):
    page = visit(2, start=False)
    page.clock.install()
    faults = [fault for fault in FAULTS.values() for _ in range(2)]  # for a try, and the look at its failure
    page.route(
        f"**/photos/{study.images.first().photo.key}*",
        lambda route: faults.pop()(route) if faults else route.continue_(),
    )
    page.click("#start")
    until(page, lambda: page.clock.fast_forward(1000) or page.is_enabled(LEFT))
    assert (faults, stored(page), Flag.objects.count()) == ([], [], 0)
    expect(page.locator("#status")).to_be_empty()


def test_if_the_lighter_format_fails_both_sides_get_the_stored_photo(visit, study):
    page = visit(2, start=False)
    page.clock.install()
    page.route(f"**/photos/{study.images.first().photo.key}-*", FAULTS["cut short"])
    page.click("#start")
    until(page, lambda: page.clock.fast_forward(1000) or page.is_enabled(LEFT))
    assert set(photos(page)) == {image.photo.url for image in study.images.all()}
    assert (stored(page), Flag.objects.count()) == ([], 0)
