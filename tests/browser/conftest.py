import os
from contextlib import ExitStack

import pytest

from browsing import Site
from serving import chromium, find_browser, serving_here


@pytest.fixture(scope="module")
def browser():
    if not os.getenv("CI"):
        pytest.importorskip("playwright")
        if not find_browser("chromium"):
            pytest.skip("needs Chromium on PATH or in CHROMIUM")
    from playwright.sync_api import expect

    expect.set_options(timeout=15_000)
    with chromium() as browser:
        yield browser


@pytest.fixture
def new_page(browser):
    """Each is another person's. A script error, a breach of the policy or a request to another
    host fails the test."""
    faults = []

    def new_page(**options):
        context = browser.new_context(permissions=["clipboard-read", "clipboard-write"], **options)
        contexts.callback(context.close)
        context.set_default_timeout(20_000)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda note: "Security Policy" in note.text and faults.append(note.text))
        local = ("http://127.0.0.1:", "file:")
        page.on("request", lambda sent: sent.url.startswith(local) or faults.append(sent.url))
        return page

    with ExitStack() as contexts:
        yield new_page
    assert not faults


@pytest.fixture
def page(new_page):
    return new_page()


@pytest.fixture
def site(inbox):
    with serving_here(inbox) as address:
        yield Site(inbox, address)
