"""Real browsers against a real `unbraid serve`, and the exported page."""

import os
import re
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from browsing import COMMUNITY, expect, visit
from helpers import EXAMPLE, rows, run
from serving import serving

pytestmark = pytest.mark.slow


def test_open_a_log_read_the_top_question_correct_it_and_restart(page, tmp_path):
    store = tmp_path / "chat.db"
    with serving("--db", store) as address:
        visit(page, address)
        expect(page.get_by_text("Bring in some chat")).to_be_visible()
        page.set_input_files("#files", EXAMPLE)
        top = rows(run("triage", EXAMPLE, "--to", "jsonl"))[0]
        expect(page.locator(".topic").first).to_have_text(top["topic"])
        page.locator(".topic").first.click()
        page.wait_for_selector("[data-ready] .messages")
        question = page.locator(".messages li").first
        expect(question).to_have_attribute("data-id", top["thread"])
        question.get_by_role("button", name="Move…").click()
        choice = page.locator(".choices button").first
        into = choice.get_attribute("data-answer").removeprefix("into:")
        choice.click()
        neighbour = page.locator(f'.messages li[data-id="{into}"]')
        expect(neighbour).to_be_visible()
        path = page.url.removeprefix(address)
    expect(page.locator("#offline")).to_be_visible()

    with serving("--db", store) as address:
        visit(page, address + path)
        threads = {row["id"]: row["thread"] for row in rows(run("split", store, "--to", "jsonl"))}
        assert threads[top["thread"]] == threads[into]
        page.get_by_role("button", name="Undo: moved").click()
        expect(neighbour).to_have_count(0)


def test_a_page_on_another_port_can_neither_read_nor_post(page, site, tmp_path):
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
                site.address,
            )
        finally:
            other.shutdown()
    assert read is None
    assert site.inbox.search("planted") == []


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
            "--max-examples=8",
            "--generation-deterministic",
        ]
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{address}/openapi.json"]
        result = subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert re.search(r"Tested: \d\d", result.stdout)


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
