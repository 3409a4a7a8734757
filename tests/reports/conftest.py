import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking"
QUIET += " --disable-component-update --disable-sync"


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium")):
        assert not os.environ.get("CI"), "CI needs chromium"
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET.split())


@pytest.fixture
def visit(browser):
    """Open a report. It must ask for nothing, raise nothing, and run none of a user's text."""
    context = browser.new_context(offline=True, timezone_id="Asia/Kolkata")
    page, requests, errors = context.new_page(), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))

    def visit(folder):
        page.goto((folder / "report.html").as_uri())
        return page

    yield visit
    assert (requests, errors, page.evaluate("window.ran")) == ([page.url], [], None)
    context.close()
