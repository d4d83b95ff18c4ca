"""What the console must not hide, show stale, lose or do twice; also on a slow and on a dropped connection."""

import csv
import re

import numpy as np
import pytest
from playwright.sync_api import expect as see

from tests.support.console import confirm, downloaded, drop, log_in, look, open_tab, press
from tests.support.data import ROOT, mixed, slow_to_fit
from tests.support.server import expect

QUICK = {"evaluation": {"method": "none"}}


def hold(page, pattern):
    """A slow connection: these requests wait in the list until the test lets each go on."""
    waiting = []
    page.route(pattern, lambda route: waiting.append(route))
    return waiting


def release(page, waiting, count=1):
    while len(waiting) < count:
        page.wait_for_timeout(20)
    for _ in range(count):
        waiting.pop(0).continue_()


def lose_the_answer(route):
    route.fetch()
    route.abort("connectionreset")


def test_an_answer_is_only_ever_shown_beside_its_own_row(page, api, name):
    api.train(name, mixed(), threshold=0.05, **QUICK)
    expect(api.patch(f"/v1/models/{name}", json={"logging": {}}), 200)
    log_in(page)
    page.goto(f"/ui#/models/{name}/1/try")
    answer, age = page.get_by_role("status"), page.get_by_label("age", exact=True)
    press(page, "Predict")
    see(page.get_by_text("“yes” is the answer from a probability of 5.0% up")).to_be_visible()
    age.fill("1")
    see(answer).to_have_count(0)

    waiting = hold(page, "**/predict?*")
    press(page, "Predict")
    age.fill("-20")
    release(page, waiting)
    see(page.get_by_role("button", name="Predict", exact=True)).to_be_enabled()
    see(answer).to_have_count(0)
    press(page, "Predict")
    release(page, waiting)
    see(answer).to_have_text("no")
    [row] = api.predict(
        name, [{"age": -20, **{key: mixed()[key][0] for key in ("income", "colour", "size")}}], log=False
    )["probabilities"]
    see(page.get_by_text("The score of “no”")).to_contain_text(f"take it to {np.log(row[0] / row[1]):.4g}.")
    page.unroute("**/predict?*")
    page.route("**/predict?*", lambda route: route.abort("connectionreset"))
    press(page, "Predict")
    see(page.get_by_role("alert")).to_contain_text("did not answer")
    see(answer).to_have_count(0)

    open_tab(page, "Versions")
    see(page.get_by_role("row").last).to_contain_text("ynot measured")
    page.go_back()
    see(age).to_have_value("-20")
    assert api.fetch(f"/v1/models/{name}/predictions")["items"] == []


def test_each_file_has_its_own_options_and_no_upload_is_lost_or_drags_the_user(page, api):
    log_in(page)
    open_tab(page, "Data")
    drop(page, "doubt.csv", b"a;b\n12.100;x\n13.200;y\n")
    see(page.get_by_role("button", name="Decimal mark: Comma")).to_be_visible()
    page.get_by_text("Reading options").click()
    page.get_by_label("Decimal mark", exact=True).select_option(",")

    waiting = hold(page, "**/v1/datasets?name=*")
    drop(page, "plain.csv", b"a,b\n1.101,x\n2.202,y\n")
    cells = [f"{row},{row}" for row in range(60)]
    cells[2], cells[40] = "2,oops", "ten,40"
    drop(page, "bad.csv", "\n".join(["A title", "", "a,b", *cells[:20], "", *cells[20:]]).encode())
    open_tab(page, "Jobs")
    release(page, waiting, 2)
    see(page.get_by_role("listitem")).to_contain_text(["Line 6, b: 'oops'", "Line 45, a: 'ten'"])
    see(page.get_by_text("It has been read.")).to_be_visible()
    see(page.get_by_role("heading", name="Jobs")).to_be_visible()
    look(page, "uploads")
    page.get_by_role("link", name="Open its 2 rows").click()
    see(page.get_by_role("cell", name="1.101 to 2.202")).to_be_visible()


def test_training_happens_once_and_says_what_it_did(page, api, name):
    api.train(name, mixed(), **QUICK)
    dataset = api.upload(mixed(seed=3), name=f"{name}.csv")["id"]
    log_in(page)
    page.goto(f"/ui#/datasets/{dataset}")
    model = page.get_by_label("Model name")
    see(model).to_have_value(f"{name}-2")
    model.fill("a/b")
    assert "letters" in model.evaluate("input => input.validationMessage")
    model.fill(name)
    see(page.get_by_text("adds a version to the existing model")).to_be_visible()
    page.get_by_label("Algorithm").select_option("cart")
    page.get_by_label("Use size").uncheck()
    page.get_by_text("More options").click()
    page.get_by_label("Class weights").select_option("balanced")
    page.get_by_label("Max depth").fill("-1")
    page.get_by_text("More options").click()
    press(page, "Train")
    see(page.get_by_label("Max depth")).to_be_focused()
    page.get_by_label("Max depth").fill("2")

    page.route("**/train", lose_the_answer, times=1)
    press(page, "Train")
    see(page.get_by_role("alert")).to_contain_text("may or may not")
    page.get_by_role("button", name="Train", exact=True).dblclick()
    see(page.get_by_text("Production is still version 1. To serve this version, choose “Promote”.")).to_be_visible()
    assert len(api.fetch("/v1/jobs", model=name)["items"]) == 2
    facts = page.locator(".card", has_text="How it was made")
    for fact in (f"Data set{name}.csv", "Columns left outsize", "Class weightsno × "):
        see(facts).to_contain_text(fact)
    see(page.locator("#node0 .weight")).to_contain_text("w = ")


def test_a_job_is_followed_through_an_outage_until_it_is_cancelled(page, api, name):
    log_in(page)
    open_tab(page, "Jobs")
    job = expect(api.submit(name, slow_to_fit(), wait=0, algorithm="cart", params={"pruning": "none"}, **QUICK), 202)
    try:
        page.route("**/v1/jobs/*?wait=*", lambda route: route.abort("connectionreset"))
        page.get_by_role("link", name=f"Training {name}").click()
        see(page.get_by_text("This page keeps trying")).to_be_visible()
        page.unroute("**/v1/jobs/*?wait=*")
        see(page.get_by_text("It goes on")).to_be_visible()
        press(page, "Cancel")
        see(page.get_by_text("The job was cancelled.")).to_be_visible()
        see(page.get_by_text("It goes on")).to_have_count(0)
    finally:
        api.post(f"/v1/jobs/{job['id']}/cancel")


def test_a_move_says_what_it_ends_and_a_repeated_rollback_goes_back_once(page, api, name):
    for _ in range(3):
        api.train(name, mixed(), **QUICK)
    expect(api.move(name, 2, shadow=1), 200)
    log_in(page)
    page.goto(f"/ui#/models/{name}/3/rollout")
    press(page, "Promote")
    see(page.get_by_role("dialog")).to_contain_text("This ends the shadow of version 1.")
    press(page, "Cancel")
    see(page.get_by_role("button", name="Promote")).to_be_focused()
    confirm(page, "Promote")

    see(page.get_by_role("button", name="Promote")).to_have_count(0)
    page.route("**/rollback", lose_the_answer, times=1)
    press(page, "Roll back")
    see(page.get_by_role("dialog")).to_contain_text("Version 2 will answer all requests.")
    press(page, "Roll back")
    see(page.get_by_role("alert")).to_be_visible()
    confirm(page, "Roll back")
    see(page.get_by_text("Rolled back")).to_have_count(1)
    assert api.fetch(f"/v1/models/{name}")["aliases"] == {"production": 2}


def test_keys_reach_what_was_meant_and_say_what_they_cannot_do(page, api, name):
    for _ in range(2):
        api.train(name, mixed(), **QUICK)
    log_in(page)
    open_tab(page, "Keys")
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_label("Scope").select_option("train")
    page.get_by_label("Reach").select_option("some")
    page.get_by_label("Their names").fill(",")
    press(page, "Make key")
    see(page.get_by_role("alert")).to_contain_text("Name at least one model")
    page.get_by_label("Their names").fill("All")
    press(page, "Make key")
    see(page.get_by_role("dialog")).to_contain_text("There is no model “All”")
    press(page, "Cancel")
    page.get_by_label("Their names").fill(name)
    page.get_by_role("button", name="Make key").dblclick()
    secret = page.locator("pre").inner_text()
    press(page, "Make key")
    [key] = [key for key in api.fetch("/v1/keys", limit=1000)["items"] if key["name"] == name]

    page.goto("/ui#/models/")
    press(page, "Log out")
    see(page.get_by_role("heading", name="Log in")).to_be_visible()
    log_in(page, secret)
    see(page.get_by_role("banner")).to_contain_text(f"train, for {name}")
    page.goto(f"/ui#/models/{name}/2/rollout")
    see(page.get_by_text("needs a key with the scope admin")).to_have_count(2)
    expect(api.delete(f"/v1/keys/{key['id']}"), 204)
    see(page.get_by_role("alert")).to_contain_text("It may have been revoked.")


def test_the_books_gains_and_pruning_can_be_followed(page, api, name):
    """Zhou Zhihua, Machine Learning (2016), sections 4.2 and 4.3."""
    whole, training, validation = (
        (ROOT / f"app/demo/data/watermelon_2.0{part}.csv").read_bytes() for part in ("", "_train", "_validation")
    )
    request = {"target": "好瓜", "algorithm": "id3", **QUICK}
    api.train(name, whole, params={"pruning": "none"}, **request)
    pruned = api.train(
        name, training, params={"pruning": "post"}, validation_dataset=api.upload(validation)["id"], **request
    )
    log_in(page)
    page.goto(f"/ui#/models/{name}/1")
    page.get_by_role("button", name="All rows").click()
    gains = page.get_by_role("table").filter(has_text="Gain ratio").locator("td:nth-child(3)")
    see(gains).to_have_count(6)
    assert list(map(float, gains.all_inner_texts())) == pytest.approx(
        [0.381, 0.289, 0.143, 0.141, 0.108, 0.006], abs=1e-3
    )
    look(page, "working")
    page.get_by_role("button", name="纹理 = 清晰").press("Enter")
    press(page, "Open this branch")
    see(page.locator("#node0")).to_have_count(0)
    press(page, "Back to the root")
    see(page.locator("#node0")).to_be_visible()

    page.goto(f"/ui#/models/{name}/2")
    press(page, "Next step")
    second = pruned["pruning"]["decisions"][1]
    see(page.get_by_text("Step 2 of")).to_contain_text(f"from {second['before']:.1%} to {second['after']:.1%}")
    see(page.get_by_text("No rows were held out.")).to_be_visible()


def test_every_term_can_be_found_and_close_numbers_differ(page, api, name):
    rows = range(600)
    table = {"year": [2015 + row % 3 for row in rows], "price": [1000.25 + row % 2 / 5 for row in rows]}
    table |= {"one_gap": [None, *(row % 7 for row in rows[1:])], "shop": [f"s{row % 40}" for row in rows]}
    version = api.train(name, table | {"y": [f"c{row % 9}" for row in rows]}, **QUICK)
    log_in(page)
    page.goto(f"/ui#/datasets/{version['dataset']}")
    for text in ("2015 to 2017", "1000.25 to 1000.45", "0.2%"):
        see(page.get_by_role("cell", name=text, exact=True)).to_be_visible()

    page.goto(f"/ui#/models/{name}")
    page.get_by_label("Class", exact=True).select_option("c8")
    page.get_by_label("Find a term").fill("price")
    see(page.locator(".card", has_text="Find a term").locator("tbody tr")).to_have_text([re.compile("^pricec8")])
    saved = list(csv.DictReader(downloaded(page, lambda: press(page, "Download as CSV"))[1].splitlines()))
    terms = api.fetch(f"/v1/models/{name}/versions/1/coefficients")["terms"]
    assert [float(row["standardized"]) for row in saved] == [term["standardized"] for term in terms]
    assert len(saved) > 300
