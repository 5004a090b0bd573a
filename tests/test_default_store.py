"""`serve` without --db keeps a person's decisions, and otherwise keeps nothing."""

import json
import signal
from urllib.request import urlopen

import pytest

import unbraid
from exports_of import irc
from helpers import COMMAND, run, started
from live_helpers import chat
from unbraid.inbox.default_store import kept_stores

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not hasattr(signal, "SIGHUP"), reason="Unix")]


def serve_until(ending, *files, then):
    command = [*COMMAND, "serve", *files, "--port", "0", "--no-token"]
    with started(command, stderr=-1, text=True) as server:
        address = next(line for line in server.stderr if "http" in line).split()[-1].rstrip("/")
        result = then(f"{address}/api")
        server.send_signal(ending)
        server.wait()
    return result


def states(api):
    with urlopen(f"{api}/threads") as response:
        return [row["state"] for row in json.load(response)]


def close_the_first(api):
    urlopen(f"{api}/corrections/done", b'{"id": "0"}').close()


@pytest.mark.parametrize("ending", ["SIGHUP", "SIGKILL"])
def test_a_decision_is_found_again_when_the_files_have_gained_one(save, ending):
    first = save("help/2026-03-05.log", irc(chat(12)))
    serve_until(signal.Signals[ending], first, then=close_the_first)
    second = save("help/2026-03-09.log", "2026-03-09 10:00 <gus> how do I mount a disk?\n")
    assert serve_until(signal.SIGTERM, first, second, then=states).count("done") == 1
    assert len(kept_stores()) == 1


def test_chat_that_nobody_worked_on_is_not_left_behind(save):
    log = save("help.log", irc(chat(12)))
    serve_until(signal.SIGKILL, log, then=states)
    [left] = kept_stores()
    serve_until(signal.SIGHUP, log, then=states)
    assert list(left.parent.iterdir()) == []


def test_forget_reaches_a_kept_inbox_of_the_same_chat(save, tmp_path):
    log = save("help.log", irc(chat(12)))
    serve_until(signal.SIGTERM, log, then=close_the_first)
    run("import", log, "--db", tmp_path / "chat.db")
    run("forget", "--db", tmp_path / "chat.db", "--author", "ana")
    assert {message.author for message in unbraid.read(kept_stores())} == {
        record["author"] for record in chat(12)
    } - {"ana"}
