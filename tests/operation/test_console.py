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
    """Chromium also logs a move or an upload that was refused, which the page explains."""
    is_refused_move = "409" in message.text and "/aliases/" in message.location["url"]
    is_refused_upload = "422" in message.text and "/datasets?name=dates" in message.location["url"]
    return message.type == "error" and not is_refused_move and not is_refused_upload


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


def test_curves_a_scorecard_and_an_interval_are_shown(page, api):
    table = mixed(600, 7)
    api.train("curves", table, algorithm="additive", params={"interactions": [["age", "colour"]]})
    api.train("card", table, algorithm="scorecard")
    api.train("ages", table, algorithm="linear", target="age")
    log_in(page)
    page.goto("/ui#/models/curves")
    see(page.get_by_alt_text("The effect of age × colour")).to_be_visible()
    look(page, "additive")

    page.goto("/ui#/models/card")
    first = api.fetch("/v1/models/card/versions/1/shapes")["shapes"][0]["bins"][0]
    see(page.get_by_role("row").filter(has_text=first["label"]).first).to_contain_text(str(first["points"]))
    look(page, "scorecard")
    _, answer = predict_and_run_its_curl(page)
    see(page.get_by_text(f"{answer['points'][0]} points")).to_be_visible()

    page.goto("/ui#/models/ages")
    see(page.get_by_role("heading", name="ages")).to_be_visible()
    _, answer = predict_and_run_its_curl(page)
    see(page.get_by_text(f"90% interval: {answer['intervals'][0][0]:.4g}")).to_be_visible()
    see(page.get_by_text("the prediction most")).to_contain_text(answer["reasons"][0][0]["text"])


def test_from_an_upload_to_a_rollback(page, api):
    log_in(page)
    upload(page, "customers.csv", mixed(600, 7))
    see(page.get_by_role("row").filter(has=page.get_by_label("Use colour"))).to_contain_text("categorical")
    look(page, "dataset")
    train(page, "cart", "customers", 1)
    scores = api.fetch("/v1/models/customers/versions/1")["metrics"]["evaluation"]
    see(page.locator(".tile").first).to_contain_text(f"Log-loss{scores['log_loss']:.4g}")
    see(page.locator(".tile").filter(has_text="Accuracy").first).to_contain_text(f"{scores['accuracy']:.1%}")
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


def test_remedies_settings_and_exports_are_those_on_offer(page, api, name):
    table = mixed() | {"day": ["03/04/2024", "04/05/2024"] * (len(mixed()["y"]) // 2)}
    file = {"name": "dates.csv", "mimeType": "text/csv", "buffer": to_csv(table)}
    log_in(page)
    open_tab(page, "Data")
    page.locator("input[type=file]").set_input_files(file)
    see(page.get_by_role("alert")).to_contain_text("upload it with “Date order” set to “Day first” or “Month first”.")
    look(page, "remedy")
    page.get_by_label("Date order").select_option(label="Day first")
    page.locator("input[type=file]").set_input_files(file)

    page.get_by_label("Column to predict").select_option("y")
    page.get_by_text("More options").click()
    for algorithm in api.fetch("/v1/algorithms")["items"]:
        page.get_by_label("Algorithm").select_option(algorithm["name"])
        labels = [setting.replace("_", " ").capitalize() for setting in algorithm["params"]["properties"]]
        see(page.locator("label:has(small) > span")).to_have_text(labels)
    page.get_by_label("Algorithm").select_option("forest")
    page.get_by_label("Trees").fill("3")
    page.get_by_label("Max features").fill("1.0")
    page.get_by_label("Criterion").select_option("entropy")
    look(page, "settings")
    train(page, "forest", name, 1)
    version = api.fetch(f"/v1/models/{name}/versions/1")
    wanted = {"trees": 3, "max_features": len(version["features"]), "criterion": "entropy"}
    assert wanted.items() <= version["params"].items()
    see(page.locator(".plot")).to_have_count(len(version["plots"]))
    see(page.get_by_label("Which tree")).to_be_visible()
    look(page, "forest")
    saved = set()
    for export in page.locator(".card", has_text="Take it with you").get_by_role("button").all():
        with page.expect_download() as download:
            export.click()
        saved.add(download.value.suggested_filename)
    assert saved == {f"{name}-v1.{ending}" for ending in version["exports"]}

    api.train(name, mixed(), target="age", features=["income"], algorithm="cart")
    page.goto(f"/ui#/models/{name}/2")
    see(page.get_by_label("Version", exact=True)).to_have_value("2")
    confirm(page, "Promote")
    see(page.get_by_role("dialog")).to_contain_text("would break: version 2 predicts 'age'")
    see(page.get_by_role("dialog")).not_to_contain_text("force")
    look(page, "breaking")
    press(page, "Move anyway")
    see(page.get_by_text("production", exact=True)).to_be_visible()
    assert api.fetch(f"/v1/models/{name}")["aliases"] == {"production": 2}


def test_an_unknown_view_and_plot_are_shown(page, api, name):
    api.train(name, mixed(), algorithm="logistic")
    path = f"/v1/models/{name}/versions/1"
    version = api.fetch(path) | {"views": ["rule_list"], "plots": ["steps"]}
    rules = [{"if": "<b>age</b> > 40", "then": 0.25}, {"if": "otherwise", "then": 0.5}]
    page.route(f"**{path}", lambda route: route.fulfill(json=version))
    page.route(f"**{path}/rule_list", lambda route: route.fulfill(json={"base": 1.5, "parts": [{"rules": rules}]}))
    picture = api.get(f"{path}/plots/importance.svg").text
    page.route(f"**{path}/plots/steps.svg*", lambda route: route.fulfill(body=picture, content_type="image/svg+xml"))
    log_in(page)
    page.goto(f"/ui#/models/{name}")
    cells = page.locator(".card", has=page.get_by_role("heading", name="Rule list")).get_by_role("cell")
    see(cells).to_have_text(["base", "1.5", "<b>age</b> > 40", "0.25", "otherwise", "0.5"])
    see(page.get_by_role("img", name="Steps")).to_be_visible()
    look(page, "unknown")


def test_the_api_docs_need_no_other_host(page):
    page.goto("/docs")
    see(page.get_by_text("/v1/models/{model}/predict", exact=True)).to_be_visible()
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=Path(folder, "docs.png"))
