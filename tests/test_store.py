import contextlib
import datetime as dt
import gzip
import sqlite3
import stat
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import unbraid
from helpers import rows, run
from live_helpers import chat, record
from unbraid import UnbraidError
from unbraid.chat import group_threads
from unbraid.live import Feed
from unbraid.store import NotFound, Store, is_store, read_store
from unbraid.triage import Settings, rank

# Two conversations that the source's own links fix, whatever the model thinks.
LINKED = [
    record("w1", "ana", "why does my wifi drop after suspend?", 0, source_topic="wifi"),
    record("d1", "bo", "how do I pass a usb device to docker?", 10, source_topic="docker"),
    record("w2", "chen", "turn off power saving", 20, reply_to="w1"),
    record("d2", "eli", "use the device flag", 30, reply_to="d1"),
    record("w3", "ana", "it still drops", 40, reply_to="w2"),
]


@pytest.fixture(scope="module")
def method():
    return unbraid.load_method()


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "chat.db") as store:
        yield store


@pytest.fixture
def feed(store, method):
    feed = Feed(store, method)
    feed.post(LINKED)
    return feed


def groups(messages):
    return {thread.id: [m.id for m in thread.messages] for thread in group_threads(messages)}


def queue_rows(store, **options):
    return [found.row for found in store.queue(**{"limit": 1000, **options}).conversations]


def state(store, id):
    return store.conversation("help", id).row.state


def found(store, text, **options):
    return [message.id for message in store.search(text, **options)]


def test_posting_twice_stores_once(store, feed):
    without_id = {"author": "dee", "text": "hello", "time": "2026-03-05T09:01:00Z"}
    feed.post([without_id, without_id])
    revision = store.revision()
    receipt = feed.post([*LINKED, without_id, without_id])
    assert (receipt.added, receipt.edited, receipt.unchanged) == (0, 0, 7)
    assert store.overview().messages == 7
    assert store.revision() == revision


def test_a_bad_message_stores_none_of_its_batch(store, feed):
    with pytest.raises(UnbraidError):
        feed.post([record("x", "dee", "fine", 50), {"id": "y"}])
    assert store.overview().messages == len(LINKED)


def test_an_edit_reaches_the_queue_and_the_search(store, feed):
    assert state(store, "w1") == "waiting"
    assert feed.post([record("w3", "ana", "thanks, that fixed it", 99)]).edited == 1
    assert state(store, "w1") == "answered"
    assert (found(store, "fixed"), found(store, "still")) == (["w3"], [])


def test_deleting_a_first_message_renames_its_conversation(store, feed):
    store.delete("help", "w1")
    feed.post([record("w4", "chen", "which kernel?", 50, reply_to="w1")])
    assert groups(store.messages())["w2"] == ["w2", "w3", "w4"]
    assert found(store, "suspend") == []
    with pytest.raises(NotFound):
        store.delete("help", "w1")


def test_loading_a_file_again_keeps_edits_and_deletions(store, feed):
    feed.post([{"id": "w3", "channel": "help", "text": "solved"}])
    store.delete("help", "d2")
    assert feed.load(unbraid.read(LINKED)) == 0
    assert store.message("help", "w3").text == "solved"


def test_another_log_with_the_same_line_numbers_loses_nothing(store, method):
    logs = [[unbraid.Message(text, "ana", dt.time(9), "0", "help")] for text in ("one", "two")]
    assert [Feed(store, method).load(log) for log in logs * 2] == [1, 1, 0, 0]


def test_a_late_message_is_exported_in_time_order(store, feed):
    feed.post([record("late", "dee", "morning", 5)])
    assert [message.id for message in read_store(store.path)][:3] == ["w1", "late", "d1"]


def test_done_lasts_until_a_person_writes(store, feed):
    store.mark_done("help", "w1", answer="w2")
    feed.post([record("b", "helper", "rate us!", 50, reply_to="w3", bot=True)])
    assert (state(store, "w1"), store.conversation("help", "w1").answer) == ("done", "w2")
    exported = rows(run("triage", store.path, "--to", "jsonl"))
    assert {row["thread"]: row["state"] for row in exported}["w1"] == "done"
    feed.post([record("w4", "dee", "same problem here", 60, reply_to="w3")])
    assert state(store, "w1") == "waiting"


@pytest.mark.parametrize(
    ("correct", "expected"),
    [
        (lambda s: s.move("help", "w2", "d1"), {"w1": ["w1", "w3"], "d1": ["d1", "w2", "d2"]}),
        (lambda s: s.move("help", "w1", "d1"), {"w1": ["w1", "d1", "d2"], "w2": ["w2", "w3"]}),
        (
            lambda s: s.move("help", "d2", None),
            {"w1": ["w1", "w2", "w3"], "d1": ["d1"], "d2": ["d2"]},
        ),
        (lambda s: s.merge("help", "w1", "d1"), {"w1": ["w1", "d1", "w2", "d2", "w3"]}),
        (lambda s: s.split("help", "w2"), {"w1": ["w1"], "d1": ["d1", "d2"], "w2": ["w2", "w3"]}),
    ],
)
def test_a_correction_outlasts_later_messages_and_shows_in_exports(store, feed, correct, expected):
    before = groups(store.messages())
    correct(store)
    feed.post([record("z", "dee", "hello", 50, source_topic="greetings")])
    expected = expected | {"z": ["z"]}
    with Store(store.path) as restarted:
        assert groups(restarted.messages()) == expected
        assert groups(unbraid.stream(store.path)) == expected
        restarted.undo()
    assert groups(store.messages()) == groups(unbraid.stream(store.path)) == before | {"z": ["z"]}


def test_a_reply_follows_a_moved_message_there_and_back(store, feed):
    store.move("help", "w3", "d1")
    feed.post([record("r", "chen", "which kernel?", 50, reply_to="w3")])
    assert store.message("help", "r").thread == "d1"
    assert store.undo().kind == "move"
    assert store.message("help", "r").thread == "w1"
    assert store.undo() is None


def test_only_corrections_are_labels(store, feed):
    store.mark_done("help", "d1")
    store.split("help", "w3")
    labels = {message.id: message.label for message in read_store(store.path)}
    assert labels == {"w1": "w1", "w2": "w1", "w3": "w3", "d1": None, "d2": None}
    assert [message.reply_to for message in read_store(store.path)][-1] == "w2"


@settings(max_examples=12)
@given(st.lists(st.tuples(st.integers(0, 7), st.integers(0, 99), st.integers(0, 99)), max_size=12))
def test_the_stored_queue_always_equals_triage_of_the_stored_messages(method, steps):
    incoming = chat(80)
    with Store() as store:
        feeds = [Feed(store, method), Feed(store, method)]
        feeds[0].post(incoming[:20])
        for number, (step, one, other) in enumerate(steps):
            ids = [message.id for message in store.messages()]
            one, other = ids[one % len(ids)], ids[other % len(ids)]
            with contextlib.suppress(UnbraidError):
                match step:
                    case 0:
                        store.move("help", one, other)
                    case 1:
                        store.merge("help", one, other)
                    case 2:
                        store.split("help", one)
                    case 3:
                        store.mark_done("help", one)
                    case 4:
                        store.undo()
                    case 5:
                        store.delete("help", one)
                    case 6:
                        feeds[1].post([{"id": one, "channel": "help", "text": "why?"}])
            feeds[number % 2].post(incoming[20 + 5 * number : 25 + 5 * number])

        threads = group_threads(store.messages())
        for thread in threads:
            ids = [message.id for message in thread.messages]
            assert (thread.id, thread.messages[0].parent) == (ids[0], None)
            assert all(m.parent in ids[:n] for n, m in enumerate(thread.messages) if n)
        assert queue_rows(store) == rank(threads)
        assert store.queue().total == len(threads)


def test_two_writers_in_turn_give_what_split_gives(store, method):
    incoming = chat(120)
    feeds = [Feed(store, method), Feed(store, method)]
    for start in range(0, len(incoming), 7):
        feeds[start % 3 % 2].post(incoming[start : start + 7])
    assert list(store.messages()) == list(unbraid.stream(incoming, method))


def test_readers_see_whole_batches_while_one_writes(store, method):
    incoming, feed = chat(100), Feed(store, method)

    def read():
        for _ in range(15):
            assert len(list(store.messages())) % 10 == 0
            queue = store.queue(limit=1000)
            assert len(queue.conversations) == queue.total

    with ThreadPoolExecutor(4) as pool:
        readers = [pool.submit(read) for _ in range(4)]
        for start in range(0, 100, 10):
            feed.post(incoming[start : start + 10])
    for reader in readers:
        reader.result()


def test_pages_of_the_queue_join_up(store, method):
    Feed(store, method).post(chat(100))
    whole = queue_rows(store)
    assert {row.priority > 0 for row in whole} == {True, False}
    assert [r for n in range(0, 100, 3) for r in queue_rows(store, limit=3, offset=n)] == whole
    assert queue_rows(store, states=["waiting"]) == [r for r in whole if r.state == "waiting"]
    assert queue_rows(store, channel="another") == []


def test_pages_of_a_channel(store, feed):
    def page(**options):
        page = store.page("help", limit=2, **options)
        return page.has_earlier, *(message.id for message in page.messages), page.has_later

    assert page() == (True, "d2", "w3", False)
    assert page(before="w2") == (False, "w1", "d1", True)
    assert page(after="w1") == (True, "d1", "w2", True)
    assert page(around="d2") == (True, "w2", "d2", True)


def test_the_overview(store, feed):
    feed.post([record("q", "dee", "is there a dark mode?", 86_400, source_topic="dark")])
    overview = store.overview()
    assert [(day.date.day, day.conversations, day.unanswered) for day in overview.days] == [
        (5, 2, 0),
        (6, 1, 1),
    ]
    assert (overview.share_unanswered, overview.median_first_reply_seconds) == (1 / 3, 20)


def test_the_clock_runs_only_for_a_live_feed(store, feed):
    assert store.now() == dt.datetime.fromisoformat(LINKED[-1]["time"]).timestamp()
    feed.post([{"text": "from the future", "time": "2999-01-01T00:00:00Z"}])
    assert store.conversation("help", "w1").row.priority > 0
    written = time.time()
    feed.post([{"text": "just now", "time": dt.datetime.fromtimestamp(written, dt.UTC)}])
    assert written < store.now() <= time.time()


def test_new_settings_rank_what_is_stored_and_stay(store, feed):
    Store(store.path, settings=Settings({"wifi": 50})).close()
    assert queue_rows(store)[0].priority == 51
    assert rows(run("triage", store.path, "--to", "jsonl"))[0]["priority"] == 51


def test_search_finds_words_in_any_form_and_script(store, feed):
    feed.post([{"id": "j", "channel": "ja", "text": "ビルドが失敗します, café"}])
    assert found(store, "Dropping") == ["w3", "w1"]
    assert found(store, '"power saving" chen') == ["w2"]
    assert found(store, '"saving power"') == []
    assert found(store, "失敗") == found(store, "cafe", channel="ja") == ["j"]
    assert found(store, "cafe", channel="help") == []


@given(st.text("\"*^:(){}-+ \0'ANDORc1", max_size=12))
def test_a_query_is_only_ever_words(text):
    with Store() as store:
        assert store.search(text) == store.similar(text.split()) == []


def test_similar_conversations_are_answered_ones(store, feed):
    assert [thread.id for thread in store.similar(["usb", "wifi"])] == ["d1"]


def test_forget_leaves_no_trace_on_disk_while_the_store_is_open(store, feed, tmp_path):
    secrets = [
        record("s0", "", "Quillon has joined #help", 50, system=True),
        record("s1", "Quillon", "is my token xylograph wrong?", 60, source_topic="token"),
        record("s2", "ana", "yes", 70, reply_to="s1"),
    ]
    feed.post(secrets)
    feed.post([record("s1", "Quillon", "is my token zugzwang wrong?", 60)])
    store.move("help", "s1", "w1")

    result = run("forget", "--db", store.path, "--author", "quillon")

    assert "Erased 2 messages" in result.stdout
    on_disk = b"".join(path.read_bytes() for path in tmp_path.iterdir()).lower()
    assert b"suspend" in on_disk
    assert not [word for word in (b"uillon", b"ylograph", b"ugzwang") if word in on_disk]
    assert feed.post(secrets).added == feed.load(unbraid.read(secrets)) == 0
    assert [message.id for message in store.messages()] == [r["id"] for r in LINKED] + ["s2"]
    assert queue_rows(store) == rank(group_threads(store.messages()))


def test_forget_names_a_near_miss_and_makes_no_store(store, feed, tmp_path):
    assert "kept: chen" in run("forget", "--db", store.path, "--author", "chenn").stdout
    assert store.overview().messages == len(LINKED)
    assert run("forget", "--db", tmp_path / "typo.db", "--author", "ana").exit_code == 1
    assert not (tmp_path / "typo.db").exists()


def test_only_the_owner_can_read_a_store(store, feed, tmp_path):
    assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()} == {0o600}


def test_other_files_are_left_alone(tmp_path):
    (tmp_path / "notes").write_text("not a database, but longer than a few bytes\n" * 9)
    with contextlib.closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.execute("CREATE TABLE theirs (x)")
    for path in list(tmp_path.iterdir()):
        before = path.read_bytes()
        with pytest.raises(UnbraidError, match="not an unbraid store"):
            Store(path)
        assert not is_store(path)
        assert path.read_bytes() == before


def test_a_newer_format_is_refused(store):
    with contextlib.closing(sqlite3.connect(store.path)) as connection:
        connection.execute("PRAGMA user_version = 999")
    with pytest.raises(UnbraidError, match="newer unbraid"):
        Store(store.path)


def test_a_store_of_the_first_release_opens(tmp_path, method):
    path = tmp_path / "first.db"
    packed = Path(__file__).with_name("data") / "store-format-1.db.gz"
    path.write_bytes(gzip.decompress(packed.read_bytes()))
    with Store(path) as store:
        Feed(store, method).post([record("d3", "bo", "and a camera?", 50, reply_to="d2")])
        assert [(row.thread, row.state) for row in queue_rows(store)] == [
            ("d1", "waiting"),
            ("w3", "done"),
            ("w1", "answered"),
        ]
        assert found(store, "docker") == ["d1"]
        assert [store.undo().kind, store.undo().kind] == ["done", "split"]
