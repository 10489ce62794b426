import pytest
from playwright.sync_api import expect

expect.set_options(timeout=60_000)


@pytest.fixture
def open_page(work, preview, chromium):
    """A script error, a dialog or a request to another host fails the test."""
    faults = []

    def start(served=None, width=1400, **device):
        served = served or preview()
        context = chromium.new_context(viewport={"width": width, "height": 700}, **device)
        context.grant_permissions(["clipboard-read", "clipboard-write"])
        context.set_default_timeout(60_000)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
        page.on("response", lambda r: r.url.startswith(served.url) or faults.append(r.url))
        page.goto(served.link)
        expect(page.locator("#words")).not_to_be_empty()
        return page, page.frame_locator("#paper")

    yield start
    for context in chromium.contexts:
        context.close()
    assert not faults
