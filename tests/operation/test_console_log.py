"""The console's settings of the prediction log, in Chromium."""

from playwright.sync_api import expect as see

from tests.operation.test_console import browser, log_in, open_tab, press  # noqa: F401
from tests.support.data import ROW, mixed
from tests.support.server import eventually, expect


def test_the_log_keeps_its_settings_and_asks_before_it_deletes(browser, api, name):  # noqa: F811
    path = f"/v1/models/{name}"
    api.train(name, mixed())
    expect(api.patch(path, json={"logging": {"retention_days": 90}}), 200)
    api.predict(name, [ROW])
    eventually(lambda: api.fetch(f"{path}/predictions")["items"])
    expect(api.patch(path, json={"logging": {"sample": 0.25}}), 200)

    with browser.new_context(base_url=str(api.base_url)) as context:
        page = context.new_page()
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
