"""Sending a reply, and a source's health, with the real Discord library against a stand-in."""

import os
from contextlib import closing

import pytest

from browsing import button, expect, ready, settled
from live_helpers import wait_until
from unbraid.live import Watch

pytestmark = pytest.mark.slow

ANSWER = "check the thermocouple"


@pytest.fixture
def discord(tmp_path, monkeypatch):
    if not os.getenv("CI"):
        pytest.importorskip("discord")
    from services.discord import Discord

    with closing(Discord(tmp_path, monkeypatch)) as discord:
        for name, value in discord.secrets.items():
            monkeypatch.setenv(name, value)
        yield discord


def test_a_reply_is_sent_once_a_failure_stays_and_a_dead_source_shows(page, site, discord):
    question = discord.say("ana", "why does my kiln stop at 400 degrees?")
    with Watch(discord.address, site.inbox, allow_replies=True) as watch, watch.in_background():
        wait_until(lambda: site.inbox.sources()[0].state == "live")
        site.open(page)
        expect(page.locator("#sources")).to_contain_text("live")
        page.locator(".topic").click()
        ready(page, ".messages")
        expect(button(page, "Send")).to_have_count(0)
        reply = {"id": question, "text": ANSWER, "key": "k"}
        assert page.request.post(f"{site.address}/api/replies", data=reply).status == 403

        site.inbox.allow_replies, discord.may_post = True, False
        page.reload()
        ready(page)
        page.get_by_label("Draft a reply").fill(ANSWER)
        button(page, "Send").click()
        expect(page.locator(".unsent")).to_contain_text("Not sent.")
        settled(page)
        page.reload()
        ready(page)
        expect(page.locator(".unsent")).to_contain_text(ANSWER)
        button(page, "Edit").click()
        expect(page.locator(".unsent")).to_have_count(0)
        settled(page)

        discord.may_post = True
        button(page, "Send").dblclick(delay=100)
        expect(page.locator(".messages")).to_contain_text(ANSWER)
        expect(page.get_by_label("Draft a reply")).to_have_value("")
        assert discord.replies() == [(ANSWER, question)]
    expect(page.locator("#alarms")).to_contain_text("has stopped")
    expect(button(page, "Send")).to_have_count(0)
