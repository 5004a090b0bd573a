"""The main flows in a stock Firefox, which Playwright cannot drive and Mozilla's Marionette can."""

import os
import socket

import pytest

from browsing import COMMUNITY
from serving import find_browser

pytestmark = pytest.mark.slow

ENTER, ESCAPE = "\ue007", "\ue00c"


class Firefox:
    def __init__(self, driver):
        self.driver = driver

    def wait(self, condition, *arguments):
        from marionette_driver import Wait, errors

        def holds(driver):
            ready = 'document.body.matches("[data-ready]")'
            return driver.execute_script(f"return {ready} && ({condition})", arguments)

        # A script fails while one page gives way to the next.
        patience = Wait(self.driver, 30, 0.05, ignored_exceptions=errors.JavascriptException)
        return patience.until(holds, message=f"{condition} {arguments}")

    def find(self, selector, text=""):
        among = "[...document.querySelectorAll(arguments[0])]"
        return self.wait(f"{among}.find((e) => e.innerText.includes(arguments[1]))", selector, text)

    def count(self, selector, number):
        self.wait(
            "document.querySelectorAll(arguments[0]).length == arguments[1]", selector, number
        )

    def open(self, address):
        self.driver.navigate(address)
        self.wait("true")

    def press(self, keys):
        self.wait('!document.querySelector(".busy:not(:has(dialog[open]))")')
        self.driver.actions.sequence("key", "keyboard").send_keys(keys).perform()


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    if not os.getenv("CI"):
        pytest.importorskip("marionette_driver")
        if not find_browser("firefox"):
            pytest.skip("needs Firefox on PATH or in FIREFOX")
    from marionette_driver.marionette import Marionette

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    folder = tmp_path_factory.mktemp("firefox")
    places = {"workspace": str(folder), "gecko_log": str(folder / "log")}
    driver = Marionette(port=port, bin=find_browser("firefox"), headless=True, **places)
    try:
        driver.start_session({"strictFileInteractability": False})
        yield Firefox(driver)
    finally:
        profile = driver.instance.profile
        driver.cleanup()
        profile.cleanup()
        profile.restore = False  # Or it cleans up again, while Python exits.


def test_claim_draft_close_and_undo_by_keyboard(firefox, site):
    firefox.open(site.address)
    site.ask("a", "b")
    firefox.count(".topic", 2)
    firefox.press("ji")
    firefox.find("#naming[open]")
    firefox.press(f"Kim{ENTER}")
    firefox.find('[data-id="a"]', "Yours")
    site.ask("urgent", text="production is down, {} is an outage, can anyone help?")
    firefox.count(".topic", 3)
    firefox.press(ENTER)
    firefox.find("h1", "machine a")
    firefox.press(f"rtry again{ESCAPE}e")
    firefox.find("#toast", "Marked done")
    assert site.done() == ["a"]
    assert site.inbox.team.draft("help", "a", who="Kim").text == "try again"
    firefox.press("u")
    firefox.count(".topic", 3)
    firefox.find('[data-id="b"] [data-action="snooze"]').click()
    firefox.find("#snoozing button", "Its next message").click()
    firefox.find(".tabs a", "Snoozed")


def test_open_a_file_search_it_and_correct_the_braid(firefox, site):
    firefox.open(site.address)
    firefox.find("#files").send_keys(str(COMMUNITY))
    firefox.find("#imported", "new messages")
    firefox.press(f"/test email arrived{ENTER}")
    firefox.find("mark", "arrived")
    firefox.find('[aria-label="Show in braid"]').click()
    firefox.find(".row.picked", "email alerts never arrive")
    firefox.press("s")
    firefox.count(".row.picked", 1)
    firefox.press("g")
    firefox.find(".choices button")
    firefox.press("STARTTLS")
    firefox.count(".choices button", 1)
    firefox.press(ENTER)
    firefox.find(".row.picked", "email alerts never arrive")
