"""`serve --watch`, and what the store says of a `watch` in another process."""

import json
import os
from urllib.request import urlopen

import pytest

from live_helpers import eventually, running, stored, wait_until
from serving import serving
from unbraid.inbox.sources import watch_lock


@pytest.mark.slow
def test_one_command_gives_a_working_inbox(open_community, inbox):
    discord = open_community("discord")
    id = discord.say("ana", "How do I reset my password?")
    with serving("--watch", discord.address, "--db", inbox.path, "--allow-replies") as address:
        wait_until(lambda: id in stored(inbox))
        with urlopen(f"{address}/api/threads/{id}") as answer:
            assert json.load(answer)["triage"]["state"] == "unanswered"
        assert inbox.send_reply("help", id, "Under Settings.", key="k", wait=60).state == "sent"
    assert [(s.name, s.state) for s in inbox.sources()] == [("Discord: Kiln", "stopped")]


@pytest.mark.slow
def test_a_killed_watch_does_not_look_like_a_quiet_day(inbox, save):
    with running(save("help.log", "[09:00] <ana> hi\n"), "--db", inbox.path):
        eventually(lambda: [source.state for source in inbox.sources()], ["live"])
        os.utime(watch_lock(inbox.path), (0, 0))
        wait_until(lambda: inbox.sources()[0].ok)
    os.utime(watch_lock(inbox.path), (0, 0))
    [source] = inbox.sources()
    assert (source.name, source.state, source.ok) == ("help.log", "stopped", False)


def test_nothing_of_a_forgotten_person_is_left(open_community, following, inbox, save):
    slack = open_community("slack")
    id = slack.say("chen", "How do I reset my password?")
    slack.forbid_posting()
    with following([slack.address, save("chen.log", "")], allow_replies=True):
        inbox.send_reply("help", id, "Hello chen, try again.", key="k", who="chen", wait=60)
        inbox.forget("chen")
    with following(slack.address):
        assert (stored(inbox), inbox.replies()) == ({}, [])
    assert not [path for path in inbox.path.parent.glob("chat.db*") if b"chen" in path.read_bytes()]
