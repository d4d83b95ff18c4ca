"""Steps in the console. With SCREENSHOTS set to a folder, each page that is looked at is also saved there."""

import json
import os
import subprocess
from pathlib import Path

from playwright.sync_api import expect as see

from tests.support.data import ROOT, to_csv
from tests.support.server import KEY, require

WIDTHS = {"laptop": 1280, "phone": 390}
AXE = ROOT / "node_modules/axe-core/axe.min.js"
SERIOUS_FINDINGS = """async () => (await axe.run({resultTypes: ["violations"]})).violations
    .filter(({impact}) => ["serious", "critical"].includes(impact))
    .map(({id, nodes}) => [id, nodes[0].html])"""


def log_in(page, key=KEY):
    page.goto("/")
    page.get_by_label("Key").fill(key)
    press(page, "Log in")
    see(page.get_by_role("heading", name="Models")).to_be_visible()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).last.click()


def open_tab(page, name):
    page.get_by_role("link", name=name, exact=True).click()
    see(page.get_by_role("link", name=name, exact=True)).to_have_attribute("aria-current", "page")


def look(page, name):
    """Every plot has been drawn, the page fits its width, and axe finds nothing serious in it."""
    for plot in page.locator(".plot").all():
        see(plot.locator("svg")).to_be_visible()
    for device, width in reversed(WIDTHS.items()):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width, name
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{name}-{device}.png"), full_page=True)
    # `scripts/check` installs it.
    if AXE.exists() or os.environ.get("CI"):
        if not page.evaluate("'axe' in window"):
            page.evaluate(AXE.read_text())
        findings = page.evaluate(SERIOUS_FINDINGS)
        assert not findings, (name, findings)


def drop(page, name, table):
    content = to_csv(table) if isinstance(table, dict) else table
    page.locator(".drop input").set_input_files({"name": name, "mimeType": "text/csv", "buffer": content})


def downloaded(page, action):
    """The name and the text of the file."""
    with page.expect_download() as download:
        action()
    return download.value.suggested_filename, Path(download.value.path()).read_text("utf-8-sig")


def upload(page, name, table):
    open_tab(page, "Data")
    drop(page, name, table)
    see(page.get_by_role("heading", name=name, exact=True)).to_be_visible()


def train(page, algorithm, model, version):
    page.get_by_label("Algorithm").select_option(algorithm)
    page.get_by_label("Model name").fill(model)
    press(page, "Train")
    see(page.get_by_label("Version", exact=True)).to_have_value(str(version))


def confirm(page, action):
    page.get_by_role("button", name=action).first.click()
    page.get_by_role("dialog").get_by_role("button", name=action).click()


def predict_and_run_its_curl(page):
    """What the page says, and what the command that it offers gets."""
    require("curl")
    open_tab(page, "Try it")
    press(page, "Predict")
    shown = page.get_by_role("status").inner_text()
    page.get_by_text("The same with curl").click()
    press(page, "Copy")
    see(page.get_by_role("button", name="Copied")).to_be_visible()
    command = page.evaluate("navigator.clipboard.readText()")
    assert KEY not in command
    environment = {**os.environ, "MELONSERVE_API_KEY": KEY, "no_proxy": "*"}
    return shown, json.loads(subprocess.check_output(command + " -s", shell=True, env=environment))
