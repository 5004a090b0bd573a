import os
import re
import socket
from itertools import islice

import pytest

import unbraid
from helpers import EXAMPLE, rows, run
from irc_server import Inspircd, scripted
from live_helpers import last_rows, running, wait_until
from unbraid import UnbraidError
from unbraid.live import Watch
from unbraid.live.irc_address import parse_address

pytestmark = pytest.mark.slow

JOINED = ":unbraid!u@h JOIN #Help"


def hear(port, count, channels="#help"):
    """What `watch` has stored once it has that many messages."""
    with Watch(f"irc://127.0.0.1:{port}/{channels}") as watch:
        for _ in islice(watch, 600):
            if watch.store.overview().messages >= count:
                break
        return list(watch.store.messages())


@pytest.fixture
def server(tmp_path):
    server = Inspircd(tmp_path)
    server.start()
    yield server
    server.stop()


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("ircs://irc.example/#Help", (6697, True, ("#help",), "unbraid")),
        ("irc://ears@irc.example:7000/help,%23dev", (7000, False, ("#help", "#dev"), "ears")),
        ("irc://irc.example/##c++", (6667, False, ("##c++",), "unbraid")),
    ],
)
def test_addresses(url, expected):
    address = parse_address(url)
    assert (address.port, address.tls, address.channels, address.nick) == expected


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("ircs://irc.example", "needs a host and a channel"),
        ("ircs://irc.example:port/help", "port is not valid"),
        ("ircs://irc.example/help%0d%0aPRIVMSG", "cannot be an IRC channel"),
        ("ircs://me:hunter2@irc.example/help", "environment variable"),
        ("irc://irc.example/help", "unencrypted"),
    ],
)
def test_a_bad_or_unsafe_address_is_refused(monkeypatch, url, cause):
    monkeypatch.setenv("UNBRAID_IRC_PASSWORD", "hunter2")
    with pytest.raises(UnbraidError, match=cause) as refusal:
        parse_address(url)
    assert "hunter2" not in str(refusal.value)


def test_it_hears_the_channel_and_nothing_else_and_never_speaks():
    lines = [
        JOINED,
        ":ana!a@h PRIVMSG unbraid :a private word",
        ":ana!a@h PRIVMSG #help :\x01VERSION\x01",
        "@broken",
        "@time=2026-03-05T09:00:00.000Z :ana!a@h PRIVMSG #HELP :\x02why\x02 \x0304so\x0f slow?",
        ":bo!b@h JOIN #help",
        ":bo!b@h PRIVMSG #help :\x01ACTION looks\x01",
        "@msgid=abc :bo!b@h PRIVMSG @#help :for the operators",
        ":bo!b@h QUIT :bye",
    ]
    with scripted(lines) as (port, heard):
        messages = hear(port, 5)
    assert [(m.author, m.text, m.system) for m in messages] == [
        ("ana", "why so slow?", False),
        ("bo", "bo has joined #help", True),
        ("bo", "looks", False),
        ("bo", "for the operators", False),
        ("bo", "bo has quit", True),
    ]
    assert (messages[3].id, "CAP REQ :server-time message-tags" in heard) == ("abc", True)
    assert messages[0].time.isoformat() == "2026-03-05T09:00:00+00:00"
    assert not [line for line in heard if line.startswith(("PRIVMSG", "NOTICE"))]


def test_what_a_bouncer_plays_again_after_a_reconnect_is_stored_once():
    twice = ["@time=2026-03-05T09:00:00Z :ana!a@h PRIVMSG #help :+1"] * 2
    with scripted([JOINED, *twice], [JOINED, *twice, ":bo!b@h PRIVMSG #help :new"]) as (port, _):
        assert [message.text for message in hear(port, 3)] == ["+1", "+1", "new"]


def test_a_ban_or_a_kick_in_one_channel_leaves_the_others_alone():
    others = [":unbraid!u@h JOIN #dev", ":unbraid!u@h JOIN #ops"]
    first = [JOINED, *others, ":op!o@h KICK #ops unbraid :out", ":ana!a@h PRIVMSG #dev :one"]
    second = [":s 474 unbraid #help :banned", others[0], ":ana!a@h PRIVMSG #dev :two"]
    with scripted(first, second) as (port, heard):
        assert [message.text for message in hear(port, 2, "help,dev,ops")] == ["one", "two"]
    assert (heard.count("JOIN #dev"), heard.count("JOIN #ops")) == (2, 1)


def test_a_sasl_login(monkeypatch):
    monkeypatch.setenv("UNBRAID_IRC_PASSWORD", "hunter2")
    with scripted([JOINED, ":ana!a@h PRIVMSG #help :hi"], password="hunter2") as (port, _):
        assert [message.text for message in hear(port, 1)] == ["hi"]


@pytest.mark.parametrize("password", ["another", None])
def test_it_does_not_join_without_the_login_that_was_asked_for(monkeypatch, password):
    monkeypatch.setenv("UNBRAID_IRC_PASSWORD", "hunter2")
    with scripted([JOINED], password=password) as (port, heard):
        result = run("watch", f"irc://127.0.0.1:{port}/help")
    assert (result.exit_code, "SASL login" in result.stderr) == (1, True)
    assert not [line for line in heard if line.startswith("JOIN")]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ([":s 473 unbraid #help :invite only"], "cannot join #help: invite only"),
        ([JOINED, ":op!o@h KICK #help unbraid :no bots"], "op kicked us from #help: no bots"),
    ],
)
def test_it_leaves_when_it_is_not_wanted(lines, cause):
    with scripted(lines) as (port, _):
        result = run("watch", f"irc://127.0.0.1:{port}/help")
    assert (result.exit_code, cause in result.stderr) == (1, True)


def test_a_server_that_is_not_there_is_an_error():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        result = run("watch", f"irc://127.0.0.1:{unused.getsockname()[1]}/help")
    assert (result.exit_code, "cannot connect" in result.stderr) == (1, True)


def test_an_unknown_certificate_is_refused(server):
    result = run("watch", f"ircs://127.0.0.1:{server.tls_port}/help")
    assert (result.exit_code, "certificate is not trusted" in result.stderr) == (1, True)


def test_a_log_replayed_through_a_server_restart_can_be_triaged_and_answered(server, tmp_path):
    """UNBRAID_TEST_REPLAY names a longer log, whose first 1,000 messages are used."""
    spoken = unbraid.read(os.environ.get("UNBRAID_TEST_REPLAY", EXAMPLE))
    lines = [
        ("_" + re.sub(r"\W", "_", m.author, flags=re.ASCII)[:20], m.text[:300].strip())
        for m in islice((m for m in spoken if m.text.strip() and not m.system), 1000)
    ]
    db, trusting = tmp_path / "chat.db", os.environ | {"SSL_CERT_FILE": str(server.certificate)}

    with running(f"ircs://127.0.0.1:{server.tls_port}/#help", "--db", db, env=trusting) as watch:

        def said():
            return [(r["author"], r["text"]) for r in last_rows(watch.rows) if not r["system"]]

        def replay(start, stop):
            for nick, text in lines[start:stop]:
                server.send(nick, f"PRIVMSG #help :{text}".encode())
            wait_until(lambda: len(said()) == stop)

        wait_until(lambda: watch.has_noted("Joined #help."))
        replay(0, len(lines) // 2)
        server.stop()
        wait_until(lambda: watch.has_noted("cannot connect"))
        server.start()
        wait_until(lambda: watch.has_noted("Joined #help again"))
        replay(len(lines) // 2, len(lines))
        assert said() == lines

        queue = rows(run("triage", db, "--to", "jsonl"))
        assert queue[0]["state"] in ("unanswered", "waiting")
        draft = run("draft", db)
        assert (draft.exit_code, queue[0]["topic"][:20] in draft.stdout) == (0, True)
        watch.process.terminate()
        assert watch.wait() == 0
    assert last_rows(watch.rows) == rows(run("split", db, "--to", "jsonl"))
