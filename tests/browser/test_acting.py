"""An action hits exactly what the person saw."""

import pytest

from browsing import COMMUNITY, button, expect, ready, row, settled

pytestmark = pytest.mark.slow

URGENT = "production is down, {} is an outage, can anyone help?"


def test_focus_stays_with_its_row_when_a_more_urgent_one_arrives(page, site):
    site.ask("a", "b")
    site.open(page)
    button(row(page, "b"), "Mark done").focus()
    site.ask("urgent", text=URGENT)
    expect(page.locator("#queue > li").first).to_have_attribute("data-id", "urgent")
    page.keyboard.press("Enter")
    expect(row(page, "b")).to_have_count(0)
    assert site.done() == ["b"]


def test_a_key_acts_on_the_focused_row_and_on_none_when_a_teammate_closed_it(page, site):
    site.ask("a", "b", "c", "d")
    site.open(page)
    page.keyboard.press("j")
    row(page, "c").locator(".topic").focus()
    page.keyboard.press("e")
    expect(row(page, "c")).to_have_count(0)
    settled(page)
    assert site.done() == ["c"]
    next_one = page.locator("[data-chosen]").get_attribute("data-id")
    site.inbox.mark_done("help", next_one, who="Lee")
    expect(row(page, next_one)).to_have_count(0)
    page.keyboard.press("e")
    settled(page)
    assert len(site.done()) == 2


def test_a_double_click_is_one_action(page, site):
    site.ask("a", "b", "c")
    site.open(page)
    for id in "a", "b":
        # Slowly enough that the next row has moved under the pointer.
        button(row(page, id), "Mark done").click()
        expect(row(page, id)).to_have_count(0)
        settled(page)
        page.mouse.down(click_count=2)
        page.mouse.up(click_count=2)
        settled(page)
    assert site.done() == ["a", "b"]
    page.get_by_role("button", name="Undo: marked done").dblclick(delay=150)
    settled(page)
    assert site.done() == ["a"]


def test_a_click_does_not_hit_a_row_that_has_just_slid_under_the_pointer(page, site):
    site.ask("a")
    site.open(page)
    page.clock.set_fixed_time(1_800_000_000)  # However slow the machine, no time passes.
    button(row(page, "a"), "Mark done").hover()
    site.ask("urgent", text=URGENT)
    expect(row(page, "urgent")).to_be_visible()
    button(row(page, "urgent"), "Mark done").click()
    expect(page.locator("#toast")).to_contain_text("nothing was done")
    assert site.done() == []


def test_a_message_that_comes_during_a_selection_shows_and_stays_open(page, site):
    site.ask("a")
    site.open(page, "/conversation?channel=help&id=a")
    page.locator(".said").first.dblclick(position={"x": 8, "y": 8})
    site.follow_up("a2", "a", "the fan spins though")
    expect(row(page, "a2")).to_be_visible()
    assert page.evaluate("getSelection().toString()").strip() == "why"
    button(page, "Mark done").click()
    expect(page.locator("#toast")).to_contain_text("A new message has come")
    assert site.inbox.queue(only="due").total == 1
    button(page, "Mark done").click()
    expect(page.get_by_text("Nobody is waiting")).to_be_visible()


def test_undo_takes_back_ones_own_action_says_which_and_can_be_redone(new_page, site):
    site.ask("a", "b", "c")
    page, teammate = new_page(), new_page()
    site.open(page)
    button(row(page, "a"), "Mark done").click()
    page.locator("#toast").hover()
    other_tab = page.context.new_page()
    for tab, id in (other_tab, "b"), (teammate, "c"):
        site.open(tab)
        button(row(tab, id), "Mark done").click()
        expect(row(tab, id)).to_have_count(0)
    button(page.locator("#toast"), "Undo").click()
    expect(page.locator("#toast")).to_contain_text("Undid “marked done: why does machine a")
    assert site.done() == ["b", "c"]
    settled(page)
    page.keyboard.press("U")
    expect(row(page, "a")).to_have_count(0)
    other_tab.reload()
    ready(other_tab)
    other_tab.keyboard.press("u")
    expect(row(other_tab, "b")).to_be_visible()
    assert site.done() == ["a", "c"]


def test_enter_in_the_chooser_takes_only_what_the_typed_words_found(page, site):
    site.inbox.add(COMMUNITY)
    site.open(page, "/braid?channel=help")
    page.locator(".row", has_text="the test email arrived").click()
    page.keyboard.press("m")
    expect(page.locator(".choices button").first).to_be_visible()
    held = []
    page.route("**/choices*", lambda route: held.append(route))
    field = page.get_by_label("Search for a conversation")
    field.fill("timezone")
    page.keyboard.press("Enter")
    page.unroute_all(behavior="ignoreErrors")
    field.fill("zzzzzz")
    expect(page.get_by_text("No other conversation found.")).to_be_visible()
    page.keyboard.press("Enter")
    expect(field).to_be_visible()
    assert site.inbox.last_action() is None
    field.fill("timezone graphs")
    expect(page.locator(".choices button")).to_have_count(1)
    page.keyboard.press("Enter")
    expect(page.locator("#toast")).to_contain_text("Moved a message")
    moved, question = (
        site.inbox.search(words)[-1] for words in ('"the test email arrived"', "timezone graphs")
    )
    assert moved.thread == question.thread


def test_buttons_work_on_an_id_that_html_cannot_hold(page, site):
    odd = "a\0\x1b\x9b%41"
    site.say(odd, "why is production on fire?", channel=odd)
    site.open(page)
    page.keyboard.press("j")
    page.keyboard.press("e")
    expect(page.locator("#toast")).to_contain_text("Marked done")
    assert site.done() == [odd]
