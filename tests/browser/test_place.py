"""The reader keeps their place."""

import re

import pytest

from browsing import button, expect, ready, row

pytestmark = pytest.mark.slow


def top_of(locator):
    return locator.bounding_box()["y"]


def long_channel(site, start, end):
    """Every tenth message is in one long conversation, and the rest are in short ones."""
    sections = {n: "long" if n % 10 == 0 else f"s{n // 10}" for n in range(start, end)}
    firsts = {n: 0 if section == "long" else n // 10 * 10 + 1 for n, section in sections.items()}
    site.inbox.post(
        site.message(
            str(n),
            f"why does step {n} of the build fail?",
            source_section=section,
            reply_to=None if firsts[n] == n else str(firsts[n]),
        )
        for n, section in sections.items()
    )


def test_back_and_mark_done_return_to_the_same_spot_in_the_inbox(page, site):
    site.ask(*map(str, range(30)))
    site.open(page, "/?state=unanswered")
    twentieth = page.locator("#queue > li").nth(20)
    id = twentieth.get_attribute("data-id")
    following = page.locator("#queue > li").nth(21).get_attribute("data-id")
    twentieth.scroll_into_view_if_needed()
    top = top_of(twentieth)
    twentieth.locator(".topic").click()
    ready(page, ".messages")
    page.go_back()
    expect(page.locator("[data-chosen]")).to_have_attribute("data-id", id)
    assert top_of(row(page, id)) == pytest.approx(top, abs=2)
    page.keyboard.press("Enter")
    ready(page, ".messages")
    page.keyboard.press("e")
    expect(page.locator("#queue [data-chosen]")).to_have_attribute("data-id", following)
    assert top_of(row(page, following)) == pytest.approx(top, abs=2)
    expect(page).to_have_url(re.compile("state=unanswered"))


def test_the_channel_and_the_state_stay_as_they_were_chosen(page, site):
    site.ask("a")
    site.ask("b", channel="dev")
    site.open(page, "/?state=unanswered")
    row(page, "a").locator(".topic").click()
    ready(page, ".messages")
    page.keyboard.press("1")
    expect(page).to_have_url(f"{site.address}/?state=unanswered")
    page.locator(".channels").get_by_role("link", name="dev").click()
    expect(page).to_have_url(f"{site.address}/?channel=dev&state=unanswered")
    page.get_by_label("Search messages").fill("machine")
    page.keyboard.press("Enter")
    expect(page.locator(".hit")).to_have_text(["why does machine b not start?"])


def test_paging_the_braid_keeps_the_picked_conversation_its_number_and_the_hiding(page, site):
    long_channel(site, 0, 2100)
    site.open(page, "/braid?channel=help")
    row(page, "2090").click()
    entry = page.locator(".legend .picked")
    expect(entry).to_contain_text("why does step 0 of")
    expect(entry).to_contain_text("210 messages")
    number, colour = entry.locator(".tag").inner_text(), entry.get_attribute("class")
    page.get_by_text("Earlier messages").click()
    expect(row(page, "1890")).to_have_class(re.compile("picked"))
    expect(entry.locator(".tag")).to_have_text(number)
    expect(entry).to_have_class(colour)

    row(page, "1800").click()
    top = top_of(row(page, "1800"))
    button(page, "Open").click()
    expect(page.locator("#head .tag")).to_have_text(number)
    page.go_back()
    expect(page.locator("[data-chosen]")).to_have_attribute("data-id", "1800")
    assert top_of(row(page, "1800")) == pytest.approx(top, abs=2)

    page.get_by_label("Hide the others").check()
    expect(row(page, "2090")).to_be_attached()
    page.get_by_text("Earlier messages").click()
    expect(row(page, "0")).to_be_visible()
    expect(page.get_by_label("Hide the others")).to_be_checked()
    expect(row(page, "1")).to_have_count(0)
    expect(page.get_by_text("Earlier messages")).to_have_count(0)


def test_a_flood_of_messages_does_not_move_a_reader_of_the_braid(page, site):
    long_channel(site, 0, 150)
    site.open(page, "/braid?channel=help")
    row(page, "40").scroll_into_view_if_needed()
    top = top_of(row(page, "40"))
    long_channel(site, 150, 1200)
    expect(page.get_by_text("Later messages")).to_be_attached()
    assert top_of(row(page, "40")) == pytest.approx(top, abs=2)
    expect(page.get_by_text("Earlier messages")).to_have_count(0)


def test_on_a_phone_nothing_covers_the_link_to_later_messages(new_page, site):
    long_channel(site, 0, 300)
    page = new_page(viewport={"width": 360, "height": 740}, has_touch=True)
    site.open(page, "/braid?channel=help&around=0")
    page.locator(".log").evaluate("log => log.scrollTop = 1e9")
    link, toolbar = (page.locator(part).bounding_box() for part in ("#later", "#selection"))
    assert link["y"] + link["height"] <= toolbar["y"] < 740 - toolbar["height"]
    page.get_by_text("Later messages").tap()
    expect(row(page, "299")).to_be_attached()
    assert site.inbox.last_action() is None
