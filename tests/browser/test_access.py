"""Every page works for a screen reader, a keyboard, a phone and large type."""

import os

import pytest

from browsing import COMMUNITY, button, expect, row

pytestmark = pytest.mark.slow

PAGES = (
    "/",
    "/conversation?channel=help&id=1",
    "/braid?channel=help&around=3&pick=3",
    "/search?q=smtp",
    "/ask?q=email+alerts+never+arrive",
    "/faq",
    "/overview",
    "/activity",
    "/imports",
    "/docs",
    "/?channel=unknown",
)
OVERLAPS = """() => [...document.querySelectorAll(".row, .rows > li, .byline")].filter((part) => {
    const boxes = [...part.querySelectorAll(":scope > :not(.lanes, .select)")].map((child) => {
        const { left, top, bottom, width } = child.getBoundingClientRect();
        return { left, top, bottom, right: left + Math.max(width, child.scrollWidth) };
    });
    const meet = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
        && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 1;
    return boxes.some((a, i) => boxes.slice(i + 1).some((b) => meet(a, b)));
}).map((part) => part.innerText)"""


@pytest.fixture
def community(site):
    site.inbox.add(COMMUNITY)
    [top] = site.inbox.queue(limit=1).conversations
    site.inbox.team.claim("help", top.excerpt.id, who="Kim")
    site.inbox.team.note("help", "1", "worth a line in the manual", who="Kim")
    return site


def violations(page, **options):
    if not os.getenv("CI"):
        pytest.importorskip("axe_playwright_python")
    from axe_playwright_python.sync_playwright import Axe

    found = Axe().run(page, options={"resultTypes": ["violations"]} | options).response
    return [(each["id"], each["nodes"][0]["html"][:200]) for each in found["violations"]]


def test_axe_finds_nothing_on_any_page_or_dialog(page, community):
    found = {}
    for path in PAGES:
        community.open(page, path)
        found[path] = violations(page)
    page.emulate_media(color_scheme="dark")
    for path in PAGES[:3]:
        community.open(page, path)
        found[f"{path} in the dark"] = violations(page, runOnly=["color-contrast"])
    community.open(page, PAGES[1])
    for name in "Merge…", "Snooze…", "Assign…", "Give your name", "Shortcuts":
        if name == "Snooze…":
            community.open(page)
            name = "Snooze"
        elif name == "Assign…":
            community.open(page, PAGES[1])
        button(page, name).first.click()
        expect(page.locator("dialog[open]")).not_to_contain_text("Looking…")
        found[name] = violations(page)
        page.keyboard.press("Escape")
    page.goto(f"{community.address}/no-such-page")
    found["a refusal"] = violations(page)
    assert {where: faults for where, faults in found.items() if faults} == {}


@pytest.mark.parametrize(("width", "type_size"), [(360, 16), (1280, 32)])
def test_nothing_overflows_or_overlaps(new_page, community, width, type_size):
    page = new_page(viewport={"width": width, "height": 740})
    sizes = {"fontSizes": {"standard": type_size}}
    page.context.new_cdp_session(page).send("Page.setFontSizes", sizes)
    for path in PAGES:
        community.open(page, path)
        assert (
            page.evaluate("parseFloat(getComputedStyle(document.body).fontSize)") > type_size * 0.9
        )
        assert page.evaluate("document.documentElement.scrollWidth") <= width, path
        assert page.evaluate(OVERLAPS) == [], path


def test_the_next_page_and_the_answer_button_are_a_few_tabs_away(page, site):
    site.ask(*map(str, range(60)))
    site.follow_up("reply", "0", "replace the fuse", "bo")

    def tabs_to(name):
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")  # The link that skips the side bar.
        for tabs in range(1, 20):
            page.keyboard.press("Tab")
            if page.evaluate("document.activeElement.innerText") == name:
                return tabs
        return None

    site.open(page)
    expect(page.locator(".pager").first).to_contain_text("1–50 of 59")
    assert tabs_to("Next")
    site.open(page, "/conversation?channel=help&id=0")
    expect(button(row(page, "reply"), "This is the answer")).to_be_visible()
    assert tabs_to("This is the answer")


def test_times_are_in_the_readers_zone(new_page, site):
    site.ask("a")
    page = new_page(timezone_id="Asia/Tokyo")
    site.open(page, "/conversation?channel=help&id=a")
    expect(page.locator(".messages time")).to_have_text("5 Mar 2026, 18:00")
    site.open(page, "/overview")
    expect(page.locator("main")).to_contain_text("Tokyo")
