"""How long each page and API call takes on a large store, and 20 readers beside one writer.

python benchmarks/web.py FILE... --db STORE [--messages N]

STORE is filled from the files, repeated, unless it exists already. A tenth of its messages are one
conversation.
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import urlopen

from live import cpu_so_far
from unbraid import Inbox
from writers import repeated

READERS = 20
POSTS = 30


def one_conversation(files, size):
    for number, message in enumerate(repeated(files, size)):
        yield replace(message, channel="long", system=False, reply_to="0" if number else None)


def get(address, body=None):
    with urlopen(address, body and json.dumps(body).encode()) as response:
        return response.read()


def milliseconds(address, pid):
    """By the clock, and of the server's CPU, which other work on the machine does not inflate."""
    start, cpu = time.perf_counter(), cpu_so_far(pid)
    get(address)
    return (time.perf_counter() - start) * 1000, (cpu_so_far(pid) - cpu) * 1000


def paths_to_time(server):
    top = json.loads(get(f"{server}/api/threads?channel=help&limit=200"))[::40]
    places = [urlencode({"channel": "help", "id": row["thread"]}) for row in top]
    middle = json.loads(get(f"{server}/api/overview"))["messages"] // 2
    return [
        "/",
        "/?state=answered",
        "/?state=open&offset=5000",
        "/?state=lapsed",
        "/?state=mine",
        "/?channel=long&state=answered",
        "/conversation?channel=long&id=0",
        f"/conversation?channel=long&id={middle // 10}",
        "/braid?channel=long&pick=0&alone=1",
        *(f"/conversation?{place}" for place in places),
        f"/choices?{places[0]}",
        "/braid",
        f"/braid?channel=help&around={middle}",
        "/search?q=the",
        "/search?q=wifi+suspend",
        "/search?q=%22how+do+i%22&channel=help",
        "/search?q=zzzzzz",
        "/overview",
        "/overview?days=0",
        "/ask?q=my+wifi+stops+working+after+suspend",
        "/faq",
        "/activity",
        "/imports",
        "/api/threads?channel=help",
        "/api/overview",
        "/api/messages?channel=help",
        "/api/search?q=ubuntu&offset=1000",
    ]


def crowd(server, paths):
    """Any error ends the run, as an exception."""
    posted = threading.Event()
    channel = f"crowd-{time.time_ns()}"

    def read(start):
        done = 0
        while not posted.is_set():
            get(server + paths[(start + done) % len(paths)])
            done += 1
        return done

    with ThreadPoolExecutor(READERS) as pool:
        readers = [pool.submit(read, number) for number in range(READERS)]
        try:
            for number in range(POSTS):
                message = {"id": number, "channel": channel, "text": f"is node {number} down?"}
                get(f"{server}/api/messages", [message])
        finally:
            posted.set()
        reads = sum(reader.result() for reader in readers)
    stored = json.loads(get(f"{server}/api/overview?channel={channel}"))["messages"]
    print(f"{READERS} readers made {reads:,} requests with no error. Stored: {stored} of {POSTS}.")
    if stored != POSTS:
        sys.exit("Messages were lost.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+")
    parser.add_argument("--db", type=Path, required=True)
    parser.add_argument("--messages", type=int, default=1_000_000)
    arguments = parser.parse_args()
    if not arguments.db.exists():
        with Inbox(arguments.db) as inbox:
            inbox.load(repeated(arguments.files, arguments.messages * 9 // 10))
            inbox.load(one_conversation(arguments.files, arguments.messages // 10))

    command = [sys.executable, "-m", "unbraid", "serve", "--db", arguments.db, "--port", "0"]
    command.append("--no-token")
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            server = re.search(r"http://[^/]+", process.stderr.readline())[0]
            print(f"{json.loads(get(f'{server}/api/overview'))['messages']:,} messages")
            print(f"{'ms':<48}{'median':>8}{'worst':>8}{'CPU':>8}{'worst':>8}")
            paths = paths_to_time(server)
            for path in paths:
                wall, cpu = zip(
                    *(milliseconds(server + path, process.pid) for _ in range(7)), strict=True
                )
                figures = statistics.median(wall), max(wall), statistics.median(cpu), max(cpu)
                print(f"{path:<48}" + "".join(f"{ms:>8.0f}" for ms in figures), flush=True)
            crowd(server, paths)
        finally:
            process.terminate()


if __name__ == "__main__":
    main()
