"""A real `unbraid serve`, and a real browser to look at it with."""

import os
import re
import shutil
import socket
import subprocess
import threading
from contextlib import contextmanager

import uvicorn

from helpers import COMMAND, started
from unbraid.web import create_app

_PROGRAMS = {"chromium": ("chromium", "google-chrome"), "firefox": ("firefox-esr", "firefox")}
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


@contextmanager
def serving_here(inbox):
    """Yields the address of an inbox that a thread serves, which starts far sooner."""
    config = uvicorn.Config(create_app(inbox), log_level="warning", ws="none", lifespan="off")
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


def find_browser(name):
    return os.getenv(name.upper()) or next(filter(None, map(shutil.which, _PROGRAMS[name])), None)


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=find_browser("chromium"), args=_OFFLINE
        )
        yield browser
        browser.close()
