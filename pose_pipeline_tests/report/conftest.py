import os
import shutil

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def browser():
    """The system's Chromium, since Playwright's own build lacks H.264."""
    found = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found)


@pytest.fixture
def page(browser):
    """A tab that fails the test if a script fails, or if the page asks for anything that is not a local file."""
    tab, faults = browser.new_page(viewport={"width": 1280, "height": 900}), []
    tab.on("pageerror", faults.append)
    tab.on("request", lambda request: request.url.startswith(("file:", "data:")) or faults.append(request.url))
    yield tab
    tab.close()
    assert not faults
