import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from playwright.sync_api import Error, expect, sync_playwright

from tests.browser.playground import KEY, PLAIN_HOST, SLOW, Playground
from tests.support.server import serving
from tests.support.tools import lacking

expect.set_options(timeout=8_000)


def find_chromium(playwright):
    if on_path := shutil.which("chromium") or shutil.which("chromium-browser"):
        return on_path
    own = Path(playwright.chromium.executable_path)
    if not own.exists():
        with suppress(subprocess.TimeoutExpired):
            subprocess.run([sys.executable, "-m", "playwright", "install", "--no-shell", "chromium"], timeout=300)
    return own


@pytest.fixture(scope="package")
def browser():
    """Not for the whole session: while Playwright's event loop runs, `asyncio.run` fails in other tests."""
    flags = [f"--host-resolver-rules=MAP {PLAIN_HOST} 127.0.0.1"]
    with sync_playwright() as playwright:
        try:
            launched = playwright.chromium.launch(executable_path=find_chromium(playwright), args=flags)
        except Error as error:  # The download failed, or the system lacks its libraries.
            lacking(f"needs chromium: {error.message.splitlines()[0]}")
        yield launched


@pytest.fixture(scope="package")
def guarded(server):
    """A server with an API key and a slow model. It lets the pages of `server` call it."""
    with serving("--api-key", KEY, "--cors-origin", server.url, "--model", SLOW) as running:
        yield running


@pytest.fixture(scope="package")
def shared_context(browser):
    """A new one would double each test's time. The playground keeps nothing beyond its tab."""
    permissions = ["clipboard-read", "clipboard-write"]
    return browser.new_context(viewport={"width": 1440, "height": 900}, permissions=permissions)


@pytest.fixture
def context(shared_context):
    yield shared_context
    for page in shared_context.pages:
        page.close()


@pytest.fixture
def page(context):
    """Every test with it also checks that no script failed, and that nothing was asked of another origin."""
    page = context.new_page()
    faults, origins = [], set()
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    page.on("request", lambda request: origins.add(request.url.split("/")[2]))
    yield page
    assert faults == []
    assert len(origins) == 1, origins


@pytest.fixture
def playground(page):
    return Playground(page)
