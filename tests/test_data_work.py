"""Frames, Parquet, chunks and rows that can be read again."""

import datetime as dt
import json

import pandas as pd
import polars as pl
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import unbraid
from helpers import ROOT, SHARED, needs_shared, rows, run
from unbraid import Message
from unbraid.chat import Person, Reaction

COMMUNITY = ROOT / "examples" / "community.jsonl"
BIG = 2**62  # As large as Discord's ids, which a float would round.


def chat_table():
    """Two channels that use the same ids, with a question and its linked reply in each."""
    start = dt.datetime(2026, 3, 5, 9, tzinfo=dt.UTC)
    return {
        "id": [BIG + 1, BIG + 2, BIG + 1, BIG + 2],
        "channel": ["a", "a", "b", "b"],
        "user": ["ana", "bo", "cy", "di"],
        "body": ["why is it slow?", "add an index", "where is the log?", "in /var/log"],
        "sent": [start + dt.timedelta(minutes=n) for n in range(4)],
        "reply_to": [None, str(BIG + 1), None, str(BIG + 1)],
        "embedding": [[0.1], [0.2], [0.3], [0.4]],
    }


@settings(max_examples=8)
@given(st.permutations(range(4)))
def test_a_pandas_frame_comes_back_as_it_was_with_three_more_columns(method, order):
    frame = pd.DataFrame(chat_table(), index=list("wwxy")).astype({"user": "category"}).iloc[order]
    before = frame.copy()
    result = unbraid.split_frame(frame, method)
    pd.testing.assert_frame_equal(frame, before)
    pd.testing.assert_frame_equal(result[frame.columns], frame)
    assert list(result.columns[-3:]) == ["thread", "parent", "confidence"]
    askers = result.user.iloc[result.thread]
    assert dict(zip(result.user, askers, strict=True)) == {
        "ana": "ana", "bo": "ana", "cy": "cy", "di": "cy"
    }  # fmt: skip
    pairs = result.merge(result, left_on=["channel", "parent"], right_on=["channel", "id"])
    assert sorted(zip(pairs.user_x, pairs.user_y, strict=True)) == [("bo", "ana"), ("di", "cy")]


def test_a_polars_frame_keeps_its_order_and_the_type_of_its_ids(method):
    frame = pl.DataFrame(chat_table(), schema_overrides={"id": pl.UInt64}).reverse()
    result = unbraid.split_frame(frame, method)
    assert result.select(frame.columns).equals(frame)
    assert result["parent"].dtype == pl.UInt64
    assert result["parent"].to_list() == [BIG + 1, None, BIG + 1, None]
    assert result["thread"].to_list() == [1, 1, 3, 3]
    assert unbraid.split_frame(result, method).equals(result)


def test_a_frame_gives_the_conversations_that_its_file_gives(method):
    frame = pd.read_json(COMMUNITY, lines=True, dtype=False).sample(frac=1, random_state=1)
    result = unbraid.split_frame(frame.set_index("id"), method).reset_index()
    found = {
        frozenset(zip(g.channel, g.id.map(str), strict=True)) for _, g in result.groupby("thread")
    }
    threads = unbraid.split(frame.to_dict("records"), method)
    assert found == {frozenset((m.channel, m.id) for m in t.messages) for t in threads}


def test_repeated_rows_share_a_place_and_filtered_rows_have_none(method):
    frame = pd.DataFrame(chat_table()).iloc[[0, 1, 1, 2]]
    result = unbraid.split_frame(frame, method, channels="a")
    assert result.thread.fillna(-1).tolist() == [0, 0, 0, -1]
    assert result.parent.fillna(-1).tolist() == [-1, BIG + 1, BIG + 1, -1]


def test_without_ids_a_parent_is_a_label_of_the_index(method):
    said = {"author": ["ana", "bo"], "text": ["how do I list my disks?", "ana: try lsblk"]}
    result = unbraid.split_frame(pd.DataFrame(said, index=[70, 50]), method)
    assert result.parent.fillna(-1).tolist() == [-1, 70]


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame])
def test_a_column_of_the_users_is_never_overwritten_and_an_empty_frame_works(method, kind):
    frame = kind(chat_table() | {"thread": list("ppqq")})
    with pytest.raises(unbraid.UnbraidError, match="prefix"):
        unbraid.split_frame(frame, method)
    result = unbraid.split_frame(frame, method, prefix="my_")
    assert (list(result["thread"]), list(result["my_thread"])) == (list("ppqq"), [0, 0, 2, 2])
    assert unbraid.split_frame(frame[:0], method, prefix="my_").shape == (0, 11)


def two_called_alex():
    """The second Alex answers the first, who ticks the answer."""
    time = dt.datetime(2026, 3, 5, 9, tzinfo=dt.UTC)
    asks = Message("how do I reset my password?", "Alex", time, "1", "help", person=Person("U1111"))
    answers = Message("open Settings, then Security", "Alex", time, "2", "help", reply_to="1")
    answers.person, answers.reactions = Person("U2222"), (Reaction("✅", 2, ("U1111",)),)
    answers.solved = True
    return [asks, answers]


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "parquet"])
def test_our_rows_keep_what_triage_needs(tmp_path, method, suffix):
    unbraid.write(unbraid.stream(two_called_alex(), method), tmp_path / f"out.{suffix}")
    again = list(unbraid.read(tmp_path / f"out.{suffix}"))
    assert [(m.reactions, m.solved) for m in again] == [
        (m.reactions, m.solved) for m in two_called_alex()
    ]
    assert [message.who for message in again] == ["U1111", "U2222"]


@needs_shared
@pytest.mark.parametrize("app", ["slack", "discord", "telegram", "matrix", "zulip"])
def test_triage_of_our_rows_is_that_of_the_apps_export(tmp_path, method, app):
    from unbraid.triage import rank

    compared = 0
    for case in sorted((SHARED / "cases" / app).iterdir()):
        try:
            threads = unbraid.split(case, method)
        except unbraid.UnbraidError:
            continue
        unbraid.write(threads, path := tmp_path / f"{case.name}.jsonl")
        if threads:
            rows_of = [
                sorted((r.channel, r.thread, r.state, r.answer or "") for r in rank(each))
                for each in (threads, unbraid.split(path, method))
            ]
            assert rows_of[0] == rows_of[1], case
            compared += 1
    assert compared


@pytest.mark.parametrize("to", ["jsonl", "csv", "chunks", "finetune"])
def test_pseudonyms_keep_two_people_two_and_leave_no_id(tmp_path, method, to):
    unbraid.write(
        unbraid.stream(two_called_alex(), method), tmp_path / "out", to=to, pseudonyms=True
    )
    written = (tmp_path / "out").read_text()
    assert "then Security" in written
    assert not any(name in written for name in ("Alex", "U1111", "U2222"))
    if to == "jsonl":
        first, second = map(json.loads, written.splitlines())
        assert first["author"] != second["author"] and "author_id" not in first
        assert second["reactions"][0]["users"] == [first["author"]]


@pytest.mark.parametrize("chosen", [unbraid.stream, unbraid.split])
def test_people_whom_a_filter_left_out_are_hidden_without_being_asked_for(tmp_path, method, chosen):
    chat = [
        {"author": "Wilhelmina", "text": "hello", "time": "2026-03-01T09:00"},
        {"author": "bo", "text": "where is Wilhelmina today?", "time": "2026-03-05T09:00"},
    ]
    unbraid.write(chosen(chat, method, since="2026-03-04"), tmp_path / "a.jsonl", pseudonyms=True)
    assert json.loads((tmp_path / "a.jsonl").read_text())["text"].startswith("where is user-")


@pytest.mark.parametrize(
    ("times", "kind"),
    [
        (["2026-03-05T09:00:00+00:00"] * 2, "timestamp[us, tz=UTC]"),
        (["2026-03-05T09:00:00"] * 2, "timestamp[us]"),
        (["09:00:00"] * 2, "time64[us]"),
        (["2026-03-05T09:00:00+00:00", "09:00:00"], "string"),
    ],
)
def test_parquet_has_a_type_for_its_times_and_reads_back(tmp_path, method, times, kind):
    chat = [{"text": "hi", "time": time, "channel": f"c{n}"} for n, time in enumerate(times)]
    unbraid.write(unbraid.stream(chat, method), tmp_path / "out.parquet")
    assert str(pq.read_schema(tmp_path / "out.parquet").field("time").type) == kind
    assert [m.time.isoformat() for m in unbraid.read(tmp_path / "out.parquet")] == times


@pytest.mark.slow
def test_parquet_of_several_row_groups_has_every_row(tmp_path):
    chat = [Message("\ud83d" if n == 5 else "hi", id=str(n), thread="0") for n in range(70_000)]
    unbraid.write(chat, tmp_path / "out.parquet")
    assert pl.read_parquet(tmp_path / "out.parquet")["id"].to_list() == [m.id for m in chat]


def test_chunks_in_python_are_the_commands_and_agree_with_triage(method):
    chunks = unbraid.chunks(COMMUNITY, method, max_chars=200)
    assert chunks == rows(run("split", COMMUNITY, "--to", "chunks", "--max-chars", 200))
    assert chunks == unbraid.chunks(unbraid.split(COMMUNITY, method), max_chars=200)
    fields = ("channel", "thread", "state", "question", "answer")
    triaged = rows(run("triage", COMMUNITY, "--to", "jsonl"))
    assert {tuple(map(c.get, fields)) for c in chunks} >= {
        tuple(map(r.get, fields)) for r in triaged
    }


def test_state_keeps_whole_conversations_in_every_format(method):
    triaged = rows(run("triage", COMMUNITY, "--to", "jsonl"))
    wanted = [row for row in triaged if row["state"] in ("unanswered", "waiting")]
    assert 0 < len(wanted) < len(triaged)
    kept = rows(run("split", COMMUNITY, "--to", "jsonl", "--state", "unanswered,waiting"))
    everything = rows(run("split", COMMUNITY, "--to", "jsonl"))
    ids = {(row["channel"], id) for row in wanted for id in row["messages"]}
    assert kept == [row for row in everything if (row["channel"], row["id"]) in ids]
    chunks = unbraid.chunks(COMMUNITY, method, state=["unanswered", "waiting"])
    assert sorted(c["thread"] for c in chunks) == sorted(row["thread"] for row in wanted)
    assert "Choose from unanswered" in run("split", COMMUNITY, "--state", "fixed").stderr


def test_fine_tuning_data_ends_at_the_answer_that_triage_picks(tmp_path):
    said = [("ana", "how do I list my disks?"), ("bo", "try lsblk"), ("cy", "I like fdisk more")]
    chat = [Message(text, author, id=str(n), thread="0") for n, (author, text) in enumerate(said)]
    chat[1].accepted = True
    unbraid.write(chat, tmp_path / "out", to="finetune")
    assert json.loads((tmp_path / "out").read_text())["messages"][-1]["content"] == "try lsblk"
