"""Which reader gets a file, and what the user is asked where none can tell."""

import datetime as dt
import json
import pickle
from dataclasses import replace

import pytest

import unbraid
from helpers import rows, run
from sample_exports import WRITERS, save
from unbraid import Message, UnbraidError
from unbraid.readers.base import FORMATS
from unbraid.readers.choices import ColumnNeeded, DateOrderNeeded, FormatNeeded
from unbraid.readers.line_reader import LineReader

START = dt.datetime(2024, 3, 15, 10, tzinfo=dt.UTC)
# What people paste from other chats must not decide the format.
PASTED = ["[10:00] <bo> hi", "15/03/24, 10:00 - bo: hi", "10:00:00 From bo : hi", '{"text": "a"}']
CHAT = [Message(text, "ana", START, str(id)) for id, text in enumerate(PASTED, 1)]
LOGS = ("ubuntu", "znc", "irssi", "weechat", "hexchat", "supybot")
TABLES = ("json", "jsonl", "csv", "tsv", "parquet", "reddit")


def app_of(sample):
    if sample in LOGS or sample in TABLES:
        return "irc" if sample in LOGS else "reddit" if sample == "reddit" else ""
    return sample if sample == "google-chat" else sample.partition("-")[0]


@pytest.mark.parametrize("sample", WRITERS)
def test_every_sample_against_every_reader(tmp_path, sample, caplog):
    path = WRITERS[sample](tmp_path, CHAT)
    detected = list(unbraid.read(path))
    assert [(m.channel_info.app, m.text) for m in detected] == [(app_of(sample), t) for t in PASTED]
    assert not caplog.text
    path = WRITERS[sample](tmp_path, [replace(message, text="hi") for message in CHAT])
    detected, accepted = list(unbraid.read(path)), []
    for format in FORMATS:
        try:
            messages = list(unbraid.read(path, format=format))
        except UnbraidError:
            continue
        accepted.append(format)
        # An app's JSON can be read as a plain table, if the user insists.
        assert messages == detected or format in TABLES, format
    assert (sample if sample in FORMATS else app_of(sample)) in accepted


def test_a_name_with_a_colon_is_only_a_name(read):
    assert read("user,text\nana,hi\n", "export 09:30.csv")[0].channel == "export 09:30"


@pytest.mark.parametrize(
    "content", ["03/04/24, 10:00 - a: b\n", "time,text\n03/04/24,b\n", "[03/04/24 10:00] <a> b\n"]
)
def test_a_doubtful_date_comes_with_its_file_a_sample_and_the_readings(read, content):
    with pytest.raises(DateOrderNeeded) as raised:
        read(content)
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.file.endswith("chat"), error.sample) == (True, "03/04/24")
    assert error.readings == {"dmy": dt.date(2024, 4, 3), "mdy": dt.date(2024, 3, 4)}
    assert "--" not in error.cause
    assert read(content, **{error.option: "mdy"})[0].time.month == 3


@pytest.mark.parametrize("content", ["Wer;Was\nana;hi\n", [{"Wer": "ana", "Was": "hi"}]])
def test_a_table_without_a_text_column_comes_with_its_columns(tmp_path, content):
    for source in save(tmp_path / "chat", content), tmp_path:
        with pytest.raises(ColumnNeeded) as raised:
            list(unbraid.read(source))
        assert (raised.value.field, raised.value.found) == ("text", {"Wer": "ana", "Was": "hi"})


def test_unknown_text_comes_with_its_first_lines(read):
    with pytest.raises(FormatNeeded) as raised:
        read("ana said hi\nbo said hello")
    assert raised.value.sample == ["ana said hi", "bo said hello"]


def test_each_skipped_file_is_named(tmp_path, caplog):
    for name, content in {"a.log": "[10:00] <a> b\n", "b.txt": "", "c.txt": "notes"}.items():
        save(tmp_path / name, content)
    list(unbraid.read(tmp_path))
    assert "b.txt: is empty" in caplog.text
    assert "c.txt: is not chat" in caplog.text


TIME = START.isoformat()


@pytest.mark.parametrize(
    "record",
    [
        {"msg": "hi", "u": {"_id": "7", "username": "ana"}, "ts": {"$date": TIME}},
        {"message": {"body": "hi"}, "commenter": {"display_name": "ana"}, "created_at": TIME},
        {"data": {"text": "hi", "user": {"name": "ana"}, "time": TIME}},
        {"message": {"text": "hi", "from": "ana"}, "meta": {"sent_at": TIME}},
    ],
)
def test_fields_are_found_inside_objects(read, record, caplog):
    assert [(m.text, m.author, m.time) for m in read([record])] == [("hi", "ana", START)]
    assert not caplog.text


@pytest.mark.parametrize(
    ("content", "author"),
    [
        (f"text,Wer,Wann,likes\nhi,ana,{TIME},3\n", "Wer"),
        (
            json.dumps({"text": "hi", "by": {"handle": "ana"}, "Wann": TIME, "likes": 3}),
            "by.handle",
        ),
    ],
)
def test_authors_and_times_that_were_not_found_are_reported(read, caplog, content, author):
    read(content)
    assert f'no author was found, though "{author}" could' in caplog.text
    assert 'no time was found, though "Wann" could' in caplog.text
    caplog.clear()
    [message] = read(content, columns={"author": author, "time": "Wann"})
    assert (message.author, message.time, caplog.text) == ("ana", START, "")


PATTERN = r"(?P<author>\w+) @ (?<time>[^>]+)> (?P<text>.*)"


def test_a_pattern_reads_any_log(tmp_path):
    log = save(
        tmp_path / "a.log", "title\nana @ 15.03.24 10:00> why?\nmore\nbo @ 15.03.24 10:01> so"
    )
    result = run("split", log, "--pattern", PATTERN, "--to", "jsonl")
    assert [(row["author"], row["text"], row["time"]) for row in rows(result)] == [
        ("ana", "why?\nmore", "2024-03-15T10:00:00"),
        ("bo", "so", "2024-03-15T10:01:00"),
    ]
    assert "a.log: skipped 1 line(s)" in result.stderr
    assert [m.text for m in LineReader(pattern=PATTERN).feed(log.read_bytes())] == ["why?", "so"]


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("(", "is not a regular expression"),
        ("(.*)", "needs a group named text"),
        ("(?P<whom>.)(?P<text>.*)", '"whom" is not a field'),
        ("x(?P<text>.*)", "no line starts as --pattern says"),
    ],
)
def test_a_pattern_that_cannot_work_is_refused(read, pattern, cause):
    with pytest.raises(UnbraidError, match=cause):
        read("ana: hi\n", pattern=pattern)
