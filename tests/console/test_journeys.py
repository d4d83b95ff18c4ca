"""The console in Chromium, from an upload to a model in use."""

import csv
import os
from pathlib import Path

from playwright.sync_api import expect as see

from tests.support.console import (
    confirm,
    downloaded,
    drop,
    log_in,
    look,
    open_tab,
    predict_and_run_its_curl,
    press,
    train,
    upload,
)
from tests.support.data import ROW, as_rows, mixed
from tests.support.server import eventually, expect


def test_curves_a_scorecard_and_an_interval_are_shown(page, api):
    table = mixed(600, 7)
    api.train("curves", table, algorithm="additive", params={"interactions": [["age", "colour"]]})
    api.train("card", table, algorithm="scorecard")
    api.train("ages", table, algorithm="linear", target="age")
    log_in(page)
    page.goto("/ui#/models/curves")
    see(page.get_by_role("img", name="The effect of age × colour")).to_be_visible()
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
    see(page.get_by_label("Algorithm")).to_have_value("cart")
    train(page, "logistic", "customers", 2)
    look(page, "logistic")
    later = mixed(900, 8)
    upload(page, "later.csv", {**later, "income": [income and income * 2 for income in later["income"]]})
    open_tab(page, "Models")
    look(page, "models")
    page.get_by_role("link", name="customers").click()
    open_tab(page, "Versions")
    see(page.get_by_label("On the data set").locator(":checked")).not_to_contain_text("used in training")
    page.get_by_label("On the data set").select_option(label="later.csv (900 rows)")
    press(page, "Compare")
    see(page.get_by_role("columnheader", name="95% interval")).to_be_visible()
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
    page.get_by_label("Name", exact=True).fill("checkout")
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
    see(page.get_by_label("Key", exact=True)).to_be_visible()
    look(page, "login")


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
    saved, text = downloaded(page, lambda: drop(page, "rows.csv", odd))
    rows = list(csv.DictReader(text.splitlines()))
    assert (saved, [row["__proto__"] for row in rows]) == ("rows-predictions.csv", odd["__proto__"])
    assert {row["prediction"] for row in rows} == {row["model_config"] for row in rows} == {"'=1+1", "'-"}


def test_remedies_settings_and_exports_are_those_on_offer(page, api, name):
    table = mixed() | {"day": ["03/04/2024", "04/05/2024"] * (len(mixed()["y"]) // 2)}
    log_in(page)
    open_tab(page, "Data")
    drop(page, "dates.csv", table)
    see(page.get_by_role("region", name="The first lines")).to_contain_text("1  age,income")
    look(page, "remedy")
    press(page, "Date order: Day first")

    page.get_by_label("Column to predict").select_option("y")
    page.get_by_text("More options").click()
    for algorithm in api.fetch("/v1/algorithms")["items"]:
        page.get_by_label("Algorithm").select_option(algorithm["name"])
        labels = [setting.replace("_", " ").capitalize() for setting in algorithm["params"]["properties"]]
        see(page.locator("details label:has(.hint) > span")).to_have_text(labels)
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
    for export in page.locator(".card", has_text="Take it with you").locator(".row").first.get_by_role("button").all():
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


def test_the_log_keeps_its_settings_and_asks_before_it_deletes(page, api, name):
    path = f"/v1/models/{name}"
    api.train(name, mixed())
    expect(api.patch(path, json={"logging": {"retention_days": 90}}), 200)
    api.predict(name, [ROW])
    eventually(lambda: api.fetch(f"{path}/predictions")["items"])
    expect(api.patch(path, json={"logging": {"sample": 0.25}}), 200)

    log_in(page)
    page.goto(f"/#/models/{name}")
    open_tab(page, "Monitoring")
    press(page, "Turn off")
    press(page, "Turn on")
    see(page.get_by_role("button", name="Turn off")).to_be_visible()
    assert api.fetch(path)["logging"] == {"sample": 0.25, "retention_days": 90}

    page.get_by_label("Days kept").fill("1e-9")
    press(page, "Save")
    see(page.get_by_role("dialog")).to_contain_text("deletes 1 prediction")
    press(page, "Cancel")
    assert len(api.fetch(f"{path}/predictions")["items"]) == 1
    press(page, "Save")
    press(page, "Delete them")
    eventually(lambda: api.fetch(f"{path}/predictions")["items"] == [])


def test_from_segments_to_outcomes_and_a_trial(page, api, name):
    api.train(name, mixed(1000), features=["colour"])
    api.train(name, mixed(1000))
    later = mixed(400, 1) | {"case": [f"A{row}" for row in range(400)], "region": ["north", "south"] * 200}
    api.upload(later, name="regions.csv")
    expect(api.move(name, 1, shadow=2), 200)
    log_in(page)
    page.goto(f"/ui#/models/{name}/2/evaluate")
    page.get_by_label("Data set").select_option(label="regions.csv (400 rows)")
    page.get_by_label("Divide by").select_option("region")
    press(page, "Evaluate")
    see(page.get_by_role("row").filter(has_text="north")).to_contain_text("200")
    see(page.get_by_label("And by")).to_have_value("")
    look(page, "evaluate")
    assert "By region" in downloaded(page, lambda: press(page, "Download the report"))[1]

    open_tab(page, "Rollout")
    see(page.get_by_text("The prediction log is off")).to_be_visible()
    page.get_by_role("navigation").get_by_role("link", name="Monitoring").click()
    page.get_by_label("Column of your ids").fill("case")
    press(page, "Turn on")
    see(page.get_by_text("Nothing has been logged yet")).to_be_visible()
    api.predict(name, as_rows(later))
    # With no reload.
    see(page.get_by_role("row").filter(has_text="v1")).to_contain_text("400")
    drop(page, "outcomes.csv", {"case": [*later["case"], "never"], "y": [*later["y"], "no"]})
    see(page.locator(".file")).to_contain_text("Matched 400 of 401 rows.")
    page.get_by_label("Version", exact=True).select_option("1")
    page.get_by_label("Divide version 1 by").select_option(label="colour")
    page.get_by_label("Also by").select_option("day")
    see(page.get_by_role("heading", name="By colour")).to_be_visible()
    see(page.get_by_role("columnheader", name="What drifted")).to_be_visible()
    look(page, "outcomes")
    open_tab(page, "Rollout")
    see(page.get_by_text("Version 2 is better.")).to_be_visible()
    look(page, "trial")
