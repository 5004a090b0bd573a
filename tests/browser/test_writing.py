"""Nothing typed is lost, and nothing hangs in silence."""

import threading
from itertools import count

import pytest

from browsing import button, expect, ready, row, settled
from llm_server import LLMServer, completion, failure
from unbraid.llm.choose import open_llm

pytestmark = pytest.mark.slow

CONVERSATION = "/conversation?channel=help&id=a"
SECRET = "the spare key is under the blue flowerpot"


def test_a_draft_follows_its_conversation_and_an_empty_one_is_not_copied(page, site):
    site.ask("a")
    site.follow_up("a2", "a", "the fan spins though")
    site.open(page, CONVERSATION)
    draft = page.get_by_label("Draft a reply")
    page.evaluate("navigator.clipboard.writeText('precious')")
    button(page, "Copy").click()
    expect(page.locator("#toast")).to_contain_text("nothing was copied")
    assert page.evaluate("navigator.clipboard.readText()") == "precious"

    draft.fill("check the cable")
    page.get_by_label("Search messages").fill("fan")
    page.keyboard.press("Enter")
    page.locator(".hit").click()
    expect(draft).to_have_value("check the cable")
    site.open(page, CONVERSATION)
    site.inbox.delete("help", "a")
    expect(row(page, "a")).to_have_count(0)
    draft.press("End")
    draft.press_sequentially(" first")
    button(page, "Copy").click()
    expect(page.locator("#toast")).to_contain_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == "check the cable first"
    site.open(page, "/conversation?channel=help&id=a2")
    expect(draft).to_have_value("check the cable first")


def test_a_draft_that_cannot_be_saved_says_so_and_is_saved_later(page, site):
    site.ask("a")
    site.open(page, CONVERSATION)
    page.route("**/api/team/draft", lambda route: route.abort())
    page.get_by_label("Draft a reply").fill("check the cable")
    expect(page.get_by_text("Not saved yet")).to_be_visible()
    site.follow_up("a2", "a", "<img src=x onerror=alert(1)>")
    expect(row(page, "a2")).to_contain_text("<img src=x")
    page.unroute_all()
    expect(page.get_by_text("Not saved yet")).to_have_count(0)
    page.reload()
    expect(page.get_by_label("Draft a reply")).to_have_value("check the cable")


def test_a_forgotten_persons_words_leave_every_open_page(page, site):
    site.ask("a")
    site.follow_up("a2", "a", SECRET, "dagny")
    search = page.context.new_page()
    site.open(search, "/search?q=flowerpot")
    expect(search.locator(".hit")).to_have_count(1)
    site.open(page, CONVERSATION)
    draft = page.get_by_label("Draft a reply")
    with page.expect_response("**/api/team/draft"):
        draft.fill(f"Hello: {SECRET}")
    site.inbox.forget("dagny")
    expect(draft).to_have_value("Hello: [erased]")
    for each in page, search:
        expect(each.locator("main")).not_to_contain_text("under the blue")


def test_the_llm_shows_progress_can_be_cancelled_and_never_replaces_typing(page, site):
    site.ask("a")
    may_answer, attempts = threading.Event(), count(1)

    def reply(call):
        may_answer.wait(30)
        return f"Check <b>disk</b> {next(attempts)}."

    with LLMServer(reply) as server:
        site.inbox.llm = open_llm(**server.settings)
        site.open(page, CONVERSATION)
        assert not server.calls
        draft, panel = page.get_by_label("Draft a reply"), page.locator("#llm")
        button(page, "Ask the LLM").click()
        expect(panel).to_contain_text("The LLM is writing…")
        button(panel, "Cancel").click()
        expect(panel).to_be_hidden()

        button(page, "Ask the LLM").click()
        draft.fill("my own words")
        page.get_by_label("Search messages").focus()
        may_answer.set()
        expect(panel).to_contain_text("Check <b>disk</b>")
        expect(draft).to_have_value("my own words")
        expect(page.get_by_label("Search messages")).to_have_value("")
        button(panel, "Use this instead").click()
        expect(page.locator("#composer h2")).to_contain_text("Written by an LLM")
        first = draft.input_value()
        settled(page)
        button(page, "Ask the LLM again").click()
        expect(draft).not_to_have_value(first)


def test_an_llms_failure_stays_on_the_page_and_a_cut_reply_is_marked(page, site):
    site.ask("a")
    replies = iter([failure(401), completion("First check the", "length")])
    with LLMServer(lambda call: next(replies)) as server:
        site.inbox.llm = open_llm(**server.settings)
        site.open(page, CONVERSATION)
        button(page, "Ask the LLM").click()
        expect(page.locator("#llm")).to_contain_text("The LLM gave no draft")
        site.follow_up("a2", "a")
        expect(row(page, "a2")).to_be_visible()
        expect(page.locator("#llm")).to_be_visible()
        button(page, "Ask the LLM").click()
        expect(page.locator("#composer h2")).to_contain_text("cut off")
        page.reload()
        ready(page)
        expect(page.locator("#composer h2")).to_contain_text("cut off")
