"""A team's day in the inbox."""

import re

import pytest

from browsing import COMMUNITY, button, expect, ready, row, settled

pytestmark = pytest.mark.slow


def give_name(page, name):
    page.get_by_label("Your name", exact=True).fill(name)
    page.keyboard.press("Enter")


def tab(page, name):
    return page.locator(".tabs").get_by_role("link", name=name)


def test_the_inbox_is_emptied_by_keyboard_and_fills_again_by_itself(page, site):
    site.open(page)
    site.ask("a", "b")
    expect(page.locator(".topic")).to_have_count(2)
    page.keyboard.press("j")
    page.keyboard.press("e")
    expect(page.locator(".topic")).to_have_count(1)
    settled(page)
    page.keyboard.press("Enter")
    ready(page, ".messages")
    page.keyboard.press("r")
    page.keyboard.type("try again")
    page.keyboard.press("Escape")
    page.keyboard.press("e")
    expect(page.get_by_text("Nobody is waiting")).to_be_visible()
    ready(page)
    page.keyboard.press("u")
    page.locator(".topic").click()
    expect(page.get_by_label("Draft a reply")).to_have_value("try again")
    site.open(page)
    site.ask("c")
    expect(page).to_have_title(re.compile(r"^\(2\) Inbox"))


def test_two_people_share_the_work(new_page, site):
    site.ask("a", "b", "c", "d")
    kim, lee = new_page(), new_page()
    site.open(kim)
    site.open(lee)
    button(row(kim, "a"), "Claim").click()
    give_name(kim, "Kim Ñ")
    expect(row(lee, "a")).to_contain_text("Kim Ñ")
    expect(tab(kim, "Mine")).to_have_text("Mine 1")

    site.open(lee, "/conversation?channel=help&id=b")
    lee.get_by_label("Notes for the team").fill("same as <b>last</b> week")
    button(lee, "Add the note").click()
    give_name(lee, "Lee")
    expect(lee.locator("#notes")).to_contain_text("same as <b>last</b> week")
    settled(lee)
    button(lee, "Assign…").click()
    lee.get_by_label("Name", exact=True).fill("Kim Ñ")
    lee.keyboard.press("Enter")
    expect(lee.locator("#history")).to_contain_text("Lee assigned to Kim Ñ")
    expect(row(kim, "b")).to_contain_text("1 note")

    button(row(kim, "c"), "Snooze").click()
    button(kim, "Tomorrow at 9").click()
    expect(tab(kim, "Snoozed")).to_have_text("Snoozed 1")
    site.follow_up("c2", "c")
    expect(row(kim, "c")).to_be_visible()

    tab(kim, "Mine").click()
    expect(kim.locator(".topic")).to_have_count(2)
    ready(kim)
    kim.get_by_label("Select all").check()
    button(kim, "Mark 2 conversations done").click()
    expect(kim.get_by_text("Nothing is yours")).to_be_visible()
    assert site.done() == ["a", "b"]
    site.open(lee, "/activity")
    expect(lee.locator("#actions li").first).to_contain_text("Kim Ñ marked")
    button(kim.locator("#toast"), "Undo").click()
    expect(kim.locator(".topic")).to_have_count(2)


def test_a_file_is_opened_asked_and_corrected_in_the_braid(page, site):
    site.open(page)
    page.set_input_files("#files", COMMUNITY)
    expect(page.locator("#imported")).to_contain_text("new messages")
    site.open(page, "/ask")
    page.get_by_label("Your question").fill("how do I change the timezone of the graphs?")
    page.keyboard.press("Enter")
    expect(page.locator("#matches li").first).to_contain_text("timezone on the graphs")

    site.open(page, "/braid?channel=help")
    strands = page.locator(".legend a")
    before = strands.count()
    page.locator(".row", has_text="the test email arrived").click()
    expect(page.locator(".row.picked").first).to_contain_text("email alerts never arrive")
    page.keyboard.press("s")
    expect(strands).to_have_count(before + 1)
    expect(page.locator(".row.picked")).to_have_count(1)
    settled(page)
    page.keyboard.press("g")
    page.get_by_label("Search for a conversation").fill("STARTTLS")
    expect(page.locator(".choices button")).to_have_count(1)
    page.keyboard.press("Enter")
    expect(strands).to_have_count(before)
