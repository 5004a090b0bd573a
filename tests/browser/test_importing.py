"""Imports say what happened, in the page's own terms."""

import json
import shutil

import pytest

from browsing import button, expect

pytestmark = pytest.mark.slow

DROP = """([name, text]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], name));
    document.dispatchEvent(new DragEvent("drop", {dataTransfer, cancelable: true}));
}"""


@pytest.fixture
def slack(save, tmp_path):
    said = {"type": "message", "user": "U1", "text": "why is the build red?"}
    save("team/users.json", json.dumps([{"id": "U1", "name": "ana"}]))
    save("team/channels.json", json.dumps([{"id": "C1", "name": "general"}]))
    save("team/general/2026-03-05.json", json.dumps([said | {"ts": "1772701200.000100"}]))
    save("team/general/2026-03-06.json", "")
    return tmp_path / "team"


def test_a_zip_and_a_dropped_folder_say_what_was_new_known_and_skipped(page, site, slack):
    site.open(page)
    page.set_input_files("#files", shutil.make_archive(slack, "zip", slack))
    outcomes = page.locator("#imported li")
    expect(outcomes.first).to_contain_text("1 new message.")
    expect(outcomes.first).to_contain_text("team.zip/general/2026-03-06.json")
    expect(outcomes.first).not_to_contain_text("unbraid-")
    session = page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(slack)], "dragOperationsMask": 1}
    for kind in "dragEnter", "dragOver", "drop":
        session.send("Input.dispatchDragEvent", {"type": kind, "x": 500, "y": 300, "data": data})
    expect(outcomes.nth(1)).to_contain_text("0 new messages, 1 known already.")
    page.set_input_files("#folder", slack)
    expect(outcomes.nth(2)).to_contain_text("1 known already.")


def test_dates_are_asked_about_and_a_wrong_answer_is_taken_back(page, site):
    site.open(page)
    for answer in "Day first: 3 April 2026", "Month first: 4 March 2026":
        page.evaluate(DROP, ["club.txt", "03/04/2026, 21:05 - Ana: where is the spare key?\n"])
        expect(page.locator("#reading")).to_contain_text("How does club.txt write its dates?")
        expect(page.locator("#reading")).to_contain_text("03/04/2026")
        button(page, answer).click()
        expect(page.locator("#imported li").last).to_contain_text("1 new message.")
        if answer.startswith("Day"):
            button(page.locator("#imported"), "Take back…").click()
            button(page, "Take it back").click()
            expect(page.get_by_text("Bring in some chat")).to_be_visible()
    assert [message.time.month for message in site.inbox.messages()] == [3]


def test_the_columns_of_a_table_are_chosen_on_the_page(page, site):
    site.open(page)
    page.evaluate(DROP, ["export 09:30.csv", "Wer,Inhalt1\nana,why is it red?\nbo,no idea\n"])
    expect(page.locator("#reading")).to_contain_text("export 09:30.csv")
    expect(page.locator("#reading")).not_to_contain_text("--columns")
    page.get_by_label("The message").select_option(label="Inhalt1: why is it red?")
    page.get_by_label("Who wrote it").select_option("Wer")
    button(page, "Import").click()
    expect(page.locator("#imported")).to_contain_text("2 new messages.")
    assert [message.author for message in site.inbox.messages()] == ["ana", "bo"]
    page.evaluate(DROP, ["cut.json", '[{"text": "a"}, {"te'])
    expect(page.locator("#imported .notice")).to_contain_text("cut.json")
