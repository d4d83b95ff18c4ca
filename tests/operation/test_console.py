"""The console, in Chromium. With SCREENSHOTS set to a folder, each page is also saved there."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect as see
from playwright.sync_api import sync_playwright

from tests.support.data import mixed, to_csv
from tests.support.server import KEY, expect, require

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-proxy-server",
]
WIDTHS = {"laptop": 1280, "phone": 390}
see.set_options(timeout=60_000)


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
        page.set_default_timeout(60_000)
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
    """Chromium also logs a move that was refused, which the page explains."""
    is_refused_move = "409" in message.text and "/aliases/" in message.location["url"]
    return message.type == "error" and not is_refused_move


def log_in(page):
    page.goto("/")
    page.get_by_label("Key").fill(KEY)
    look(page, "login")
    press(page, "Log in")
    see(page.get_by_role("heading", name="Models")).to_be_visible()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).last.click()


def open_tab(page, name):
    page.get_by_role("link", name=name, exact=True).click()
    see(page.get_by_role("link", name=name, exact=True)).to_have_attribute("aria-current", "page")


def look(page, name):
    """Every plot has been drawn, and the page fits its width."""
    for plot in page.locator(".plot").all():
        see(plot.locator("img")).not_to_have_js_property("naturalWidth", 0)
    for device, width in reversed(WIDTHS.items()):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width, name
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{name}-{device}.png"), full_page=True)


def upload(page, name, table):
    open_tab(page, "Data")
    page.locator("input[type=file]").set_input_files({"name": name, "mimeType": "text/csv", "buffer": to_csv(table)})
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
    press(page, "Copy")
    see(page.get_by_role("button", name="Copied")).to_be_visible()
    command = page.evaluate("navigator.clipboard.readText()")
    assert KEY not in command
    environment = {**os.environ, "MELONSERVE_API_KEY": KEY, "no_proxy": "*"}
    return shown, json.loads(subprocess.check_output(command + " -s", shell=True, env=environment))


def test_from_an_upload_to_a_rollback(page, api):
    log_in(page)
    upload(page, "customers.csv", mixed(600, 7))
    see(page.get_by_role("row").filter(has=page.get_by_label("Use colour"))).to_contain_text("categorical")
    look(page, "dataset")
    train(page, "cart", "customers", 1)
    see(page.locator(".tile").first).to_contain_text(
        f"{api.fetch('/v1/models/customers/versions/1')['metrics']['evaluation']['accuracy']:.1%}"
    )
    look(page, "tree")
    shown, answer = predict_and_run_its_curl(page)
    assert [shown] == answer["predictions"]
    see(page.get_by_role("listitem")).to_have_text(answer["explanations"][0]["path"])
    look(page, "try")

    page.go_back()
    page.go_back()
    train(page, "logistic", "customers", 2)
    look(page, "logistic")
    later = mixed(900, 8)
    upload(page, "later.csv", {**later, "income": [income and income * 2 for income in later["income"]]})
    open_tab(page, "Models")
    look(page, "models")
    page.get_by_role("link", name="customers").click()
    open_tab(page, "Versions")
    press(page, "Compare")
    see(page.locator(".outcome")).to_contain_text("95% interval")
    look(page, "versions")

    open_tab(page, "Monitoring")
    press(page, "Turn on")
    see(page.get_by_role("button", name="Turn off")).to_be_visible()
    page.get_by_label("Rows from").select_option(label="later.csv (900 rows)")
    see(page.get_by_role("row").filter(has_text="income")).to_contain_text("drifted")
    see(page.get_by_role("row").filter(has_text="colour")).to_contain_text("steady")
    look(page, "monitoring")

    open_tab(page, "Rollout")
    page.get_by_label("Canary").select_option("2")
    press(page, "Apply")
    see(page.get_by_text("Version 2, canary")).to_be_visible()
    look(page, "rollout")
    # Someone else withdraws the canary. The page still shows it, and may neither restart it nor go further back.
    expect(api.move("customers", 1), 200)
    press(page, "Apply")
    confirm(page, "Roll back")
    see(page.get_by_text("Production has changed")).to_have_count(2)
    look(page, "stale")
    assert api.fetch("/v1/models/customers/aliases/production")["canary"] is None
    open_tab(page, "Versions")
    confirm(page, "Promote")
    see(page.get_by_role("row").filter(has_text="production")).to_contain_text("v2")
    assert api.fetch("/v1/models/customers")["aliases"] == {"production": 2}
    open_tab(page, "Rollout")
    confirm(page, "Roll back")
    see(page.get_by_text("Rolled back")).to_be_visible()
    assert api.fetch("/v1/models/customers")["aliases"] == {"production": 1}

    open_tab(page, "Keys")
    page.get_by_label("Name").fill("checkout")
    press(page, "Make key")
    assert (
        api.get("/v1/me", headers={"Authorization": f"Bearer {page.locator('pre').inner_text()}"}).json()["name"]
        == "checkout"
    )
    look(page, "keys")
    for section in ("Jobs", "Data"):
        open_tab(page, section)
        look(page, section.lower())
    press(page, "Log out")
    see(page.get_by_label("Key")).to_be_visible()


def test_odd_names_stay_text_in_pages_commands_and_downloads(page, name):
    script, table = "<script>alert(1)</script>", mixed()
    odd = {
        script: table["age"],
        "a\"b'c": table["income"],
        "__proto__": [
            {"red": "'$(exit 1)'", "green": "<img src=x onerror=alert(1)>", "blue": "$x$"}[c] for c in table["colour"]
        ],
        "model_config": ["=1+1" if label == "yes" else "-" for label in table["y"]],
    }
    log_in(page)
    upload(page, "<b>odd.csv", odd)
    see(page.get_by_role("cell", name=script, exact=True)).to_be_visible()
    train(page, "c45", name, 1)
    look(page, "odd")
    shown, answer = predict_and_run_its_curl(page)
    assert ([shown], answer["warnings"]) == (answer["predictions"], [])
    with page.expect_download() as download:
        page.get_by_label("Predict a whole file").set_input_files(
            {"name": "rows.csv", "mimeType": "text/csv", "buffer": to_csv(odd)}
        )
    lines = Path(download.value.path()).read_text().splitlines()[1:]
    assert {line.split(",")[0] for line in lines} == {"'=1+1", "'-"}


def test_the_api_docs_need_no_other_host(page):
    page.goto("/docs")
    see(page.get_by_text("/v1/models/{model}/predict", exact=True)).to_be_visible()
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=Path(folder, "docs.png"))
