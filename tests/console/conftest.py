import shutil

import pytest
from playwright.sync_api import expect as see
from playwright.sync_api import sync_playwright

from tests.support.server import require

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-proxy-server",
]
see.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    require("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


@pytest.fixture
def page(browser, api):
    """Fails on any error in the browser's console, any dialog, and any request to another host."""
    origin, faults = str(api.base_url), []
    with browser.new_context(base_url=origin, permissions=["clipboard-read", "clipboard-write"]) as context:
        page = context.new_page()
        page.set_default_timeout(30_000)
        page.on("console", lambda message: is_fault(message) and faults.append((message.text, message.location)))
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on(
            "request",
            lambda request: request.url.removeprefix("blob:").startswith(origin) or faults.append(request.url),
        )
        yield page
    assert faults == []


def is_fault(message):
    """Chromium also logs a request that was refused, or that a test cut off. The page explains those."""
    is_explained = any(f"status of {status} " in message.text for status in (401, 409, 422))
    return message.type == "error" and not is_explained and "ERR_CONNECTION_RESET" not in message.text
