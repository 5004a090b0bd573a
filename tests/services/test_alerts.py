import datetime as dt
import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from helpers import run
from live_helpers import eventually, stored, wait_until
from unbraid.live import Webhook

URGENT = "Urgent: production is down and we have lost data, can anyone help?"
OTHER = "Emergency! My account was hacked, how do I lock it?"
CALM = "How do I change the colour of the sidebar?"
SOON = dt.timedelta(seconds=0.2)


@pytest.fixture
def hook():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status = server.statuses.pop(0) if server.statuses else 200
            (server.got if status == 200 else server.refused).append(body)
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.send_header("Content-Length", "0")
            self.end_headers()

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.got, server.refused, server.statuses = [], [], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def events(hook):
    return [(alert["event"], alert["question"]) for alert in hook.got]


def test_each_alert_is_sent_once_and_none_for_history(open_community, following, inbox, hook):
    slack = open_community("slack")
    slack.say("bo", OTHER, ago=7200)
    with following(slack.address, notify=Webhook(hook.url)):
        id = slack.say("ana", URGENT)
        wait_until(lambda: hook.got)
        again = slack.say("ana", "It is really urgent, anyone?", id)
        wait_until(lambda: again in stored(inbox))
    slack.say("chen", OTHER)
    for _ in range(2):
        with following(slack.address, notify=Webhook(hook.url, after=SOON)):
            wait_until(lambda: len(hook.got) > 1)
    assert [alert["event"] for alert in hook.got] == ["urgent", "overdue"]
    assert hook.got[0].items() >= {("question", URGENT), ("asker", "ana"), ("channel", "help")}
    assert hook.got[0]["url"] == stored(inbox)[id].url


@pytest.mark.slow
def test_what_was_answered_while_it_was_off_is_not_overdue(open_community, following, inbox, hook):
    slack = open_community("slack")
    with following(slack.address, notify=Webhook(hook.url)):
        id = slack.say("ana", CALM)
        wait_until(lambda: id in stored(inbox))
    slack.say("bo", "Open Settings, then Appearance, and pick a colour there.", id)
    slack.say("ana", "That worked, thanks!", id)
    slack.throttle = 1
    with following(slack.address, notify=Webhook(hook.url, after=SOON)):
        pass
    assert hook.got == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("path", "field"),
    [("/hook", "text"), ("/services/T1/B2/key", "text"), ("/api/webhooks/1/key", "content")],
)
def test_chat_stays_text_and_private_chat_stays_out(open_community, following, hook, path, field):
    telegram = open_community("telegram")
    with following(telegram.private_address, notify=Webhook(hook.url + path)):
        telegram.say("ana", f"{URGENT} <!channel> @everyone [here](https://kiln.test)")
        wait_until(lambda: hook.got)
        telegram.say("chen", URGENT, channel="staff")
        wait_until(lambda: len(hook.got) == 2)
    public, private = hook.got
    assert "production is down" in public[field]
    assert not [word for word in ("production", "chen", "staff") if word in str(private)]
    if "services" in path:
        assert "<" not in public["text"]
    if "webhooks" in path:
        assert (public["allowed_mentions"], "\\[here\\]" in public[field]) == ({"parse": []}, True)


@pytest.mark.slow
def test_a_failing_webhook_shows_and_its_alert_is_not_lost(following, inbox, hook, save):
    log, webhook = save("help.log", f"[08:00] <bo> {OTHER}\n"), Webhook(f"{hook.url}/hunter2")
    hook.statuses = [503, 307]
    with following(log, notify=webhook):
        with log.open("a") as file:
            file.write(f"[11:00] <ana> {URGENT}\n")
        wait_until(lambda: "307" in inbox.sources()[1].detail)
        assert (inbox.sources()[1].ok, len(hook.refused), hook.got) == (False, 2, [])
    with following(log, notify=webhook):
        eventually(lambda: [alert["asker"] for alert in hook.got], ["ana"])
    assert b"hunter2" not in b"".join(p.read_bytes() for p in inbox.path.parent.glob("chat.db*"))


@pytest.mark.slow
def test_a_snoozed_conversation_is_not_overdue(open_community, following, inbox, hook):
    telegram = open_community("telegram")
    with following(telegram.private_address, notify=Webhook(hook.url)):
        id = telegram.say("ana", CALM)
        telegram.say("bo", CALM, channel="staff")
        wait_until(lambda: len(stored(inbox)) == 2)
    inbox.team.snooze("help", id)
    with following(telegram.private_address, notify=Webhook(hook.url, after=SOON)):
        wait_until(lambda: hook.got)
    assert [(alert["event"], alert["private"]) for alert in hook.got] == [("overdue", True)]


def test_an_old_log_that_is_piped_in_sends_nothing(hook):
    old = json.dumps({"author": "ana", "text": URGENT, "time": "2020-01-01T09:00:00Z"})
    for text in old, f"[09:00] <ana> {URGENT}":
        assert run("watch", "-", "--notify", hook.url, input=f"{text}\n").exit_code == 0
    assert hook.got == []
    new = {"author": "ana", "text": URGENT, "time": dt.datetime.now(dt.UTC).isoformat()}
    run("watch", "-", "--notify", hook.url, input=f"{json.dumps(new)}\n")
    assert events(hook) == [("urgent", URGENT)]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["watch", "-", "--notify", "ftp://127.0.0.1/hunter2"], "must be an https:// URL"),
        (["watch", "-", "--notify-after", "soon"], "like 30m"),
        (["serve", "--notify", "http://127.0.0.1/hunter2"], "needs --watch"),
    ],
)
def test_bad_options(arguments, cause):
    result = run(*arguments)
    assert (result.exit_code > 0, cause in result.stderr) == (True, True)
    assert "hunter2" not in result.stderr
