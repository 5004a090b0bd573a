"""Folders, archives, overlapping exports, and choosing a part of them."""

import bz2
import gzip
import lzma

import pytest

import unbraid
from helpers import rows, run
from sample_exports import save
from unbraid import UnbraidError

LOG = "[23:58:00] <ana> one\n[23:59:00] <bo> two\n"


@pytest.fixture
def read_all(tmp_path):
    def read(files, **options):
        paths = [save(tmp_path / name, content) for name, content in files.items()]
        return list(unbraid.read(paths, **options))

    return read


@pytest.mark.parametrize(
    "name", ["#help/2024-03-0{}.log", "libera_#help_2024030{}.log", "2024/03/0{}/#help.txt"]
)
def test_daily_files_of_one_channel_join_in_order_of_their_days(read_all, name):
    messages = read_all({name.format(6): LOG, name.format(5): LOG})
    assert [(m.channel, m.time.day) for m in messages] == [("#help", day) for day in (5, 5, 6, 6)]
    assert len({m.id for m in messages}) == 4


def test_ids_name_the_file_only_if_the_channel_spans_several(read_all):
    messages = read_all(
        {f"{name}.log": LOG for name in ("a/2024-03-05", "a/2024-03-06")} | {"b.log": LOG.upper()}
    )
    assert [m.id for m in messages[1::2]] == ["2024-03-05.log:1", "2024-03-06.log:1", "1"]


def test_other_logs_are_channels_of_their_own(read_all):
    names = ("a/help.log", "b/help.log", "2004-11-15_03.raw.txt", "2004-11-16_03.raw.txt")
    shared = "[10:00] <bell> build failed\n[10:00] *** Quits: bo (a@h)\n"
    messages = read_all({name: f"{shared}[10:01] <ana> {name}\n" for name in names})
    assert [m.channel for m in messages[::3]] == [
        "a/help",
        "b/help",
        "2004-11-15_03",
        "2004-11-16_03",
    ]


@pytest.mark.parametrize(
    ("header", "line"),
    [
        ("", "[10:0{}] <ana> {}\n"),
        ("", "2024-03-15 10:0{}:00\tana\t{}\n"),
        ("", "15/03/2024, 10:0{} - ana: {}\n"),
        ("time,text\n", "2024-03-15 10:0{},{}\n"),
        ("", '{{"minute": {}, "text": "{}"}}\n'),
    ],
)
@pytest.mark.parametrize("later_start", [0, 1, 2])
def test_an_overlap_counts_once_and_a_repeat_stays(read_all, header, line, later_start):
    said = [(0, "hi"), (1, "ok"), (1, "ok"), (2, "so"), (3, "bye"), (4, "ok"), (4, "ok")]
    lines = [line.format(*message) for message in said]
    files = {
        "new.txt": header + "".join(lines[later_start:]),
        "old.txt": header + "".join(lines[:5]),
    }
    messages = read_all(files)
    assert [m.text for m in messages] == [text for _, text in said]
    assert len({m.channel for m in messages}) == 1
    assert len({m.id for m in messages}) == len(said)


def test_the_same_id_counts_once_with_the_later_exports_text(read_all):
    def export(*texts):
        return [{"id": id, "ts": 1709632800 + id, "channel": "a", "text": t} for id, t in texts]

    messages = read_all(
        {"new": export((2, "edited"), (3, "ok")), "old": export((1, "ok"), (2, "x"))}
    )
    assert [(m.id, m.text) for m in messages] == [("1", "ok"), ("2", "edited"), ("3", "ok")]


def test_one_message_with_its_id_shows_that_two_files_are_of_one_chat(read_all):
    records = [{"id": id, "ts": 1709632800 + id, "text": "ok"} for id in range(3)]
    messages = read_all({"a.json": records[:2], "b.json": records[1:]})
    assert [(m.channel, m.id) for m in messages] == [("a", "0"), ("a", "1"), ("a", "2")]


def test_ids_that_start_again_in_each_file_lose_nothing(read_all):
    def day(start):
        question = {"id": 0, "ts": start, "text": "why?"}
        return [question, {"id": 1, "ts": start + 1, "text": "so", "reply_to": 0}]

    messages = read_all(
        {"a-2024-03-05.json": day(1709632800), "a-2024-03-06.json": day(1709719200)}
    )
    assert [(m.id, m.reply_to) for m in messages] == [
        ("0", None),
        ("1", "0"),
        ("0~2", None),
        ("1~2", "0~2"),
    ]


def test_a_folder_reports_what_is_not_chat_and_reads_each_file_once(tmp_path, caplog):
    log = save(tmp_path / "help.log", LOG)
    save(tmp_path / "README.md", "# Our logs\n")
    save(tmp_path / "photo.jpg", b"\xff\xd8\0")
    assert len(list(unbraid.read([tmp_path, log]))) == 2
    assert "skipped 1 file(s)" in caplog.text
    assert "README.md" in caplog.text


@pytest.mark.parametrize("packer", [gzip, bz2, lzma])
def test_a_compressed_file_reads_like_the_plain_one(read, packer):
    assert read(packer.compress(LOG.encode()), "help.log.gz") == read(LOG, "help.log")


def test_standard_input_can_be_compressed_and_out_of_order():
    table = gzip.compress("time,text\n1709632801,b\n1709632800,a\n".encode("utf-16"))
    assert [row["text"] for row in rows(run("split", "-", "--to", "jsonl", input=table))] == [
        "a",
        "b",
    ]


@pytest.mark.parametrize(
    ("options", "texts"),
    [
        ({"channels": "HELP"}, "abc"),
        ({"since": "2024-03-05"}, "bcd"),
        ({"since": "2024-03-05", "until": "2024-03-05"}, "bd"),
        ({"until": "2024-03-05T12:00:00+01:00"}, "ad"),
        ({"since": "23:00", "until": "01:00"}, "bc"),
        ({"since": "7d"}, ""),
    ],
)
def test_a_part_of_the_input_can_be_chosen(read, options, texts):
    table = (
        "channel,time,text\n#help,2024-03-04T10:00Z,a\n#help,2024-03-05T23:30Z,b\n"
        "#help,2024-03-06T00:00Z,c\ndev,2024-03-05T10:00Z,d\n"
    )
    assert "".join(m.text for m in read(table, **options)) == texts


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"channels": ["dev"]}, 'No channel is called "dev". The input has: "chat"'),
        ({"since": "2024-03-05"}, "has no dates"),
        ({"since": "soon"}, '"soon" is not a time'),
        ({"since": "03/04/24"}, "can be two dates"),
        ({"since": "2024-03-06", "until": "2024-03-05"}, "is later than"),
        ({"format": "pigeon"}, "is not one of irc"),
        ({"columns": "words=Body"}, '"words" is not a field'),
    ],
)
def test_an_option_that_cannot_apply_is_an_error(read, options, cause):
    with pytest.raises(UnbraidError, match=cause):
        read(LOG, **options)
