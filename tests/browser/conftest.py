import os
from contextlib import ExitStack

import pytest

from browsing import Site
from serving import find_browser, launched, serving_here

# A stock Firefox cannot be told to emulate these.
_AS_THEY_ARE = dict.fromkeys(
    ("color_scheme", "reduced_motion", "forced_colors", "contrast"), "null"
)


@pytest.fixture(scope="module")
def browser(request):
    name = getattr(request, "param", "chromium")
    if not os.getenv("CI"):
        pytest.importorskip("playwright")
        if not find_browser(name):
            pytest.skip(f"needs {name} on PATH or in {name.upper()}")
    from playwright.sync_api import expect

    expect.set_options(timeout=15_000)
    with launched(name) as browser:
        yield browser


@pytest.fixture
def new_page(browser):
    """Each is another person's. A script error, a breach of the policy or a request to another
    host fails the test."""
    faults = []

    def new_page(**options):
        if browser.browser_type.name == "chromium":
            options = {"permissions": ["clipboard-read", "clipboard-write"]} | options
        context = browser.new_context(**_AS_THEY_ARE | options)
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
