import contextlib
import datetime as dt
import sqlite3
import stat
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import unbraid
from helpers import rows, run
from live_helpers import chat, record
from unbraid import UnbraidError
from unbraid.chat import group_threads
from unbraid.inbox import Inbox
from unbraid.live import Feed
from unbraid.methods.base import Method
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


@pytest.fixture
def store(tmp_path, method):
    with Inbox(tmp_path / "chat.db", method) as store:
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
    assert store.add(LINKED).new == 0
    assert store.message("help", "w3").text == "solved"


def test_another_log_with_the_same_line_numbers_loses_nothing(store, method):
    logs = [[unbraid.Message(text, "ana", dt.time(9), "0", "help")] for text in ("one", "two")]
    assert [store.add(log).new for log in logs * 2] == [1, 1, 0, 0]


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
@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 99), st.integers(0, 99)), max_size=12))
def test_decisions_take_effect_and_the_queue_equals_triage_of_the_stored_messages(method, steps):
    incoming = chat(80)
    with Inbox(None, method) as store:
        feeds = [Feed(store, method), Feed(store, method)]
        feeds[0].post(incoming[:20])
        for number, (step, one, other) in enumerate(steps):
            places = {message.id: message.thread for message in store.messages()}
            one, other = ([*places][choice % len(places)] for choice in (one, other))
            apart = places[one] != places[other]
            if step == 0 or (step == 1 and apart):
                (store.move, store.merge)[step]("help", one, other)
                assert store.message("help", one).thread == store.message("help", other).thread
            elif step == 2 and places[one] != one:
                assert store.split("help", one).thread == one
            elif step == 3:
                store.mark_done("help", one)
                assert state(store, one) == "done"
            elif step == 4:
                store.undo()
            elif step == 5:
                store.delete("help", one)
            elif step == 6:
                assert feeds[1].post([{"id": one, "channel": "help", "text": f"{number}?"}]).edited
            if step < 4:
                involved = {places[one], places[other]}
                others = [m for m in store.messages() if places[m.id] not in involved]
                assert [m.thread for m in others] == [places[m.id] for m in others]
            feeds[number % 2].post(incoming[20 + 5 * number : 25 + 5 * number])

        threads = group_threads(store.messages())
        for thread in threads:
            ids = [message.id for message in thread.messages]
            assert (thread.id, thread.messages[0].parent) == (ids[0], None)
            assert all(m.parent in ids[:n] for n, m in enumerate(thread.messages) if n)
        assert queue_rows(store) == rank(threads)
        assert store.queue().total == len(threads)
        assert groups(unbraid.stream(store.path)) == groups(store.messages())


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
    settled = {"channel": "help", "author": "zed", "text": "nice weather", "source_section": "b"}
    Feed(store, method).post([*chat(120), settled])
    whole = queue_rows(store)
    assert {row.priority > 0 for row in whole} == {True, False}
    assert [r for n in range(0, 120, 3) for r in queue_rows(store, limit=3, offset=n)] == whole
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


@pytest.fixture(scope="module")
def searchable(method):
    with Inbox(None, method) as inbox:
        inbox.post([record("1", "ana", "tea AND milk", 0), record("2", "bo", "tea NOT coffee", 1)])
        yield inbox


@given(st.lists(st.sampled_from([*"*^:(){}-+ \0'", " AND ", " OR ", " NOT "]), max_size=6))
def test_a_query_is_only_ever_words(searchable, operators):
    words = {word.strip() for word in operators if word.strip().isalpha()}
    having = {"2": {"NOT"}, "1": {"AND"}}
    hits = found(searchable, f"tea {''.join(operators)}")
    assert set(hits) <= {id for id, own in having.items() if words <= own}
    assert found(searchable, "tea NOT coffee") == ["2"]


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


def test_a_conversation_keeps_its_key_when_its_first_message_changes(store, feed):
    key = store.conversation("help", "w2").key
    store.delete("help", "w1")
    assert store.conversation_with_key(key).row.thread == "w2"
    feed.post([record("w1", "ana", "why does my wifi drop?", 0)])
    assert store.conversation_with_key(key).row.thread == "w1"


def test_the_asker_stays_the_asker_after_a_done_mark(store):
    store.post(
        [
            record("q", "ana", "why does my wifi drop after suspend?", 0),
            record("b", "chen", "which card is it?", 10, reply_to="q"),
        ]
    )
    store.mark_done("help", "q")
    store.post([record("i", "ana", "an Intel AX210", 20, reply_to="b")])
    row = store.conversation("help", "q").row
    assert (row.asker, row.state) == ("ana", "waiting")


def test_a_marked_answer_outlasts_reopening(store, feed):
    store.mark_done("help", "w1", answer="w2")
    feed.post([record("w4", "ana", "it is back, why?", 60, reply_to="w3")])
    store.mark_done("help", "w1")
    store.reopen("help", "w1")
    assert store.conversation("help", "w1").answer == "w2"


def test_a_done_mark_covers_only_what_the_person_saw(store, feed):
    store.mark_done("help", "w1", seen="w2")
    assert state(store, "w1") == "waiting"


def test_one_action_is_undone_and_redone_by_its_number(store, feed):
    first, _ = store.mark_done("help", "w1"), store.mark_done("help", "d1")
    store.undo(first.number)
    assert (state(store, "w1"), state(store, "d1")) == ("waiting", "done")
    with pytest.raises(UnbraidError, match="undone already"):
        store.undo(first.number)
    store.redo(first.number)
    assert state(store, "w1") == "done"
    store.split("help", "w3", who="bo")
    with pytest.raises(UnbraidError, match='"split" by bo'):
        store.undo(first.number)


def test_an_action_is_redone_only_on_top_of_those_that_it_was_built_on(store, feed):
    merged, done = store.merge("help", "d1", "w1"), store.mark_done("help", "w1")
    store.undo(), store.undo()
    with pytest.raises(UnbraidError, match=r'"merge".*Redo that first'):
        store.redo(done.number)

    cut = store.split("help", "w3")
    store.undo(), store.redo(cut.number), store.undo()
    store.redo(merged.number)
    with pytest.raises(UnbraidError, match=r'"merge".*Undo that first'):
        store.redo(cut.number)
    store.redo(done.number)
    assert (len(groups(store.messages())), state(store, "d2")) == (1, "done")


class OneConversation(Method):
    """A model that takes everything for one conversation."""

    identity = "one conversation"

    def place(self, stretch):
        for index in stretch.undecided():
            stretch.link(index, stretch.messages[index - 1] if index else None)


def test_another_model_places_again_but_reopens_nothing(store):
    store.post([record("a", "ana", "why does my wifi drop?", 0, source_topic="wifi")])
    store.post([record(str(n), "bo", f"how do I mount disk {n}?", n * 90_000) for n in (1, 2)])
    store.mark_done("help", "a")
    Feed(store, OneConversation())
    assert groups(store.messages()) == {"a": ["a"], "1": ["1", "2"]}
    assert state(store, "a") == "done"


def test_a_long_conversation_is_resumed_from_a_checkpoint(store):
    talk = [r | {"source_topic": "long"} for r in chat(400)]
    store.post(talk[:300])
    store.post(talk[300:])
    store.post([talk[5] | {"text": "production is down!"}, talk[390] | {"text": "why?"}])
    assert queue_rows(store) == rank(group_threads(store.messages()))
    assert store.conversation("help", "0").size == 400


def test_reading_only_never_writes(store, feed, tmp_path):
    store.close()
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with Store(store.path, read_only=True, settings=Settings({"wifi": 50})) as reader:
        assert queue_rows(reader)[0].priority > 50
        with pytest.raises(UnbraidError, match="reading only"):
            reader.mark_done("help", "w1")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_corrections_that_agree_make_the_channel_split_more_finely(method):
    def later_conversations(corrections):
        with Inbox(None, method) as inbox:
            inbox.post(chat(100))
            for _ in range(corrections):
                joined = [m for m in inbox.messages() if m.thread != m.id]
                inbox.move("help", min(joined, key=lambda m: m.confidence).id, None)
            inbox.post(chat(400)[100:])
            return sum(m.thread == m.id for m in list(inbox.messages())[100:])

    assert later_conversations(20) > later_conversations(2) == later_conversations(0)
