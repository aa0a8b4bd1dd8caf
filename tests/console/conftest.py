import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.console.room import Room

_PATIENCE_MS = 90_000


@pytest.fixture
def room():
    room = Room()
    yield room
    room.close()


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    expect.set_options(timeout=_PATIENCE_MS)
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking"]
        yield playwright.chromium.launch(executable_path=program, args=flags)


@pytest.fixture
def page(browser):
    """A page that fails its test on a script's error, a dialog, or a request to another host."""
    page, troubles = browser.new_page(), []
    page.set_default_timeout(_PATIENCE_MS)
    ours = ("http://127.0.0.1:", "file:", "data:")
    page.on("request", lambda sent: sent.url.startswith(ours) or troubles.append(sent.url))
    page.on("pageerror", lambda error: troubles.append(error.message))
    page.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
    page.on("console", lambda said: "Security Policy" in said.text and troubles.append(said.text))
    yield page
    page.close()
    assert troubles == []
