"""Damaged files, and files past the stated limits."""

import gzip
import io
import re
import subprocess
import sys
import zipfile

import pytest

import unbraid
from sample_exports import save
from unbraid import UnbraidError

# Reads a file with little memory and time to spare, and prints the outcome.
CAPPED = """
import os, resource, sys, unbraid
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # Each thread would reserve memory.
resource.setrlimit(resource.RLIMIT_AS, (400 << 20, 400 << 20))
resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
try:
    print(sum(1 for _ in unbraid.read(sys.argv[1])), "messages read")
except unbraid.UnbraidError as error:
    print(error)
"""


def read_capped(path):
    if sys.platform != "linux":
        pytest.skip("needs Linux's resource limits")
    return subprocess.check_output([sys.executable, "-c", CAPPED, path], text=True)


def zipped(content, name="chat.log", level=None):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=level) as archive:
        archive.writestr(name, content)
    return packed.getvalue()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "chat: is empty"),
        ("\ufeff \n", "chat: is empty"),
        (bytes(range(256)) * 4, "chat: is binary"),
        ("Dear all,\nthe message is below.\n", "chat: is not chat.*--from"),
        ("Our logs\nlook\nlike\nthis:\n[10:00] <a> hi\n", "chat: is not chat"),
        ("2024-03-05 10:00:00 - app - INFO: started\n", "chat: is not chat"),
        ('{"result": "error", "msg": "Invalid API key"}', "chat: is an error from an API"),
        (b"\x89PNG\r\n\x1a\n" + bytes(99), "chat: is a picture"),
        (b"PAR1" + bytes(99), "chat: is not Parquet, or is damaged"),
        ("[2024-03-05 10:00:00] INFO: started\n", "chat: is not chat"),
        ("15.03.2024 10:00:00 ana: hi\n", "chat: is not chat.*--pattern"),
        ("<!DOCTYPE html><html>", "chat: is a web page"),
        ("time,user,score\n1,a,3\n", 'chat: no "text" column \\(found: time, user, score'),
        ('[{"id": "U1", "name": "ana"}]', 'chat, record 1: no "text" field \\(found "id", "name"'),
        ("[1, 2]", "chat: is not chat"),
        ('[{"text": "a"}, 7]', "chat, record 2: has int where"),
        ('{"messages": [\n{"text": "a', "chat, line 2, column 10: the JSON is cut short"),
        ('{"text": "a"}\n\n{"text" "b"}\n', "chat, line 3, column 9: the JSON is damaged"),
        ('{"text": "a"}\n["b"]\n', "chat, line 2: is not an object"),
        ('user,text\na,"one\ntwo"\nb,"never ends\nc,x\n', "chat, line 4: a quoted cell"),
        ("text,user\nyes, please,ana\n", "chat, line 2: has 3 cells"),
        ('time,text\n2024-03-05,"a\nb"\nsoon,c\n', 'chat, line 4: time: "soon" is not a time'),
        ("time,text\n03/04/24,a\n", "chat: 03/04/24 can be 3 April or 4 March"),
        ("id,text\n1.2145E+18,a\n", "chat, line 2: the id 1.2145E\\+18 was rounded"),
        ("15/03/24, 10:00 - a: b\n31/02/24, 10:00 - a: b\n", "chat, line 2: 31/02/24 10:00 is not"),
        ('{"guild": {}, "channel": {}, "messages": [{"id": 1}]}', "message 1: .*no 'timestamp'"),
        (gzip.compress(b"[10:00] <a> b\n" * 99)[:-9], "chat: the archive is damaged or cut short"),
        (zipped("[10:00] <a> b\n")[:-30], "chat: the archive is damaged or cut short"),
        (zipped("notes"), "chat: holds no chat"),
        (zipped("<x/>", "[Content_Types].xml"), "chat: is an office document. Save it as CSV"),
        (b"SQLite format 3\0" + bytes(200), "chat: is a database"),
    ],
    ids=lambda value: value if isinstance(value, str) else "bytes",
)
def test_a_bad_file_is_refused_with_its_name_the_place_and_the_cause(read, content, message):
    with pytest.raises(UnbraidError, match=message):
        read(content)


def test_a_missing_file_and_an_empty_folder_are_refused(tmp_path):
    with pytest.raises(UnbraidError, match="gone: cannot be read: No such file"):
        list(unbraid.read(tmp_path / "gone"))
    with pytest.raises(UnbraidError, match="holds no chat"):
        list(unbraid.read(tmp_path))


@pytest.mark.parametrize("format", ["irc", "whatsapp", "csv", "jsonl", "slack", "zulip"])
def test_a_wrong_from_is_an_error(read, format):
    with pytest.raises(UnbraidError, match="chat"):
        read('[\n {"note": "a"}\n]', format=format)


def test_a_message_at_the_limit_is_read(read):
    text = "é" * 1_000_000
    for content in f"[10:00] <a> {text}", f"user,text\na,{text}", [{"text": text}]:
        assert [m.text for m in read(content)] == [text]


def zulip(content):
    return [{"id": 1, "sender_full_name": "a", "timestamp": 1709632800, "content": content}]


# Within the limits, but made to send a careless pattern or loop into quadratic time.
AWKWARD = {
    "notice": lambda: "[10:00] <a> b\n[10:00] (" + "/#" * 400_000,
    "spaces": lambda: "[10:00] <a> b\n=== a" + " " * 900_000 + "b",
    "marks": lambda: "[15/03/24, 10:00:00] a: \u200e" + "Nachricht elimin" * 50_000,
    "brackets": lambda: [{"type": "message", "ts": "1709632800", "text": "<@" * 400_000}],
    "tag": lambda: zulip("<" + "a" * 900_000),
    "emoji": lambda: zulip('<span class="emoji-' + "a" * 900_000 + ">"),
    "host": lambda: "[10:00] <a> b\n[10:00] * a (" + "@" * 900_000,
    "zoom": lambda: "10:00:00 From a : b\n10:00:01 From " + " " * 400_000 + "a" + " " * 400_000,
    "stamp": lambda: "15/03/24, 9:05 PM - a: b\n15/03/24," + " " * 900_000 + "c",
    "one id": lambda: [{"id": 1, "text": str(number)} for number in range(100_000)],
    "channels": lambda: [{"channel": number, "text": "a"} for number in range(100_000)],
    "deep time": lambda: '{"text": "a", "time": ' + "[" * 1000 + "]" * 1000 + "}",
}
PAST_A_LIMIT = {
    "log message": (lambda: "[10:00] <a> " + "x" * 2_000_000, "1,000,000 characters"),
    "whatsapp message": (lambda: "15/03/24, 10:00 - a: b" + "\nxyz" * 20_000_000, "1,000,000 char"),
    "cell": (lambda: 'user,text\na,"' + "x\n" * 20_000_000, "line 2"),
    "record": (lambda: [{"text": "x" * 1_000_001}], "1,000,000 characters"),
    "line": (lambda: "[10:00] <a> b\n" + "x" * (100 << 20), "line 2: .*16 MiB"),
    "nesting": (lambda: "[" * 1_000_000, "nested past the limit"),
    "nesting in a line": (
        lambda: '{"text": "a"}\n{"text": ' + "[" * 100_000 + "]" * 100_000 + "}",
        "line 2: .*nested past the limit",
    ),
    "gzip": (lambda: gzip.compress(b"\n" * (16 << 20)) * 1000, "unpacks past the limit"),
    "zip": (lambda: zipped(b" " * (140 << 20)), "unpacks past the limit"),
    "gzip in a zip": (lambda: zipped(gzip.compress(b"\n" * (16 << 20)) * 1000), "unpacks past"),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", PAST_A_LIMIT)
def test_input_past_a_limit_is_refused_within_a_cap_on_memory_and_time(tmp_path, case):
    make, cause = PAST_A_LIMIT[case]
    assert re.search(cause, read_capped(save(tmp_path / "chat", make())))


@pytest.mark.parametrize(
    "start",
    ['{"chats": {"list": [\n' + ' {"name": "a"},\n' * 100_000, "[" + '{"text": "a"},' * 100_000],
    ids=["nested", "one line"],
)
def test_a_json_document_past_2_gib_is_refused_unread(tmp_path, start):
    with save(tmp_path / "chat", start).open("r+b") as file:
        file.truncate((2 << 30) + 1)  # The rest is a hole, which takes no disk.
    assert "past the limit of 2 GiB" in read_capped(tmp_path / "chat")


def test_a_zip_past_8_gib_is_refused_however_modestly_it_packs(tmp_path):
    with zipfile.ZipFile(tmp_path / "chat", "w") as archive:
        archive.writestr("chat.log", b"[10:00] <a> b\n" * 4_000_000)
        archive.getinfo("chat.log").file_size = (8 << 30) + 1
    assert "unpacks past the limit" in read_capped(tmp_path / "chat")


@pytest.mark.slow
@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_input_ends_within_a_cap_on_memory_and_time(tmp_path, case):
    outcome = read_capped(save(tmp_path / "chat", AWKWARD[case]()))
    assert ("where a time should be" if case == "deep time" else "messages read") in outcome
