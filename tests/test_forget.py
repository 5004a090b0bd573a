"""Forgetting a person leaves nothing of them, and nothing brings them back."""

import datetime as dt

import pytest
from platformdirs import user_data_path

from exports_of import discord, json_lines, table, telegram, undated_irc, whatsapp
from helpers import run
from live_helpers import chat, record
from unbraid.chat import Message, Reaction, group_threads
from unbraid.errors import UnbraidError
from unbraid.inbox import Inbox, replies
from unbraid.triage import rank


def on_disk(folder):
    return b"".join(path.read_bytes() for path in folder.glob("chat.db*")).lower()


def authors(inbox):
    return {message.author for message in inbox.messages()}


def test_forget_leaves_no_trace_on_disk_while_the_store_is_open(inbox, tmp_path):
    others = [record("w", "ana", "why does my wifi drop after suspend?", 0)]
    secrets = [
        record("s0", "", "Quillon has joined #help", 50, system=True),
        record("s1", "Quillon", "is my token xylograph wrong?", 60, source_topic="my marzipan"),
        record("s2", "ana", "yes", 70, source_topic="my marzipan"),
        record("s3", "ana", "ana has kicked quillon (bye)", 80, system=True),
        record("d1", "Quillon", "hello", 90, channel="Quillon"),
        record("d2", "ana", "hello to you", 91, channel="Quillon"),
    ]
    inbox.post(others + secrets)
    inbox.post([record("s1", "Quillon", "is my token zugzwang wrong?", 60)])
    inbox.move("help", "s1", "w")

    assert "Erased 4 messages" in run("forget", "--db", inbox.path, "--author", "quillon").stdout
    assert inbox.post(secrets).added == inbox.add(secrets).new == 0

    assert b"suspend" in on_disk(tmp_path)
    words = b"uillon", b"ylograph", b"ugzwang", b"arzipan"
    assert [word for word in words if word in on_disk(tmp_path)] == []
    assert [message.id for message in inbox.messages()] == ["w", "s2", "d2"]
    queue = [found.row for found in inbox.queue().conversations]
    assert queue == rank(group_threads(inbox.messages()))


@pytest.mark.parametrize("export", [whatsapp, table, undated_irc, discord, telegram, json_lines])
def test_no_later_import_brings_a_person_back(inbox, save, export):
    records = [r | {"person": r["author"]} for r in chat(60)]
    inbox.add(save("chat.txt", export(records[10:])))
    inbox.forget("ana")
    renamed = [r | {"author": "Anna"} if r["author"] == "ana" else r for r in records]
    again = [records[11:], records[25:]] + [records, renamed[10:]] * (export is not undated_irc)
    for number, piece in enumerate(again):
        inbox.add(save(f"copy{number}/chat ({number}).txt", export(piece)))
    first = 10 if export is undated_irc else 0
    kept = [r["text"] for r in records[first:] if r["author"] != "ana"]
    assert [message.text for message in inbox.messages()] == kept


def test_what_a_person_writes_afterwards_is_kept(inbox):
    inbox.post(chat(10))
    inbox.forget("ana")
    tomorrow = dt.datetime.now(dt.UTC) + dt.timedelta(hours=1)
    assert inbox.post([record("live", "ana", "I am back", 9000)]).added == 1
    assert inbox.add([record("new", "ana", "still here", 0) | {"time": tomorrow}]).new == 1


def test_one_of_two_people_with_a_name_is_forgotten_by_id(inbox, save):
    records = [record(str(n), "Alex", f"message {n}", n, person=str(n)) for n in (1, 2)]
    inbox.add(save("result.json", telegram(records)))
    refused = run("forget", "--db", inbox.path, "--author", "Alex")
    assert (refused.exit_code, "user1, user2" in refused.stderr) == (1, True)
    run("forget", "--db", inbox.path, "--author", "user1")
    assert [message.text for message in inbox.messages()] == ["message 2"]


def test_a_stalled_export_does_not_hold_up_forgetting(inbox, tmp_path):
    inbox.post([record(str(n), name, f"{name} here", n) for n, name in enumerate("abc")])
    inbox.post([record("x", "Quillon", "xylograph", 5), record("z", "Zed", "zugzwang", 6)])
    export = inbox.messages()
    next(export)
    result = run("forget", "--db", inbox.path, "--author", "Quillon", "--author", "Zed")
    assert (result.exit_code, authors(inbox)) == (0, {"a", "b", "c"})
    assert b"ugzwang" not in on_disk(tmp_path)


def test_forget_names_a_near_miss_and_makes_no_store(inbox, tmp_path):
    inbox.post([record("1", "chen", "hello", 0)])
    assert "kept: chen" in run("forget", "--db", inbox.path, "--author", "chenn").stdout
    assert authors(inbox) == {"chen"}
    assert run("forget", "--db", tmp_path / "typo.db", "--author", "ana").exit_code == 1
    assert not (tmp_path / "typo.db").exists()


@pytest.mark.parametrize("order", [1, -1])
def test_a_person_is_forgotten_by_a_former_name(inbox, save, order):
    old = [record("1", "Ana", "hello", 0, person="7")]
    new = [old[0] | {"author": "Annie"}, record("2", "Annie", "again", 9, person="7")]
    for records in (old, new)[::order]:
        inbox.add(save("chat.json", discord(records)))
    assert len(inbox.forget("Ana")["Ana"]) == 2


@pytest.mark.slow
def test_forget_reaches_the_right_kept_inboxes_past_one_that_is_damaged(inbox, caplog):
    folder = user_data_path("unbraid", appauthor=False, ensure_exists=True)
    ours = [Message("thanks", "ana", id="1")]
    theirs = [Message("thanks", "bo", id="1"), Message("I am another ana", "ana", id="2")]
    with Inbox(folder / "inbox-a.db") as same, Inbox(folder / "inbox-b.db") as other:
        inbox.load(ours), same.load(ours), other.load(theirs)
        (folder / "inbox-c.db").write_text("damaged " * 100)
        inbox.forget("ana")
        assert (authors(same), authors(other)) == (set(), {"ana", "bo"})
    assert "inbox-c.db may still have their messages" in caplog.text


def test_the_reactions_of_someone_who_never_wrote_do_not_come_back(inbox):
    liked = [Message("it works", "ana", id="1", reactions=(Reaction("👍", 1, ("U7",)),))]
    inbox.load(liked)
    inbox.forget("U7")
    inbox.load(liked)
    assert [reaction.people for reaction in next(inbox.messages()).reactions] == [()]


def test_a_reply_that_is_not_yet_posted_loses_the_name_and_is_held_back(inbox, tmp_path):
    inbox.post([record("1", "Quillon", "hello", 0), record("2", "ana", "who knows?", 9)])
    for key, text in ("a", "ask Quillon about it"), ("b", "I do"):
        replies.enqueue(inbox.database, "help", "2", text, key=key, who="Kim", limit=99)
    inbox.forget("Quillon")
    inbox.team.rename("Kim", "Lee")
    assert [(each.text, each.state, each.who) for each in inbox.replies()] == [
        ("ask [erased] about it", "failed", "Lee"),
        ("I do", "sending", "Lee"),
    ]
    assert b"quillon" not in on_disk(tmp_path)


@pytest.mark.parametrize("word", ["wifi", "help", "heart"])
def test_forgetting_a_name_that_nobody_has_changes_nothing(inbox, word):
    asked = Message("why?", "ana", id="1", channel="help", topic="wifi help by heart")
    asked.reactions = (Reaction("heart", 1, ("bo",)),)
    inbox.post([asked, Message("cy has joined #help", "", id="2", channel="help", system=True)])
    inbox.team.note("help", "1", asked.topic)
    before = list(inbox.messages())
    assert inbox.forget(word) == {word: []}
    assert list(inbox.messages()) == before
    assert inbox.conversation("help", "1").marks.notes[0].text == asked.topic


def test_a_blank_name_is_nobody(inbox):
    inbox.post([record("1", "ana", "why?", 0)])
    with pytest.raises(UnbraidError, match="name is empty"):
        inbox.forget("")
    assert authors(inbox) == {"ana"}
