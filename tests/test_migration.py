"""A store of format 1 opens whole.

`data/store-format-1.db.gz` was made by release 0.1.0 (commit e089d4f) with `make_format_1` below.
"""

import gzip
from pathlib import Path

import pytest

import unbraid
from exports_of import discord, undated_irc, whatsapp
from live_helpers import chat, record
from unbraid.live import Feed, Watch
from unbraid.store import Store

LOG = "/tmp/unbraid-format-1/watched.log"
LINKED = [
    record("w1", "ana", "why does my wifi drop after suspend?", 0, source_topic="wifi"),
    record("d1", "bo", "how do I pass a usb device to docker?", 10, source_topic="docker"),
    record("w2", "chen", "turn off power saving", 20, reply_to="w1"),
    record("d2", "eli", "use the device flag", 30, reply_to="d1"),
    record("w3", "ana", "it still drops", 40, reply_to="w2"),
]
FAMILY = [r | {"author": "Quillon"} if r["author"] == "bo" else r for r in chat(40, seed=1)]


def make_format_1(path):
    folder = Path(LOG).parent
    folder.mkdir(exist_ok=True)
    (folder / "family.txt").write_text(whatsapp(FAMILY[:30]))
    (folder / "server.json").write_text(discord(chat(10)))
    Path(LOG).write_text(undated_irc(chat(40, seed=2)[:30]))
    with Watch(LOG, path, once=True) as watch:
        list(watch)
    with Store(path) as store:
        Feed(store).post(LINKED)
        Feed(store).load(unbraid.read([folder / "family.txt", folder / "server.json"]))
        Feed(store).post([{"id": "4", "channel": "general", "text": "edited by a program"}])
        store.delete("general", "7")
        store.forget("Quillon")
        store.split("help", "w3")
        store.mark_done("help", "d1", answer="d2")


@pytest.fixture
def old(tmp_path):
    packed = Path(__file__).with_name("data") / "store-format-1.db.gz"
    path = tmp_path / "chat.db"
    path.write_bytes(gzip.decompress(packed.read_bytes()))
    return path


def states(store):
    return {found.row.thread: found.row.state for found in store.queue("help").conversations}


def test_messages_and_decisions_are_kept_under_a_newer_model(old, method):
    with unbraid.Inbox(old, method) as inbox:
        assert {channel.name: channel.messages for channel in inbox.channels()} == {
            "family": sum(r["author"] != "Quillon" for r in FAMILY[:30]),
            "general": 9,
            "help": 5,
            "watched": 30,
        }
        inbox.post([record("z", "dee", "hello", 50, source_topic="greetings")])
        assert states(inbox).keys() == {"w1", "w3", "d1", "z"}
        assert (states(inbox)["d1"], inbox.conversation("help", "d1").answer) == ("done", "d2")
        assert [message.id for message in inbox.search("docker", "help")] == ["d1"]
        assert [inbox.undo().kind, inbox.undo().kind] == ["done", "split"]
        assert states(inbox).keys() == {"w1", "d1", "z"}
        assert states(inbox)["d1"] != "done"


def test_a_later_import_doubles_nothing_and_brings_nothing_back(old, inbox, save):
    later = [r for r in FAMILY if r["author"] != "Quillon" or int(r["id"]) < 30]
    assert inbox.add(save("WhatsApp Chat.txt", whatsapp(later[3:]))).new == len(later) - 30
    assert "Quillon" not in inbox.authors()
    assert inbox.add(save("again.json", discord(chat(12)))).new == 2
    assert inbox.message("general", "4").text == "edited by a program"
    assert inbox.add(save("other.json", discord(chat(3, seed=5), server="2"))).new == 3
    assert len(inbox.channels()) == 5


def test_a_watched_log_goes_on_where_it_stopped(old, save, method):
    log = save("watched.log", undated_irc(chat(40, seed=2)))
    with Watch(log, old, method, once=True) as watch:
        list(watch)
        assert list(watch.store.messages("watched")) == list(unbraid.stream(log, method))


def test_reading_it_changes_nothing(old):
    before = old.read_bytes()
    assert len(unbraid.split(old, channels="help")) == 3
    assert old.read_bytes() == before
