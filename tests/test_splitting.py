"""The engine and the bundled model, through the Python API."""

import datetime as dt
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import unbraid
from helpers import EXAMPLE
from unbraid import Message

START = dt.datetime(2026, 3, 5, 9, tzinfo=dt.UTC)
HALF_AN_HOUR = dt.timedelta(minutes=30)
PEOPLE = ["ana", "bo_", "Chen Wei", "dee42", "eli", "佐藤", ""]
WORDS = [
    "wifi",
    "docker",
    "thanks",
    "日本語です",
    "ошибка",
    "?",
    "@ana",
    "bo_:",
    "http://x.example",
]


def chat(*lines, **common):
    return [
        {"id": str(n), "author": author, "text": text, "time": START + dt.timedelta(seconds=15 * n)}
        | common
        | dict(*extra)
        for n, (author, text, *extra) in enumerate(lines)
    ]


def groups(source, **options):
    return [[m.id for m in thread.messages] for thread in unbraid.split(source, **options)]


def busy_channel(size, seed, channels=("a",)):
    rng, time, messages = random.Random(seed), START, []
    crowd = PEOPLE + [f"user{n}" for n in range(60)]
    for n in range(size):
        time += dt.timedelta(seconds=rng.choice([0, 3, 20, 90, 4000]))
        speakers = PEOPLE if rng.random() < 0.6 else crowd
        words = rng.choices(WORDS + crowd + [f"w{n // 9}"] * 9, k=rng.randrange(9))
        message = Message(" ".join(words), rng.choice(speakers), time, str(n), rng.choice(channels))
        message.system = rng.random() < 0.05
        if rng.random() < 0.05:
            message.reply_to = str(n - rng.choice([1, 4, 90, 150, 800]))
        messages.append(message)
    return messages


def places(messages):
    return {(m.channel, m.id): (m.thread, m.parent, m.confidence) for m in messages}


def test_the_example_log_comes_apart_into_its_conversations():
    threads = [thread for thread in unbraid.split(EXAMPLE) if not thread.system]
    assert [thread.participants for thread in threads] == [["ana", "chen"], ["bo", "eli"], ["dee"]]
    assert threads[0].topic.startswith("my wifi dies")


@pytest.mark.parametrize(
    "lines",
    [
        [
            ("Māra Ozola", "Kāpēc mans dators pēc miega režīma zaudē tīklu?"),
            ("Jānis", "Vai kāds zina, kur pieteikties rudens konferencei?"),
            ("Ilze", "@Māra Ozola kāda ir tīkla karte?"),
            ("Pēteris", "@Jānis pieteikties var mājaslapā"),
        ],
        [
            ("佐藤", "スリープから復帰すると無線が切れるのはなぜですか？"),
            ("鈴木", "秋の勉強会はどこで申し込めますか？"),
            ("高橋", "@佐藤 無線カードは何ですか？"),
            ("田中", "@鈴木 勉強会のページから申し込めます"),
        ],
    ],
    ids=["latvian", "japanese"],
)
def test_mentions_work_in_other_languages(lines):
    assert groups(chat(*lines)) == [["0", "2"], ["1", "3"]]


def test_subjects_are_told_apart_that_share_no_word():
    messages = chat(
        ("ana", "why does my wireless connection keep dropping?"),
        ("bo", "which recipe makes the best sourdough bread?"),
        ("chen", "it could be the wifi router or a bad network driver"),
        ("dee", "bake it longer and use more flour and yeast"),
    )
    assert groups(messages) == [["0", "2"], ["1", "3"]]


def test_a_bots_notices_about_one_item_are_one_conversation():
    titles = {
        4412: "Upload by address fails without giving any error",
        3981: "Search results ignore the chosen language",
        4507: "Thumbnails are blurred on dense displays",
    }
    items = [4412, 3981, 4412, 4507, 3981, 4412]
    notices = [("tracker", f"[updated] {titles[n]} https://bugs.example/{n}") for n in items]
    assert groups(chat(*notices)) == [["0", "2", "5"], ["1", "4"], ["3"]]


def test_a_long_feed_of_notices_is_split_by_item():
    titles = [
        "Login form rejects valid passwords",
        "Export to PDF drops the last page",
        "Calendar shows the wrong week number",
        "Crash when the cache folder is missing",
        "Add a dark theme to settings",
    ]
    items = random.Random(0).choices(range(len(titles)), k=40)
    feed = chat(*(("tracker", f"New comment on #{700 + 31 * n}: {titles[n]}") for n in items))
    by_item = [[str(at) for at, n in enumerate(items) if n == item] for item in set(items)]
    # The first two notices may be joined, before anything shows which words are the template's.
    assert sum(group in by_item for group in groups(feed)) >= 3


def test_a_call_for_attention_goes_with_its_writers_unanswered_question():
    later = {"time": START + HALF_AN_HOUR / 2}
    messages = chat(
        ("dee", "does anyone know why my nightly backup job is suddenly ten times slower?"),
        ("ana", "my wifi dies after suspend, any ideas?"),
        ("chen", "ana: turn off power saving"),
        ("ana", "thanks, that fixed it"),
        ("dee", "anyone? I have to leave soon", later),
    )
    assert groups(messages) == [["0", "4"], ["1", "2", "3"]]


def test_a_newcomer_who_asks_what_was_answered_before_starts_a_conversation():
    messages = chat(
        ("ana", "my wifi dies after suspend, any ideas?"),
        ("chen", "ana: turn off power saving"),
        ("ana", "thanks, that fixed it"),
        ("bo", "my wifi drops after suspend, how do I fix it?", {"time": START + HALF_AN_HOUR}),
    )
    assert groups(messages) == [["0", "1", "2"], ["3"]]


def test_a_bots_stock_greeting_goes_with_the_question_that_it_greets():
    questions = {
        "ana": "how do I reset my password?",
        "bo": "the installer crashes on step three, any idea why?",
        "chen": "can someone explain how backups are rotated?",
    }
    lines = [
        line
        for name, question in questions.items()
        for line in [
            (name, question),
            ("helpbot", f"Welcome {name}! Someone will be with you soon."),
        ]
    ]
    assert groups(chat(*lines)) == [["0", "1"], ["2", "3"], ["4", "5"]]


def test_a_topic_line_skips_a_bare_greeting():
    texts = ["hi all", "Hello, is there a way to undo a rebase?"]
    thread = unbraid.Thread("0", "", [Message(text) for text in texts])
    assert thread.topic == "is there a way to undo a rebase?"


def test_a_reply_link_beats_the_model_unless_ignored():
    messages = chat(
        ("ana", "why does my wifi drop after suspend?"),
        ("bo", "how do I mount a usb disk in docker?"),
        ("chen", "bo: pass the usb disk to docker with --device", {"reply_to": "0"}),
    )
    assert groups(messages) == [["0", "2"], ["1"]]
    assert groups(messages, ignore_replies=True) == [["0"], ["1", "2"]]


def test_replies_to_a_missing_message_stay_together():
    lost = {"reply_to": "gone"}
    messages = chat(
        ("ana", "yes", lost), ("bo", "how do I reset a password?"), ("chen", "no", lost)
    )
    assert groups(messages) == [["0", "2"], ["1"]]


def test_a_reply_finds_its_target_however_far_back():
    from unbraid.methods.silence import Silence

    messages = [Message("x", id=str(n)) for n in range(60_000)]
    messages[-1].reply_to = "7"
    *_, last = unbraid.stream(messages, Silence(-1))
    assert (last.thread, last.parent) == ("7", "7")


@pytest.mark.parametrize("between", [0, 5000])
def test_distance_changes_no_place_that_the_source_gives(between):
    from unbraid.methods.silence import Silence

    messages = [
        Message("pinned", id="pin", system=True, reply_to="gone"),
        Message("x", id="first", topic="t"),
        Message("x", id="second", topic="t"),
        *(Message("x", id=str(n)) for n in range(between)),
        Message("x", id="to-first", topic="t", reply_to="first"),
        Message("x", id="to-gone", reply_to="gone"),
    ]
    *_, to_first, to_gone = unbraid.stream(messages, Silence(-1))
    assert (to_first.thread, to_first.parent) == ("first", "first")
    assert (to_gone.thread, to_gone.parent) == ("to-gone", None)


def test_a_topic_is_one_conversation_and_sections_never_join():
    lines = [("ana", "why is the build red?"), ("bo", "ana: a flaky test"), ("chen", "lunch?")]
    topics = [
        Message(text, author, topic=t) for (author, text), t in zip(lines, "aba", strict=True)
    ]
    assert groups(topics) == [["0", "2"], ["1"]]
    sections = [Message(text, author, section=author) for author, text in lines]
    assert groups(sections) == [["0"], ["1"], ["2"]]


def test_labels_are_not_read_and_the_input_is_not_changed():
    plain = busy_channel(60, seed=1)
    labelled = [message.copy() for message in plain]
    for message in labelled:
        message.label = message.thread = "one"
    assert places(unbraid.stream(labelled)) == places(unbraid.stream(plain))
    assert {message.thread for message in plain} == {""}


def test_a_channel_splits_the_same_beside_other_channels():
    messages = busy_channel(900, seed=2, channels="abc")
    alone = {}
    for channel in "abc":
        alone |= places(unbraid.stream([m for m in messages if m.channel == channel]))
    assert places(unbraid.stream(messages)) == alone


@settings(max_examples=6)
@given(st.integers(0, 1000))
def test_live_ends_where_batch_does(seed):
    messages, rng = busy_channel(1500, seed, channels="aaaab"), random.Random(seed)
    live, rows, at = unbraid.Splitter(), {}, 0
    while at < len(messages):
        step = rng.choice([1, 1, 2, 7, 200])
        rows |= places(live.extend(messages[at : at + step]))
        at += step
    assert rows == places(unbraid.stream(messages))


def test_a_large_batch_on_two_threads_ends_where_small_ones_do():
    messages, live, rows = busy_channel(10_000, seed=3), unbraid.Splitter(), {}
    for at in range(0, len(messages), 2000):
        rows |= places(live.extend(messages[at : at + 2000]))
    assert rows == places(unbraid.stream(messages))


def test_a_live_message_is_placed_at_once():
    live = unbraid.Splitter()
    live.add({"author": "ana", "text": "why does my wifi die after suspend?"})
    *_, reply = live.add({"author": "bo", "text": "ana: which card is it?"})
    assert (reply.id, reply.thread, reply.parent) == ("1", "0", "0")


@given(
    st.lists(
        st.builds(
            Message,
            text=st.text(),
            author=st.text(max_size=3),
            channel=st.sampled_from("ab"),
            system=st.booleans(),
        ),
        min_size=1,
    )
)
def test_any_chat_gives_each_message_one_sound_place(messages):
    threads = unbraid.split(messages)
    assert sum(len(thread.messages) for thread in threads) == len(messages)
    for thread in threads:
        first, *rest = thread.messages
        assert (first.id, first.parent) == (thread.id, None)
        for count, message in enumerate(rest, start=1):
            assert message.parent in [earlier.id for earlier in thread.messages[:count]]
            assert 0 <= message.confidence <= 1
            assert not message.system
