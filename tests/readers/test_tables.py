"""CSV, TSV, JSON, JSON Lines, dicts and frames."""

import datetime as dt
import json
import tracemalloc
from dataclasses import replace

import pytest

import unbraid
from unbraid import Message, UnbraidError
from unbraid.readers.records import to_messages

TABLE = "id,time,author,text,reply_to\n1,2024-03-15 09:19,ana,café?,\n2,2024-03-15 21:20,bo,oui,1\n"


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_parquet_keeps_its_types(tmp_path, zone):
    import pyarrow as pa
    import pyarrow.parquet

    times = pa.array([1709632800_000_000_001, None], pa.timestamp("ns", zone))
    table = pa.table(
        {"id": [2**60, 7], "time": times, "text": ["a", "b"], "reply_to": [None, 2**60]}
    )
    pyarrow.parquet.write_table(table, tmp_path / "chat.parquet")
    assert [(m.channel, m.id, m.time, m.reply_to) for m in unbraid.read(tmp_path)] == [
        ("chat", str(2**60), dt.datetime(2024, 3, 5, 10, tzinfo=zone and dt.UTC), None),
        ("chat", "7", None, str(2**60)),
    ]


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.mark.parametrize(
    "saved",
    [
        TABLE.encode("utf-8-sig"),
        TABLE.encode("cp1252"),
        TABLE.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        TABLE.replace("\n", "\r"),
        TABLE.replace(",", ";").rstrip(),
        TABLE.replace(",", ", "),
        TABLE.replace("\n", ",,\n") + ",,,,,,\n\n",
        "sep=;\n" + TABLE.replace(",", ";"),
        "Message,,,,\nExported,15/03/2024,,,\n\n" + TABLE + "Total,,,,\n",
        TABLE.replace(
            "id,time,author,text,reply_to", "Message ID,Date (UTC), From ,BODY,In-Reply-To"
        ),
        TABLE.replace("\n2,", "\n" + TABLE.split("\n")[0] + "\n2,"),
        TABLE.replace("?,", "?,NULL").replace("oui,1", "oui,1.0"),
        TABLE.replace("?,", "?,0"),
        TABLE.replace("oui,1", "oui,1E+00").replace("reply_to\n", "reply_to\n,,,,(id)\n"),
        TABLE.replace("2024-03-15 ", "15/03/2024,").replace("time", "date,time"),
        TABLE.replace("2024-03-15 09:19", "3/15/24 9:19 AM").replace("2024-03-15", "3/15/24"),
        TABLE.replace("2024-03-15", "15.03.2024"),
        TABLE.replace("2024-03-15", "15-Mar-24"),
        TABLE.replace("2024-03-15 09:19", '"Friday, March 15, 2024 at 9:19 am"'),
        TABLE.replace("2024-03-15 09:19", "45366.38819444").replace(
            "2024-03-15 21:20", "45366.888889"
        ),
    ],
)
def test_a_table_saved_again_gives_the_same_messages(read, saved):
    assert [replace(message, channel_info=None) for message in read(saved)] == [
        Message("café?", "ana", dt.datetime(2024, 3, 15, 9, 19), "1", "chat"),
        Message("oui", "bo", dt.datetime(2024, 3, 15, 21, 20), "2", "chat", reply_to="1"),
    ]


@pytest.mark.parametrize(
    "time",
    [
        *(1709632800, 1709632800.0, "1709632800", 1709632800000, 1709632800 * 10**9),
        *("2024-03-05T10:00:00Z", "2024-03-05 15:30:00.0000000+0530", "2024-03-05 10:00:00 UTC"),
        *("Tue, 05 Mar 2024 02:00:00 -0800", "20240305T100000Z"),
    ],
)
def test_an_instant_comes_out_in_utc(time):
    assert (
        to_messages([{"text": "", "time": time}])[0].to_dict()["time"]
        == "2024-03-05T10:00:00+00:00"
    )


def test_cells_are_never_taken_for_another_type(read):
    messages = read('id;user;message\n0;null;N/A\n1214500000000000003;007;"a;\n""b"""\n')
    assert [(m.id, m.author, m.text) for m in messages] == [
        ("0", "null", "N/A"),
        ("1214500000000000003", "007", 'a;\n"b"'),
    ]


def test_a_tsv_without_quoting_keeps_its_quotation_marks(read):
    messages = read('author\ttext\nana\t"make" fails\nbo\t"never closed\nana\ta 27" screen\n')
    assert [m.text for m in messages] == ['"make" fails', '"never closed', 'a 27" screen']


def test_a_log_pasted_in_a_cell_does_not_make_the_table_a_log(read):
    assert [m.author for m in read('user,text\nana,"see\n[10:00] <bo> hi"\n')] == ["ana"]


def test_unusual_columns_can_be_named(read):
    with pytest.raises(UnbraidError, match=r"found: id, Wer, Was.*--columns text=NAME"):
        read("id,Wer,Was\n1,ana,hi\n")
    [message] = read("id,Wer,Was\n1,ana,hi\n", columns="text=was,author=Wer,id=")
    assert (message.id, message.author, message.text) == ("0", "ana", "hi")
    [message] = read([{"by": {"handle": "ana"}, "text": "hi"}], columns={"author": "by.handle"})
    assert message.author == "ana"
    with pytest.raises(UnbraidError, match='no "Who" field'):
        read("user,text\nana,hi\n", columns="author=Who")


def test_records_are_sorted_by_instant_and_keep_their_order_among_equals(read):
    times = {"c": "10:02:00Z", "a": "15:30:00+05:30", "b": "02:00:00-08:00", "b2": None}
    records = [
        {"text": text, "time": time and f"2024-03-05T{time}"} for text, time in times.items()
    ]
    for messages in read(lines(*records)), read({"messages": records}), unbraid.read(records):
        assert [(m.text, m.id) for m in messages] == [
            ("a", "1"),
            ("b", "2"),
            ("b2", "3"),
            ("c", "0"),
        ]


def test_one_late_record_in_a_long_file_is_still_sorted(read):
    records = [{"text": "x" * 100, "ts": 1709632800 + n} for n in range(3000)]
    assert read(lines(*records, {"text": "first", "ts": 1709632000}))[0].text == "first"


def test_records_without_an_id_get_their_position_in_their_channel():
    records = [{"text": "x", "channel": channel} for channel in "aba"]
    for source in records, to_messages(records):
        assert [(m.channel, m.id) for m in unbraid.read(source)] == [
            ("a", "0"),
            ("b", "0"),
            ("a", "1"),
        ]


def test_a_used_id_never_costs_a_message(read):
    one, other = {"id": 1, "text": "ok"}, {"id": 1, "text": "no"}
    messages = read(lines(one, one, other, {"id": 2, "text": "ok", "reply_to": 1}))
    assert [(m.id, m.text, m.reply_to) for m in messages] == [
        ("1", "ok", None),
        ("1~2", "no", None),
        ("2", "ok", "1~2"),
    ]


def test_the_thread_field_is_only_a_label(read):
    [message] = read(lines({"text": "hi", "thread": 0, "parent": "9", "confidence": 1}))
    assert (message.label, message.thread, message.parent) == ("0", "", None)


def test_json_that_other_programs_write_is_read(read):
    text = '{"text": "a\\ud83d", "reply_to": NaN}\n// note\n{"text": "b\tc", "user": {"name": 7}}\n'
    assert [(m.text, m.author, m.reply_to) for m in read(text)] == [
        ("a\ufffd", "", None),
        ("b\tc", "7", None),
    ]
    assert [m.text for m in read('{\n "text": "a"\n}\n{\n "text": "b"\n}')] == ["a", "b"]


def test_a_record_without_text_keeps_its_row_and_is_reported(read, caplog):
    assert [m.text for m in read(lines({"text": "a"}, {"note": "b"}))] == ["a", ""]
    assert "1 record(s) have no text, from line 2" in caplog.text


def test_a_table_from_slack_keeps_its_threads(read):
    root, later = "1709632800.000100", "1709632860.000200"
    messages = read(f"ts,thread_ts,text\n{root},{root},a\n{later},{root},b\n")
    assert [(m.id, m.reply_to, m.time.minute) for m in messages] == [
        (root, None, 0),
        (later, root, 1),
    ]


def test_reddit_comments_keep_their_tree(read):
    common = {"subreddit": "linux", "link_id": "t3_p", "author": "ana", "name": "t1_x"}
    messages = read(
        lines(
            common
            | {"id": "b", "parent_id": "t1_a", "body": "&gt; so", "created_utc": "1425124228"},
            common | {"id": "a", "parent_id": "t3_p", "body": "so", "created_utc": 1425124200},
        )
    )
    assert [(m.id, m.channel, m.reply_to, m.topic, m.text) for m in messages] == [
        ("a", "linux", "t3_p", "t3_p", "so"),
        ("b", "linux", "a", "t3_p", "> so"),
    ]


@pytest.mark.slow
@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_frame_with_empty_cells_is_read(library):
    time = dt.datetime(2024, 3, 5, 10, tzinfo=dt.UTC)
    columns = {"id": [1, 2], "text": ["a", None], "time": [time, None], "reply_to": [None, 1]}
    messages = list(unbraid.read(__import__(library).DataFrame(columns)))
    messages = [replace(message, channel_info=None) for message in messages]
    assert messages == [Message("a", "", time, "1"), Message("", "", None, "2", reply_to="1")]
    assert type(messages[0].time) is dt.datetime


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ({"user": "ana"}, 'no "text" field \\(found "user"\\)'),
        ({"text": {"a": 1}}, "text: holds a dict"),
        ({"text": "", "time": "soon"}, '"soon" is not a time'),
        ({"text": "", "time": float("inf")}, "is not a time"),
        ({"text": "", "time": "03/04/24"}, "can be 3 April or 4 March"),
        ({"text": "", "bot": "maybe"}, "neither true nor false"),
        ({"text": "", "id": 1.2145e18}, "lost digits"),
        (Message("", time="soon"), "is not a time"),
        ("hi", "must be a dict or a Message"),
    ],
)
def test_a_bad_record_is_refused_with_its_cause(record, cause):
    with pytest.raises(UnbraidError, match=cause):
        to_messages([record])


def test_json_lines_that_start_with_a_long_message_are_still_streamed(tmp_path):
    path = tmp_path / "chat.jsonl"
    path.write_text(f'{{"text": "{"word " * 8000}"}}\n' * 300)
    tracemalloc.start()
    try:
        assert sum(1 for _ in unbraid.read(path)) == 300
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 2
    finally:
        tracemalloc.stop()


def test_a_channel_typed_in_several_ways_is_one_channel(read):
    names = ["Café", "café", "#CAFÉ", " cafe\u0301 "] * 200 + ["cafe"]
    messages = read("channel,text\n" + "".join(f"{name},hi\n" for name in names))
    assert [message.channel for message in messages] == ["Café"] * 800 + ["cafe"]


def test_our_own_table_keeps_channels_of_like_names_apart(tmp_path):
    chat = [{"channel": name, "text": "hi"} for name in ("Help", "help")]
    unbraid.write(unbraid.split(chat), tmp_path / "out.csv", to="csv")
    assert [message.channel for message in unbraid.read(tmp_path / "out.csv")] == ["Help", "help"]
