"""What the browser tests share."""

import datetime as dt
from dataclasses import dataclass, field
from itertools import count

from helpers import ROOT
from unbraid import Inbox

COMMUNITY = ROOT / "examples" / "community.jsonl"


@dataclass
class Site:
    """A served inbox, which a test fills as another program would."""

    inbox: Inbox
    address: str
    minutes: count = field(default_factory=count)

    def message(self, id, text, author="ana", channel="help", **fields):
        time = dt.datetime(2026, 3, 5, 9, tzinfo=dt.UTC) + dt.timedelta(minutes=next(self.minutes))
        return {"id": id, "text": text, "author": author, "channel": channel, "time": time} | fields

    def say(self, *arguments, **fields):
        self.inbox.post([self.message(*arguments, **fields)])

    def ask(self, *ids, text="why does machine {} not start?", channel="help"):
        """Questions that are conversations of their own, whatever the model makes of them."""
        self.inbox.post(
            self.message(id, text.format(id), f"asker {id}", channel, source_section=id)
            for id in ids
        )

    def follow_up(self, id, to, text="it still does not start, any ideas?", author=None):
        self.say(id, text, author or f"asker {to}", reply_to=to, source_section=to)

    def done(self):
        return sorted(each.excerpt.id for each in self.inbox.queue(states=["done"]).conversations)

    def open(self, page, path="/"):
        visit(page, self.address + path)


def visit(page, address):
    page.goto(address)
    ready(page)


def ready(page, part=""):
    page.wait_for_selector(f"[data-ready] {part}", state="attached")


def settled(page):
    """Until the page has shown what the last action did."""
    page.wait_for_selector("body:not(.busy)", state="attached")


def row(page, id):
    return page.locator(f'main li[data-id="{id}"]')


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def expect(locator):
    from playwright.sync_api import expect

    return expect(locator)
