"""What each output format says, and that chat text stays text in it."""

import csv
import datetime as dt
import io
import json
import uuid
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import unbraid
from helpers import EXAMPLE, rows, run
from pages import Page
from unbraid import Message
from unbraid.writers import FORMATS, render, write
from unbraid.writers.layout import Layout

HOSTILE = [
    "<script>alert(1)</script><img src=x onerror=alert(1)>",
    "</style></script><!--",
    "[click](javascript:alert(1)) ![](http://a.example/x.png) <http://a.example>",
    "one\n# heading\n> quote\n- item\n1. item\n---\n===\n```\n    code\n\n[a]: b\na|b\n-|-",
    "*a* _b_ `c` ~~d~~ &amp; &#60; \\",
    '=HYPERLINK("http://a.example")',
    "\x1b[2J\x1b]0;title\x07\x9b31m\u202e",
]
texts = st.one_of(
    st.sampled_from(HOSTILE), st.text(), st.text(alphabet="\n\t #*_`[]()<>&;!\\|~=+-@'\",1.a")
)


def placed(*lines, **shared):
    """Messages from (thread, author, text), as splitting would leave them."""
    return [
        Message(text, author, id=str(number), thread=str(thread), **shared)
        for number, (thread, author, text) in enumerate(lines)
    ]


def output(messages, to, **layout):
    return b"".join(render(messages, to, Layout(**layout))).decode()


def json_rows(messages, to, **layout):
    return [json.loads(line) for line in output(messages, to, **layout).splitlines()]


def test_the_text_view_gives_each_conversation_a_topic_and_counts_events():
    chat = placed(
        (0, "ana", "hi all, my wifi dies after suspend"),
        (1, "bo", "how do I list usb devices?"),
        (0, "chen", "which card?\nlspci will say"),
        time=dt.datetime(2026, 3, 5, 9, 14),
    )
    chat.append(Message("dee has joined", id="3", thread="3", system=True))
    assert output(chat, "text") == (
        "╭ my wifi dies after suspend\n"
        "│ 09:14 ana   hi all, my wifi dies after suspend\n"
        "│ 09:14 chen  which card?\n"
        "│             lspci will say\n"
        "╰ thread 0 · 2 messages · 2026-03-05\n\n"
        "╭ how do I list usb devices?\n"
        "│ 09:14 bo  how do I list usb devices?\n"
        "╰ thread 1 · 1 message · 2026-03-05\n\n"
        "3 messages in 2 conversations · 1 system event not shown\n"
    )


@pytest.mark.parametrize(("text", "cells"), [("word " * 40, 1), ("漢字" * 60, 2)])
def test_long_lines_wrap_at_the_terminals_edge(text, cells):
    body = output(placed((0, "ana", text)), "text", width=50).split("\n")[1:-4]
    assert all(7 + len(line[7:]) * cells <= 50 for line in body)
    assert "".join(line[7:] for line in body).replace(" ", "") == text.replace(" ", "")


@given(texts)
def test_chat_cannot_steer_a_terminal_or_fake_a_line(text):
    view = output([Message(text, text, id=text, thread="0")], "text")
    assert not set(view) & set("\x1b\x07\x9b\r\u202e")
    assert [line[0] for line in view.split("\n")[:-3] if line[0] != "│"] == ["╭", "╰"]


@pytest.mark.parametrize("to", ["jsonl", "csv"])
@given(st.lists(st.sampled_from([*HOSTILE[:6], "+1", "'=a", "é\u2028漢", "007"]), min_size=1))
def test_rows_read_back_as_the_same_messages(tmp_path_factory, to, said):
    time = dt.datetime(2026, 3, 5, 9, 14, tzinfo=dt.UTC)
    chat = placed(*((0, "@ana", text) for text in said), channel="help", time=time)
    path = tmp_path_factory.mktemp("rows") / f"out.{to}"
    write(chat, path)

    def as_read(messages):
        return [(m.id, m.channel, m.author, m.text, m.time, m.system) for m in messages]

    assert as_read(unbraid.read(path)) == as_read(chat)


@given(texts)
def test_json_lines_has_one_line_for_a_message_however_lines_are_split(text):
    [row] = json_rows(placed((0, "ana", text + "\u2028\x85")), "jsonl")
    assert row["text"] == text + "\u2028\x85"


@pytest.mark.parametrize("to", sorted({*FORMATS} - {"parquet"}))
def test_half_an_emoji_stops_no_format(to):
    chat = placed((0, "ana", "why does \ud83d break it?"), (0, "bo", "it is half an emoji"))
    assert "break it?" in output(chat, to)


@given(texts)
def test_no_cell_is_a_formula(text):
    table = csv.reader(
        io.StringIO(output(placed((0, text, text), channel=text), "csv"), newline="")
    )
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for row in table for cell in row)


def test_a_csv_file_tells_excel_its_encoding(tmp_path):
    write(placed((0, "zoë", "hé")), tmp_path / "chat.csv")
    assert (tmp_path / "chat.csv").read_bytes().startswith(b"\xef\xbb\xbfid,channel,author,text")


@given(texts, texts)
def test_markdown_shows_chat_as_it_was_typed(author, text):
    markdown = output(placed((0, author, text), (0, "", text), channel=author), "markdown")
    page = Page(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown))
    tags = [tag for tag, _ in page.elements if tag not in ("h1", "br", "strong")]
    assert tags == ["h2", "p", "ul", "li", "li", "hr", "p"]
    if text.replace("\n", "").isprintable():
        assert "".join(page.text.split()).count("".join(text.split())) >= 2


@given(texts)
def test_chat_adds_nothing_to_the_html_page_but_text(text):
    def page(said):
        return Page(output([Message(said, said, None, said, said, url=said, thread="0")], "html"))

    def outline(page):
        return [(tag, list(attributes)) for tag, attributes in page.elements]

    assert outline(page(text)) == outline(page("plain"))
    if text.isprintable():
        assert text in page(text).text


def test_the_html_page_keeps_the_logs_order_and_one_colour_for_a_conversation():
    # Twelve at once is more than there are lanes.
    chat = placed(*((number % 12, "ana", f"message {number}") for number in range(36)))
    page = Page(output(chat, "html"))
    shown = [attributes for _, attributes in page.elements if "data-id" in attributes]
    assert [row["data-id"] for row in shown] == [message.id for message in chat]
    assert len({(row["data-strand"], row["class"]) for row in shown}) == 12
    assert len({row["class"] for row in shown[:8]}) == 8
    links = [
        value for _, a in page.elements for name, value in a.items() if name in ("href", "src")
    ]
    assert all(link.startswith("#") for link in links)


def test_a_chunk_says_where_it_came_from():
    chat = placed((0, "ana", "why is it slow?"), (0, "bo", "add an index"), channel="db")
    chat[0].time, chat[1].time = dt.datetime(2026, 3, 5, 9), dt.datetime(2026, 3, 5, 10)
    chat[0].url = "https://chat.example/db/0"
    [chunk] = json_rows(chat, "chunks")
    assert uuid.UUID(chunk.pop("id")) and chunk.pop("hash")
    assert chunk == {
        "channel": "db",
        "thread": "0",
        "part": 0,
        "topic": "why is it slow?",
        "participants": ["ana", "bo"],
        "start": "2026-03-05T09:00:00",
        "end": "2026-03-05T10:00:00",
        "message_ids": ["0", "1"],
        "url": "https://chat.example/db/0",
        "text": "ana: why is it slow?\nbo: add an index",
        "state": "answered",
        "question": "0",
        "answer": "1",
    }


def test_a_new_message_changes_the_hash_of_one_chunk_and_the_id_of_none():
    lines = [(0, "ana", "why is it slow?"), *((0, "bo", f"idea number {n}") for n in range(9))]
    before = json_rows(placed(*lines), "chunks", max_chars=100)
    after = json_rows(placed(*lines, (0, "ana", "ok")), "chunks", max_chars=100)
    assert len(before) == 3 and [c["hash"] for c in before[:-1]] == [c["hash"] for c in after[:-1]]
    assert before[-1]["id"] == after[-1]["id"] and before[-1]["hash"] != after[-1]["hash"]


def test_chunks_of_different_channels_and_days_never_share_an_id():
    chunks = [
        json_rows(
            placed((0, "ana", "hi"), channel=channel, time=dt.datetime(2026, 3, day)), "chunks"
        )
        for channel in "ab"
        for day in (1, 2)
    ]
    assert len({chunk["id"] for [chunk] in chunks}) == 4


def test_chunks_repeat_the_first_question_though_someone_has_asked_another():
    question, filler = "why does my disk fill up?", "ana: try du to find the largest folders"
    said = [("ana", "hi"), ("ana", question), *[("bo", filler)] * 6]
    said.append(("cy", "how do I reset my password? can anyone help"))
    chunks = json_rows(placed(*((0, *line) for line in said)), "chunks", max_chars=130)
    assert chunks[0]["question"] == "8"
    assert len(chunks) > 2 and all(question in chunk["text"] for chunk in chunks)


@given(st.lists(st.integers(1, 40), min_size=1, max_size=12), st.integers(120, 300))
def test_chunks_fit_lose_nothing_and_repeat_the_question(lengths, max_chars):
    question = "why does my disk fill up?"
    replies = [" ".join(f"w{n}.{k}" for k in range(length)) for n, length in enumerate(lengths)]
    chat = placed((0, "ana", "hi"), (0, "ana", question), *((0, "bo", text) for text in replies))
    pieces = [chunk["text"] for chunk in json_rows(chat, "chunks", max_chars=max_chars)]
    assert all(len(piece) <= max_chars and question in piece for piece in pieces)
    words = [word for piece in pieces for word in piece.split() if "." in word]
    assert words == " ".join(replies).split()
    short = [text for text in replies if len(text) < max_chars / 2]
    assert all(any(text in piece for piece in pieces) for text in short)


def test_a_long_question_is_repeated_only_in_part_so_that_a_search_prefers_the_first_chunk():
    question = "why does my disk fill up? " + "here is a line of my log " * 40
    chat = placed((0, "ana", question), *((0, "bo", "look at this " * 60) for _ in range(5)))
    first, *later = (chunk["text"] for chunk in json_rows(chat, "chunks", max_chars=2000))
    assert question in first and later
    assert all(t.startswith("ana: why does my disk") and t.index("\n") <= 200 for t in later)


def test_finetune_has_only_answered_questions_in_alternating_turns():
    chat = placed(
        (0, "ana", "hi"),
        (0, "ana", "my wifi dies after suspend, any ideas?"),
        (2, "dee", "why is my backup so slow?"),
        (0, "chen", "ana: which card is it?"),
        (0, "ana", "chen: an Intel AX210"),
        (0, "chen", "turn off power saving"),
        (0, "chen", "with iwlwifi.power_save=0"),
        (7, "eli", "good morning"),
        (7, "bo", "morning eli"),
        (0, "ana", "thanks, that fixed it"),
    )
    [example] = json_rows(chat, "finetune")
    assert example == {
        "messages": [
            {"role": "user", "content": "my wifi dies after suspend, any ideas?"},
            {"role": "assistant", "content": "which card is it?"},
            {"role": "user", "content": "an Intel AX210"},
            {"role": "assistant", "content": "turn off power saving\nwith iwlwifi.power_save=0"},
        ]
    }


def test_a_long_chat_is_gathered_on_disk_in_the_same_order(monkeypatch):
    chat = [
        Message("hi", id=str(n), thread=str(n % 701 * 7 % 300), channel="ba"[n % 2])
        for n in range(9000)
    ]
    in_memory = output(chat, "text")
    monkeypatch.setattr("unbraid.writers.spool._MESSAGES_IN_MEMORY", 10)
    assert output(chat, "text") == in_memory


@pytest.mark.parametrize("to", ["jsonl", "csv"])
def test_rows_come_out_before_the_input_ends(to):
    endless = (Message("hi", id=str(n), thread="0") for n in range(10**12))
    first, second = next(pairwise(render(endless, to, Layout())))
    assert b"hi" in first + second


@pytest.mark.parametrize(
    ("settings", "ids"),
    [
        ({"min_size": 2}, "0134"),
        ({"max_size": 1}, "2"),
        ({"no_bots": True}, "0123"),
        ({"no_bots": True, "min_size": 2}, "03"),
    ],
)
def test_filters_by_size_and_bots_keep_the_order(tmp_path, settings, ids):
    chat = placed((0, "a", "x"), (1, "b", "x"), (2, "c", "x"), (0, "d", "x"), (1, "helper", "x"))
    chat[4].bot = True
    write(chat, tmp_path / "out.jsonl", **settings)
    assert "".join(message.id for message in unbraid.read(tmp_path / "out.jsonl")) == ids


def test_python_writes_what_the_command_writes(tmp_path):
    write(unbraid.split(EXAMPLE), tmp_path / "out.md")
    assert (tmp_path / "out.md").read_text() == run("split", EXAMPLE, "--to", "markdown").stdout
    write(unbraid.stream(EXAMPLE), tmp_path / "out", to="jsonl")
    written = [json.loads(line) for line in (tmp_path / "out").read_text().splitlines()]
    assert written == rows(run("split", EXAMPLE, "--to", "jsonl"))


def test_messages_that_were_never_split_are_refused():
    with pytest.raises(unbraid.UnbraidError, match="split"):
        write(unbraid.read(EXAMPLE))
