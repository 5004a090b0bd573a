"""The inbox and the exported page in real Chromium, against a real `unbraid serve`."""

import json
import os
import re
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import urlopen

import pytest

from helpers import CORPORA, EXAMPLE, ROOT, rows, run
from llm_server import LLMServer
from serving import chromium, find_chromium, serving

pytestmark = pytest.mark.slow

COMMUNITY = ROOT / "examples" / "community.jsonl"
REAL_LOGS = sorted(CORPORA.glob("ubuntu/dev/*.raw.txt"))[:1]
QUESTION = {"id": "q", "channel": "new", "author": "zoe", "text": "why is production on fire?"}


def expect(locator):
    from playwright.sync_api import expect

    return expect(locator)


@pytest.fixture(scope="module")
def browser():
    if not os.getenv("CI"):
        pytest.importorskip("playwright")
        if not find_chromium():
            pytest.skip("needs Chromium on PATH or in CHROMIUM")
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """Fails the test on a script error, a breach of the policy, or a request to another host."""
    faults = []
    page = browser.new_page(permissions=["clipboard-read", "clipboard-write"])
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog.message))
    page.on("console", lambda note: "Security Policy" in note.text and faults.append(note.text))
    local = ("http://127.0.0.1:", "file:")
    page.on("request", lambda sent: sent.url.startswith(local) or faults.append(sent.url))
    yield page
    page.context.close()
    assert not faults


@pytest.fixture(scope="module")
def community(tmp_path_factory):
    with serving(COMMUNITY, "--db", tmp_path_factory.mktemp("inbox") / "chat.db") as address:
        yield address


def call(address, body=None):
    with urlopen(address, body and json.dumps(body).encode()) as response:
        return json.load(response)


def drop(page, name, text):
    transfer = page.evaluate_handle(
        """([name, text]) => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([text], name));
            return transfer;
        }""",
        [name, text],
    )
    page.dispatch_event("main", "drop", {"dataTransfer": transfer})


@pytest.mark.parametrize("log", [EXAMPLE, *REAL_LOGS], ids=lambda path: path.name)
def test_open_a_log_read_the_top_question_correct_it_and_restart(page, tmp_path, log):
    store = tmp_path / "chat.db"
    with serving("--db", store) as address:
        page.goto(address)
        expect(page.get_by_text("Bring in some chat")).to_be_visible()
        page.set_input_files("#files", log)
        top = rows(run("triage", log, "--to", "jsonl"))[0]
        expect(page.locator(".topic").first).to_have_text(top["topic"], timeout=20_000)
        page.locator(".topic").first.click()
        question = page.locator(".messages li").first
        expect(question).to_have_attribute("data-id", top["thread"])
        said = question.locator(".said").inner_text()

        question.hover()
        question.get_by_role("button", name="Move…").click()
        choice = page.locator("#chooser .choices button").first
        into = choice.get_attribute("value").removeprefix("into:")
        choice.click()
        expect(page.locator("#toast")).to_contain_text("Moved.")
        neighbour = page.locator(f'.messages li[data-id="{into}"]')
        expect(neighbour).to_be_visible()
        path = page.url.removeprefix(address)
        page.goto("about:blank")

    with serving("--db", store) as address:
        page.goto(address + path)
        expect(page.locator(".messages")).to_contain_text(said)
        expect(neighbour).to_be_visible()
        threads = {row["id"]: row["thread"] for row in rows(run("split", store, "--to", "jsonl"))}
        assert threads[top["thread"]] == threads[into]
        page.get_by_role("button", name="Undo move").click()
        expect(neighbour).to_have_count(0)


def test_the_inbox_is_emptied_by_keyboard_and_fills_again_by_itself(page, tmp_path):
    with serving("--db", tmp_path / "chat.db") as address:
        page.goto(address)
        call(f"{address}/api/messages", [QUESTION, QUESTION | {"channel": "other"}])
        expect(page.locator(".topic")).to_have_count(2)
        page.keyboard.press("j")
        page.keyboard.press("e")
        expect(page.locator(".topic")).to_have_count(1)
        page.keyboard.press("Enter")
        expect(page.locator(".messages")).to_contain_text("on fire")
        page.wait_for_load_state()
        page.keyboard.press("e")
        expect(page.get_by_text("Nobody is waiting")).to_be_visible()
        again = QUESTION | {"id": "r", "reply_to": "q", "text": "it is burning again, why?"}
        call(f"{address}/api/messages", [again])
        expect(page).to_have_title(re.compile(r"^\(1\) Inbox"))
    expect(page.locator("#offline")).to_be_visible()


def test_an_edited_draft_outlives_new_messages_and_is_copied(page, community):
    page.goto(f"{community}/?channel=help")
    page.get_by_role("link", name="production is down").click()
    expect(page.locator(".similar")).to_contain_text("stop the worker")
    page.get_by_label("Draft a reply").fill("stop the worker first")
    id = page.locator("#head").get_attribute("data-id")
    hostile = "<img src=x onerror=alert(1)>"
    call(f"{community}/api/messages", [{"channel": "help", "reply_to": id, "text": hostile}])
    expect(page.locator(".messages")).to_contain_text(hostile)
    page.get_by_role("button", name="Copy").click()
    expect(page.locator("#toast")).to_contain_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == "stop the worker first"


def test_the_braid_picks_out_splits_and_merges_a_conversation(page, community):
    page.goto(f"{community}/braid?channel=help")
    strands = page.locator(".legend a")
    before = strands.count()
    page.locator(".row", has_text="the test email arrived").click()
    expect(page.locator(".row.picked").first).to_contain_text("email alerts never arrive")
    page.keyboard.press("s")
    expect(strands).to_have_count(before + 1)
    expect(page.locator(".row.picked")).to_have_count(1)
    page.keyboard.press("g")
    page.get_by_label("Search for a conversation").fill("STARTTLS")
    expect(page.locator(".choices button")).to_have_count(1)
    page.keyboard.press("Enter")
    expect(strands).to_have_count(before)


def test_a_dropped_file_asks_for_its_date_order_or_says_what_is_wrong(page, community):
    page.goto(community)
    drop(page, "cut.json", '[{"text": "a"}, {"te')
    expect(page.locator("#toast.failed")).to_contain_text("cut.json")
    drop(page, "club.txt", "03/04/2026, 21:05 - Ana: where is the spare key?\n")
    page.get_by_role("button", name="Day first").click()
    expect(page.locator("#toast")).to_contain_text("Read 1 message.")
    assert call(f"{community}/api/search?q=spare")[0]["time"] == "2026-04-03T21:05:00"


def test_no_view_is_wider_than_a_phone(page, community):
    page.set_viewport_size({"width": 360, "height": 740})
    conversation = "/conversation?channel=help&id=1"
    for path in ("/", conversation, "/braid", "/search?q=smtp", "/overview", "/docs"):
        page.goto(community + path)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path


def test_a_page_on_another_port_can_neither_read_nor_post(page, community, tmp_path):
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as other:
        threading.Thread(target=other.serve_forever).start()
        try:
            page.goto(f"http://127.0.0.1:{other.server_port}/")
            read = page.evaluate(
                """async (inbox) => {
                    const post = {method: "POST", mode: "no-cors", body: '[{"text": "planted"}]'};
                    await fetch(`${inbox}/api/messages`, post).catch(() => {});
                    return fetch(`${inbox}/api/threads`).then((r) => r.text(), () => null);
                }""",
                community,
            )
        finally:
            other.shutdown()
    assert read is None
    assert call(f"{community}/api/search?q=planted") == []


def test_the_exported_page_picks_one_conversation_out(page, tmp_path):
    run("split", EXAMPLE, "-o", tmp_path / "chat.html")
    wifi = [row for row in rows(run("split", EXAMPLE, "--to", "jsonl")) if row["thread"] == "0"]
    page.goto((tmp_path / "chat.html").as_uri())
    page.get_by_role("link", name="my wifi dies").click()
    page.get_by_label("Hide the others").check()
    expect(page.locator(".row:visible bdi")).to_have_text([row["text"] for row in wifi])
    page.keyboard.press("Escape")
    expect(page.locator(".row:visible")).to_have_count(11)


def test_generated_requests_get_only_the_documented_answers(tmp_path):
    if not os.getenv("CI"):
        pytest.importorskip("schemathesis")
    with serving(COMMUNITY, "--db", tmp_path / "chat.db") as address:
        options = [
            "--checks=not_a_server_error,status_code_conformance,content_type_conformance,"
            "response_schema_conformance",
            "--phases=coverage,fuzzing",
            "--max-examples=20",
            "--generation-deterministic",
        ]
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{address}/openapi.json"]
        result = subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert re.search(r"Tested: \d\d", result.stdout)


def test_the_llm_is_asked_for_a_draft_only_by_its_button(page):
    with (
        LLMServer(lambda call: "Check <b>the disk</b> first.") as llm,
        serving(EXAMPLE, *llm.options) as address,
    ):
        page.goto(f"{address}/conversation?channel=help-channel&id=6")
        assert not llm.calls
        page.get_by_role("button", name="Ask the LLM").click()
        expect(page.get_by_label("Draft a reply")).to_have_value("Check <b>the disk</b> first.")
        page.goto("about:blank")


def test_a_browser_signs_in_once_and_keeps_no_token_in_its_address(page, tmp_path):
    with serving(EXAMPLE, "--db", tmp_path / "chat.db", token=True) as link:
        address, token = link.split("/?token=")
        page.goto(f"{address}/search?q=wifi&token=slip")
        expect(page.get_by_text("That token is wrong.")).to_be_visible()
        expect(page).to_have_url(f"{address}/search?q=wifi")
        page.get_by_label("Token").fill(token)
        page.get_by_role("button", name="Sign in").click()
        expect(page.locator("mark").first).to_be_visible()
        expect(page).to_have_url(f"{address}/search?q=wifi")
        page.goto("about:blank")
    with serving("--db", tmp_path / "chat.db", token=True) as link:
        assert page.goto(link.partition("?")[0]).status == 200
        page.goto("about:blank")


def test_buttons_work_on_an_id_that_html_cannot_hold(page, tmp_path):
    odd = "a\0\x1b\x9b%41"
    with serving("--db", tmp_path / "chat.db") as address:
        call(f"{address}/api/messages", [QUESTION | {"id": odd, "channel": odd}])
        page.goto(address)
        page.keyboard.press("j")
        page.keyboard.press("e")
        expect(page.locator("#toast")).to_contain_text("Marked done.")
        page.goto("about:blank")
