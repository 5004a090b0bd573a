"""However chat arrives, a store holds what `split` and `triage` give for it as one input."""

import datetime as dt
import json
import random
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import unbraid
from exports_of import (
    discord,
    irc,
    json_lines,
    matrix,
    slack,
    table,
    telegram,
    undated_irc,
    whatsapp,
    zulip,
)
from helpers import rows, run
from live_helpers import chat, record
from unbraid.chat import ChannelInfo, Message, Person, Visibility, group_threads
from unbraid.chat.changes import ChannelChanged, Deleted, Reacted
from unbraid.inbox import Inbox
from unbraid.live import Watch
from unbraid.triage import rank

CORPORA = Path(__file__).parents[2] / "shared" / "corpora"


WITH_IDS = [json_lines, slack, discord, telegram, zulip, matrix]
WITHOUT_IDS = [whatsapp, irc, undated_irc, table]


def linked_chat(size):
    chance, records = random.Random(size), chat(size)
    for index in chance.sample(range(1, size), size // 8):
        records[index]["reply_to"] = str(chance.randrange(index))
    return records


def outcome(messages, queue=None):
    """Messages, places and states, with each id replaced by its message's position."""
    messages = list(messages)
    at = {message.id: index for index, message in enumerate(messages)}
    queue = rank(group_threads(messages)) if queue is None else queue
    return (
        [
            (m.time, m.author, m.text, at[m.thread], at.get(m.parent), m.confidence)
            for m in messages
        ],
        sorted((at[row.thread], row.state, at.get(row.question), row.topic) for row in queue),
    )


def stored(inbox):
    assert len(inbox.channels()) == 1
    queue = [found.row for found in inbox.queue(limit=10**6).conversations]
    return outcome(inbox.messages(), queue)


def texts(inbox):
    return [message.text for message in inbox.messages()]


def pieces(items, cuts, seed):
    """Overlapping pieces in any order, one of them twice."""
    chance = random.Random(seed)
    bounds = [0, *sorted({int(cut * len(items)) for cut in cuts}), len(items)]
    parts = [items[a : b + chance.randrange(4, 40)] for a, b in pairwise(bounds) if a < b]
    chance.shuffle(parts)
    return [*parts, chance.choice(parts)]


CUTS = st.lists(st.floats(0.05, 0.95), min_size=1, max_size=4)


@pytest.mark.parametrize("export", WITH_IDS + WITHOUT_IDS)
@settings(max_examples=2)
@given(cuts=CUTS, seed=st.integers(0, 999), renamed=st.booleans())
def test_pieces_in_any_order_give_what_the_whole_gives(
    tmp_path_factory, method, export, cuts, seed, renamed
):
    records, folder = linked_chat(100), tmp_path_factory.mktemp("pieces")
    (folder / "whole.txt").write_text(export(records))
    expected = outcome(unbraid.stream(folder / "whole.txt", method))
    paths = []
    with Inbox(None, method) as inbox:
        for number, piece in enumerate(pieces(records, cuts, seed)):
            path = folder / (f"piece{number}.txt" if renamed else "chat.txt")
            path.write_text(export(piece))
            inbox.add(path)
            paths.append(path)
        assert stored(inbox) == expected
    if renamed:
        assert outcome(unbraid.stream(paths, method)) == expected


@pytest.mark.slow
@pytest.mark.skipif(not CORPORA.is_dir(), reason="needs the public corpora")
@pytest.mark.parametrize(
    "pattern",
    ["ubuntu/dev/*.raw.txt", "discord/dev/usa*", "slack-ja/dev/*", "irc-other/dev/rust*.ascii.txt"],
)
@settings(max_examples=4)
@given(cuts=CUTS, seed=st.integers(0, 999))
def test_pieces_of_real_logs_give_what_the_whole_gives(
    tmp_path_factory, method, pattern, cuts, seed
):
    log = sorted(CORPORA.glob(pattern))[0]
    path = tmp_path_factory.mktemp("real") / log.name
    with Inbox(None, method) as inbox:
        for piece in pieces(log.read_bytes().split(b"\n"), cuts, seed):
            path.write_bytes(b"\n".join(piece))
            inbox.add(path)
        assert stored(inbox) == outcome(unbraid.stream(log, method))


@pytest.mark.slow
@settings(max_examples=3)
@given(st.integers(0, 999))
def test_late_posts_edits_and_deletions_give_what_split_gives(method, seed):
    chance, records = random.Random(seed), linked_chat(2000)
    late = chance.sample(records, 4)
    with Inbox(None, method) as inbox:
        inbox.post([r for r in records if r not in late])
        for message in late:
            inbox.post([message])
        inbox.delete("help", records.pop(chance.randrange(1000))["id"])
        edited = chance.choice(records)
        edited["text"] = "bo: is the disk full?"
        inbox.post([edited])
        assert stored(inbox) == outcome(unbraid.stream(records, method))


def test_import_says_what_was_new_changed_and_known(save, tmp_path):
    records = chat(9)
    run("import", save("old.json", discord(records[:6])), "--db", tmp_path / "db")
    records[4]["text"] = "edited"
    result = run("import", save("new.json", discord(records[3:])), "--db", tmp_path / "db")
    assert result.stdout == "3 new, 1 changed, 2 known\n"


def test_a_refused_file_makes_no_store(save, tmp_path):
    assert run("import", save("notes.txt", "milk\n"), "--db", tmp_path / "db").exit_code == 1
    assert not (tmp_path / "db").exists()


@pytest.mark.parametrize("export", [slack, discord, telegram, whatsapp, table])
def test_a_new_name_doubles_nothing_and_keeps_a_done_mark(inbox, save, export):
    records = [r | {"person": r["author"]} for r in chat(20)]
    inbox.add(save("chat.txt", export(records[:15])))
    first = next(inbox.messages())
    inbox.mark_done(first.channel, first.id)
    renamed = [r | {"author": "Anna"} if r["author"] == first.author else r for r in records]
    assert inbox.add(save("chat.txt", export(renamed))).new == 5
    assert next(inbox.messages()).closed
    assert next(inbox.messages()).author == "Anna"


@pytest.mark.parametrize("export", [discord, telegram, json_lines, whatsapp, table])
@pytest.mark.parametrize("newer_first", [True, False])
def test_an_older_export_does_not_undo_an_edit(inbox, save, export, newer_first):
    older, newer = chat(6), chat(9)
    older[3]["text"], newer[3]["text"] = "the password is hunter2", "(removed)"
    paths = [save("old/chat.txt", export(older)), save("new/chat.txt", export(newer))]
    for path in paths[::-1] if newer_first else paths:
        inbox.add(path)
    inbox.add(paths[0])
    assert texts(inbox) == [r["text"] for r in newer] == [m.text for m in unbraid.read(paths)]
    assert inbox.search("hunter2") == []


@pytest.mark.parametrize("name", ["chat (1).csv", "tmp83k/chat.csv", "other.csv"])
def test_a_copy_under_another_name_is_the_same_channel(inbox, save, name):
    inbox.add(save("chat.csv", table(chat(6))))
    assert inbox.add(save(name, table(chat(9)))).new == 3
    assert [channel.name for channel in inbox.channels()] == ["chat"]


def test_a_channel_is_known_by_its_id_and_its_name_is_a_label(inbox, save):
    inbox.add(save("a.json", discord(chat(3), "1")))
    inbox.add(save("b.json", discord(chat(3), "2")))
    assert [c.name for c in inbox.channels()] == ["server 1/general", "server 2/general"]
    inbox.add(save("c.json", discord(chat(5), "1", "lobby")))
    inbox.add(save("a.json", discord(chat(3), "1")))
    assert [(c.name, c.messages) for c in inbox.channels()] == [("general", 3), ("lobby", 5)]


def test_two_groups_saved_under_one_name_stay_apart(inbox, save):
    inbox.add(save("_chat.txt", whatsapp(chat(5))))
    strangers = [r | {"author": f"{r['author']} K.", "text": "hola"} for r in chat(5)]
    inbox.add(save("_chat.txt", whatsapp(strangers)))
    assert [channel.messages for channel in inbox.channels()] == [5, 5]


def test_a_folder_that_has_gained_a_day_adds_only_that_day(inbox, save, tmp_path):
    save("logs/#help/2026-03-05.log", undated_irc(chat(5)))
    inbox.add(tmp_path / "logs")
    save("logs/#help/2026-03-06.log", undated_irc(chat(5)))
    assert inbox.add(tmp_path / "logs").new == 5
    assert stored(inbox) == outcome(unbraid.stream(tmp_path / "logs"))


def test_two_people_of_one_name_are_two_people(inbox, save):
    question = record("0", "Alex", "how do I renew my membership?", 0, person="1")
    answer = record("1", "Alex", "use the form on the site", 9, person="2", reply_to="0")
    inbox.add(save("chat.json", discord([question, answer])))
    assert [found.row.state for found in inbox.queue().conversations] == ["answered"]


def test_search_is_newest_first_in_whatever_order_chat_came(inbox):
    records = [record(str(n), "ana", f"wifi {n}", n * 60) for n in range(4)]
    inbox.post(records[2:])
    inbox.post(records[:2])
    assert [message.id for message in inbox.search("wifi", limit=3)] == ["3", "2", "1"]


def test_a_correction_moves_no_other_message_in_any_export(inbox):
    inbox.post(chat(120))
    before = {message.id: message.thread for message in inbox.messages()}
    moved = next(id for id, thread in before.items() if id != thread)
    inbox.split("help", moved)
    shown = [message.to_dict() for message in inbox.messages()]
    assert rows(run("split", inbox.path, "--to", "jsonl")) == shown
    assert {before[row["id"]] for row in shown if row["thread"] != before[row["id"]]} == {
        before[moved]
    }


def test_a_service_can_edit_react_delete_and_rename_and_say_so_twice(inbox):
    room = ChannelInfo("discord", "10", "general", "1")

    def said(id, text):
        time = dt.datetime(2026, 3, 5, 9, 0, int(id), tzinfo=dt.UTC)
        return Message(text, "ana", time, id, "general", person=Person("7"), channel_info=room)

    renamed = room._replace(name="lobby", visibility=Visibility.PRIVATE)
    changes = [said("1", "one"), said("2", "two"), said("2", "two!"), Reacted(room, "2", "👍", "8")]
    changes += [Deleted(room, "1"), Deleted(room, "3"), said("3", "late"), ChannelChanged(renamed)]
    inbox.feed.apply(changes)
    inbox.feed.apply(changes)
    [message] = inbox.messages()
    assert (message.channel, message.text, message.reactions) == (
        "lobby",
        "two!",
        (("👍", 1, ("8",)),),
    )
    assert message.channel_info.visibility == "private"


def test_a_lone_edit_finds_a_message_whose_id_is_only_a_number(inbox):
    time = dt.datetime(2026, 3, 5, 9, tzinfo=dt.UTC)
    inbox.feed.apply([Message("at six", "ana", time, "5", "club", numbered=True)])
    inbox.feed.apply([Message("no", "ana", time, "5", "club", numbered=True, edited=time)])
    assert texts(inbox) == ["no"]


def test_an_apps_id_is_one_message_even_under_another_time(inbox):
    room, time = ChannelInfo("google-chat", "7", "club"), dt.datetime(2026, 3, 5, tzinfo=dt.UTC)
    later = time + dt.timedelta(days=1)
    inbox.add([Message("hunter2", "ana", time, "a", "club", channel_info=room)])
    inbox.add([Message("", "ana", later, "a", "club", channel_info=room, edited=later)])
    assert texts(inbox) == [""]


def test_a_channel_that_takes_over_a_name_does_not_continue_the_other(inbox, save):
    inbox.add(save("a.json", discord(chat(20), "1")))
    inbox.feed.apply([ChannelChanged(ChannelInfo("discord", "10", "lobby", "1"))])
    other = save("b.json", discord(chat(40)[20:], "2"))
    inbox.add(other)
    assert list(inbox.messages("general")) == list(unbraid.stream(other))


def test_two_groups_that_share_a_burst_of_one_person_stay_apart(inbox, save):
    burst = [record(str(n), "ana", f"holiday picture {n}", 600 + n * 60) for n in range(6)]
    for name, person, start in ("Family", "mum", 0), ("Work", "boss", 300):
        own = [record("0", person, f"{name} news {n}", start + n * 60) for n in range(3)]
        inbox.add(save(f"WhatsApp Chat with {name}.txt", whatsapp(own + burst)))
    assert [channel.messages for channel in inbox.channels()] == [9, 9]


def test_channels_that_mirror_each_other_are_not_made_one(inbox, save):
    records = [{name: r[name] for name in ("author", "text", "time")} for r in chat(9)]
    for name in "irc", "chat":
        inbox.post([r | {"channel": name} for r in records])
    assert inbox.add(save("chat.jsonl", json_lines(records))).new == 0
    assert [channel.messages for channel in inbox.channels()] == [9, 9]


@pytest.mark.slow
@pytest.mark.parametrize("part", [slice(4, 14), slice(0, 8), slice(3, 7)])
def test_a_log_without_its_header_gets_its_dates_from_a_later_import(inbox, save, part):
    header = "--- Log opened Thu Mar 05 09:00:00 2026\n"
    inbox.add(save("logs/help.log", undated_irc(chat(14)[part])))
    noted = next(inbox.messages())
    inbox.team.note("help", noted.id, "look into this")
    inbox.add(save("logs/help.log", header + undated_irc(chat(12))))
    whole = save("whole/help.log", header + undated_irc(chat(max(12, part.stop))))

    def facts(messages):
        return [(message.time, message.author, message.text) for message in messages]

    assert facts(inbox.messages()) == facts(unbraid.read(whole))
    stored = sorted(facts(thread.messages) for thread in group_threads(inbox.messages()))
    assert stored == sorted(facts(thread.messages) for thread in unbraid.split(whole))
    assert inbox.conversation("help", noted.id).marks.notes
    assert inbox.report().figures.messages == max(12, part.stop)
    inbox.forget(noted.author)
    assert noted.author not in {message.author for message in inbox.search(noted.text)}


def test_a_log_without_its_header_is_known_by_the_dated_lines_it_repeats(inbox, save):
    lines = undated_irc(chat(12))
    inbox.add(save("logs/help.log", f"--- Log opened Thu Mar 05 09:00:00 2026\n{lines}"))
    inbox.forget("ana")
    result = inbox.add(save("moved/help.log", undated_irc(chat(14)[4:]) + "[23:00] <gus> hello\n"))
    assert result.new == 1 + sum(r["author"] != "ana" for r in chat(14)[12:])
    assert {(m.channel, m.time.day) for m in inbox.messages()} == {("help", 5)}
    assert "ana" not in inbox.authors()


@pytest.mark.slow
def test_lines_that_are_dated_later_keep_their_day_across_midnight(inbox, save):
    times = ("23:58", "23:59", "00:01", "00:02", "00:03")
    lines = [f"[{at}] <ana> this is line {n}\n" for n, at in enumerate(times)]
    inbox.add(save("help.log", "".join(lines)))
    inbox.mark_done("help", next(inbox.messages()).id)
    dated = save("help.log", "--- Log opened Fri Mar 06 00:00:00 2026\n" + "".join(lines[2:]))
    assert inbox.add(dated).new == 0
    assert [message.time.day for message in inbox.messages()] == [5, 5, 6, 6, 6]
    assert next(inbox.messages()).closed


@pytest.mark.slow
@pytest.mark.parametrize("part", [slice(2, 4), slice(0, 3), slice(3, 6)])
@pytest.mark.parametrize("step", [1, -1])
def test_a_copy_without_its_header_joins_the_dated_log_in_any_order(inbox, save, part, step):
    times = ("23:58", "23:59", "00:01", "22:00", "11:00", "11:01")
    days = (5, 5, 6, 6, 7, 7)
    lines = [f"[{at}] <ana> this is line {n}\n" for n, at in enumerate(times)]
    header = f"--- Log opened Fri Mar 0{days[part.start]} 00:00:00 2026\n"
    dated = header + "".join(lines[part]).replace(
        "[11:00]", "--- Day changed Sat Mar 07 2026\n[11:00]"
    )
    files = [save("help.log", dated), save("pasted.log", "".join(lines))][::step]
    for file in files:
        inbox.add(file)
    expected = [f"{day} {at}" for day, at in zip(days, times, strict=True)]
    for messages in inbox.messages(), unbraid.read(files):
        assert [f"{getattr(m.time, 'day', '?')} {m.time:%H:%M}" for m in messages] == expected


@pytest.mark.slow
def test_following_a_log_dates_the_copy_that_was_imported_without_its_header(inbox, save):
    inbox.add(save("pasted.log", undated_irc(chat(6)[2:])))
    log = save("help.log", "--- Log opened Thu Mar 05 09:00:00 2026\n" + undated_irc(chat(8)))
    with Watch(log, inbox, once=True) as watch:
        list(watch)
    assert [(m.time, m.text) for m in inbox.messages()] == [
        (m.time, m.text) for m in unbraid.read(log)
    ]


def test_taking_back_an_edited_message_lets_its_first_wording_in_again(inbox, save):
    records = [record(str(n), "ana", f"this is line {n}", n * 60) for n in range(7)]
    old, new = table(records[:6]), table(records).replace("line 2", "line two")
    for number in [inbox.add(save("chat.csv", text)).number for text in (old, new)]:
        inbox.take_back(number)
    assert inbox.add(save("chat.csv", old)).new == 6


@pytest.mark.parametrize("way", ["post", "load"])
@pytest.mark.parametrize("second_author", ["ana", "bo"])
@pytest.mark.parametrize(
    "ids", [("420~1798945987~4", "420~1798945987~5"), ("a~2", "a~3"), ("a~b", "a~c"), ("a", "a~b")]
)
def test_ids_that_differ_after_a_tilde_are_different_messages(inbox, way, second_author, ids):
    """InspIRCd's ids are like the first pair, and a paste's lines can share a millisecond."""
    both = [record(ids[0], "ana", "first line", 0), record(ids[1], second_author, "and another", 0)]
    for each in (*both, *both):
        getattr(inbox, way)(list(unbraid.read([each])))
    assert [(m.id, m.text) for m in inbox.messages()] == [(r["id"], r["text"]) for r in both]


def test_a_line_pasted_twice_in_one_millisecond_is_kept_twice(inbox):
    for count in (4, 5):
        inbox.post([record(f"420~1798945987~{count}", "ana", "}", 0)])
    assert len(list(inbox.messages())) == 2


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1, 2, 0)])
def test_tables_whose_ids_start_again_are_recognised_under_any_suffix(inbox, tmp_path, order):
    parts = [
        [record(str(n), "ana", f"part {part}, line {n}", 100 * part + n) for n in range(3)]
        for part in range(3)
    ]
    for part in order:
        inbox.load(unbraid.read(parts[part]))
    whole = tmp_path / "help.jsonl"
    whole.write_text("".join(json.dumps(row) + "\n" for part in parts for row in part))
    assert inbox.load(unbraid.read(whole)).new == 0
    assert len(list(inbox.messages())) == 9
