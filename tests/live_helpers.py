"""What the tests of the store and of `watch` share."""

import datetime as dt
import json
import os
import random
import subprocess
import time
from contextlib import contextmanager
from threading import Thread

import pytest

import unbraid
from helpers import COMMAND, EXAMPLE

START = dt.datetime(2026, 3, 5, 9, tzinfo=dt.UTC)
PATIENCE = float(os.environ.get("UNBRAID_TEST_PATIENCE", 60))


def chat(count, seed=0):
    """Records of a busy channel, made by shuffling the example's lines."""
    lines = [message for message in unbraid.read(EXAMPLE) if not message.system]
    chosen = random.Random(seed).choices(lines, k=count)
    return [record(str(n), line.author, line.text, n * 20) for n, line in enumerate(chosen)]


def record(id, author, text, second, **more):
    time = (START + dt.timedelta(seconds=second)).isoformat()
    return {"id": id, "channel": "help", "author": author, "text": text, "time": time, **more}


def irc_log(count, seed=0):
    lines = (
        f"{r['time'][:19]}  <{r['author']}> {r['text']} {r['id']}\n" for r in chat(count, seed)
    )
    return "".join(lines)


def last_rows(rows):
    return list({row["id"]: row for row in rows}.values())


def wait_until(condition, patience=PATIENCE):
    deadline = time.monotonic() + patience
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def eventually(value, expected):
    """Wait for a function to give a value. If it never does, show what it gives."""
    deadline = time.monotonic() + PATIENCE
    while (found := value()) != expected and time.monotonic() < deadline:
        time.sleep(0.01)
    assert found == expected, f"{found} is not {expected}"


def stored(store):
    """What people have said, by id."""
    return {message.id: message for message in store.messages() if not message.system}


def texts(store):
    return [message.text for message in store.messages() if not message.system]


def real_program(variable, how_to_get_it):
    if not (path := os.environ.get(variable)):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(how_to_get_it)
    return path


class Running:
    """A `watch` process, with what it has printed so far."""

    def __init__(self, *arguments, **options):
        command = [*COMMAND, "watch", *map(str, arguments), "--to", "jsonl"]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.process = subprocess.Popen(command, **pipes, **options)
        self.rows, self.notes = [], []
        self._readers = [Thread(target=self._read_rows), Thread(target=self._read_notes)]
        for reader in self._readers:
            reader.start()

    def wait(self):
        self.process.wait(PATIENCE)
        for reader in self._readers:
            reader.join()
        return self.process.returncode

    def has_noted(self, text):
        return any(text in note for note in self.notes)

    def _read_rows(self):
        for line in self.process.stdout:
            if line.endswith(b"\n"):
                self.rows.append(json.loads(line))

    def _read_notes(self):
        for line in self.process.stderr:
            self.notes.append(line.decode())


@contextmanager
def running(*arguments, **options):
    watch = Running(*arguments, **options)
    with watch.process:
        try:
            yield watch
        finally:
            watch.process.kill()
            watch.wait()
