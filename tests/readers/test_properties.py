"""What holds for any messages, and for any bytes."""

import contextlib
import datetime as dt
import json
import os
import random
import tempfile
import tracemalloc
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import unbraid
from sample_exports import WRITERS, save
from unbraid import Message, UnbraidError
from unbraid.writers import write

START = dt.datetime(2024, 3, 13, 23, 50, tzinfo=dt.UTC)
# Raise it for a longer search: FUZZ_ROUNDS=5000 pytest tests/readers/test_properties.py
FUZZ_ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "25"))

TRAPS = [
    "<bo>",
    ": ",
    '"',
    ",",
    ";",
    "\t",
    "&amp;",
    "\u2028",
    "\x85",
    "\\",
    "=== ",
    "[10:00] ",
    "😀",
]
words = st.lists(
    st.sampled_from([*TRAPS, "ok", "é", " ", "null", "15/03/24, 10:00 - "]), max_size=5
)
one_line = words.map(lambda parts: "".join(parts).strip())
chats = st.lists(
    st.tuples(st.sampled_from(["ana", "[b]o^", "007"]), one_line), min_size=1, max_size=8
)


def chat_of(said):
    return [
        Message(text, author, START + dt.timedelta(minutes=5 * (n // 2)), str(n + 1))
        for n, (author, text) in enumerate(said)
    ]


@pytest.mark.parametrize("format", WRITERS)
@settings(max_examples=10)
@given(said=chats)
def test_no_reader_loses_or_invents_a_message(format, said):
    with tempfile.TemporaryDirectory() as folder:
        messages = list(unbraid.read(WRITERS[format](Path(folder), chat_of(said))))
    assert [(m.author, m.text) for m in messages] == said
    assert len({m.id for m in messages}) == len(said)


names = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\r\ufeff"), max_size=6)
optional = st.none() | names.filter(bool)
clocks = st.times().map(lambda time: time.replace(microsecond=0))
times = st.none() | clocks | st.datetimes(timezones=st.sampled_from([None, dt.UTC]))
any_message = st.builds(
    Message, names | one_line, names, times, st.just(""), st.sampled_from(["", "#a", "-b"]),
    st.booleans(), st.booleans(), optional, optional, optional, optional,
)  # fmt: skip


def placed(message):
    return replace(message, thread="t")


@pytest.mark.parametrize("format", ["jsonl", "csv"])
@given(messages=st.lists(any_message, min_size=1, max_size=6))
def test_our_output_reads_back_as_the_same_messages(format, messages):
    written = list(unbraid.read(messages))
    with tempfile.TemporaryDirectory() as folder:
        write(map(placed, written), Path(folder, "out"), to=format)
        found = list(unbraid.read(Path(folder, "out")))
    by_channel = [sorted(chat, key=lambda m: m.channel) for chat in (found, written)]
    assert [replace(message, channel_info=None) for message in by_channel[0]] == [
        replace(message, label="t", numbered=False) for message in by_channel[1]
    ]


BYTES = [
    b"\0",
    b"\n",
    b"\r",
    b'"',
    b"\xff",
    b"\xed\xa0\xbd",
    b"9" * 30,
    b"[",
    b"\\ud83d",
    b"\t",
    b",",
]
VALUES = [
    None,
    True,
    -1,
    1e308,
    10**30,
    "",
    "\ud83d",
    "0001-01-01T00:00+09:00",
    [],
    [[1]],
    {},
    {"a": 1},
]


def damage_bytes(data, chance):
    at = chance.randrange(len(data) + 1)
    filling = chance.choice([b"", chance.randbytes(1), chance.choice(BYTES), data[at // 2 : at]])
    return data[:at] + filling + data[at + chance.choice([0, 0, 1, 3, 40, len(data)]) :]


def damage_value(value, chance):
    if not value or not isinstance(value, dict | list) or chance.random() < 0.08:
        return chance.choice(VALUES)
    key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    value[key] = damage_value(value[key], chance)
    return value


@pytest.mark.parametrize("format", WRITERS)
def test_a_damaged_export_gives_sound_messages_or_a_clear_error(tmp_path, format):
    source = WRITERS[format](tmp_path, chat_of([("ana", "a <b> é"), ("bo", "c"), ("ana", "")]))
    files = {path: path.read_bytes() for path in sorted(tmp_path.rglob("*")) if path.is_file()}
    chance = random.Random(format)
    for _ in range(FUZZ_ROUNDS):
        path, data = chance.choice(list(files.items()))
        if path.suffix == ".json" and chance.random() < 0.7:
            save(path, json.dumps(damage_value(json.loads(data), chance)))
        else:
            save(path, damage_bytes(damage_bytes(data, chance), chance))
        with contextlib.suppress(UnbraidError):
            messages = list(unbraid.read(source))
            json.dumps([m.to_dict() for m in messages], ensure_ascii=False).encode()
            assert all(type(m.text) is type(m.author) is str and m.id for m in messages)
            assert len({(m.channel, m.id) for m in messages}) == len(messages)
        save(path, data)


@pytest.mark.slow
@pytest.mark.parametrize("format", ["znc", "whatsapp-android", "jsonl", "csv"])
def test_line_based_input_in_time_order_is_read_in_flat_memory(tmp_path, format):
    peaks = []
    for count in 10_000, 4_000, 40_000:  # The first run pays for the imports.
        path = WRITERS[format](tmp_path, chat_of([("ana", "word " * 40)] * count))
        tracemalloc.start()
        assert sum(1 for _ in unbraid.read(path)) == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    # Keeping the messages would take 500 bytes for each.
    assert (peaks[2] - peaks[1]) / 36_000 < 50
