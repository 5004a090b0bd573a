"""A real `unbraid serve`, and a real browser to look at it with."""

import os
import re
import shutil
import subprocess
from contextlib import contextmanager

from helpers import COMMAND, started

_OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@contextmanager
def serving(*arguments, port=0, token=False):
    """Yields the address that the command prints. It must then stop cleanly."""
    command = [*COMMAND, "serve", "--port", port, *arguments] + ["--no-token"] * (not token)
    with started(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            said = ""
            while not (address := re.search(r"http://\S+", said)):
                line = server.stderr.readline()
                assert line, said
                said += line
            yield address[0].rstrip("/")
        finally:
            server.terminate()
        said = server.stderr.read()
    assert "Traceback" not in said, said


def find_chromium():
    return os.getenv("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=_OFFLINE)
        yield browser
        browser.close()
