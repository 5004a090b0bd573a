"""What holds for the output of every command: its format, and no control characters."""

import json
import os
import re
from urllib.parse import unquote

import pytest
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st

from helpers import EXAMPLE, rows, run
from pages import Page
from unbraid.output import open_output
from unbraid.store import Store
from unbraid.text.safe import printable_id
from unbraid.web import create_app
from unbraid.writers.jsonl import json_lines

CONTROLS = "\x00\x1b[2J\x7f\x9b\u202e\u2066%41"
UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
HOSTILE = dict.fromkeys(("id", "author", "channel"), f"a{CONTROLS}") | {
    "text": f"why does {CONTROLS} fail?",
    "url": f"https://chat.example/{CONTROLS}",
}


@pytest.fixture
def hostile(tmp_path):
    (tmp_path / "chat.jsonl").write_text(json.dumps(HOSTILE) + "\n")
    return tmp_path / "chat.jsonl"


@pytest.mark.parametrize("command", ["split", "triage", "draft"])
def test_the_suffix_chooses_the_format(command, tmp_path):
    for name, to in (("x.JSONL", "jsonl"), ("x.ndjson", "jsonl"), ("x.txt", "text"), ("x", "text")):
        assert run(command, EXAMPLE, "-o", tmp_path / name).exit_code == 0
        assert (tmp_path / name).read_text() == run(command, EXAMPLE, "--to", to).stdout


@pytest.mark.parametrize("command", ["split", "triage", "draft", "mix", "train"])
@pytest.mark.parametrize("name", ["x.json", "x.xlsx", "x.jsonl.gz"])
def test_a_format_that_cannot_be_written_is_refused(command, name, tmp_path):
    result = run(command, EXAMPLE, "-o", tmp_path / name)
    assert result.exit_code == 1
    assert f"{name}: cannot be written as ." in result.stderr
    assert not list(tmp_path.iterdir())


def test_to_overrides_the_suffix_of_a_text_file_only(tmp_path):
    assert run("split", EXAMPLE, "--to", "jsonl", "-o", tmp_path / "x.json").exit_code == 0
    assert run("split", EXAMPLE, "--to", "csv", "-o", tmp_path / "x.xlsx").exit_code == 1


@pytest.mark.parametrize(
    "command", ["split", "split --to chunks", "triage", "draft", "watch --once"]
)
def test_json_lines_escape_control_characters_and_lose_none(command, hostile):
    name, *options = command.split()
    result = run(name, hostile, "--to", "jsonl", *options)
    assert not UNSAFE.search(result.stdout)
    assert rows(result)[0]["channel"] == HOSTILE["channel"]


@pytest.mark.parametrize(
    "command", ["split", "split --to markdown", "split --to html", "triage", "draft"]
)
def test_what_a_person_reads_has_no_control_characters(command, hostile):
    name, *options = command.split()
    shown = run(name, hostile, *options).stdout
    assert "fail" in shown
    assert not UNSAFE.search(shown)


def test_a_terminal_gets_no_control_characters_from_any_writer():
    screen, terminal = pytest.importorskip("pty").openpty()
    with open_output(os.ttyname(terminal)) as out:
        out.writelines([f"a{CONTROLS}z".encode()])
    shown = os.read(screen, 1000).decode()
    os.close(terminal)
    os.close(screen)
    assert shown == "a��[2J����%41z"


def test_the_server_sends_no_control_characters_and_its_ids_survive(tmp_path):
    with Store(tmp_path / "chat.db") as store:
        client = TestClient(create_app(store), "http://127.0.0.1")
        client.post("/api/messages", json=[HOSTILE])
        query = {"channel": HOSTILE["channel"], "id": HOSTILE["id"], "q": "fail"}
        for path in ("/", "/conversation", "/braid", "/search"):
            html = client.get(path, params=query).text
            assert not UNSAFE.search(html)
            ids = {unquote(each["data-id"]) for _, each in Page(html).elements if "data-id" in each}
            assert ids == {HOSTILE["id"]}
        answer = client.get("/api/threads")
        assert not UNSAFE.search(answer.text)
        assert answer.json()[0]["thread"] == HOSTILE["id"]


@given(st.text(st.sampled_from(CONTROLS + '\\"\x85\u2028é’') | st.characters(codec="utf-8")))
def test_escaping_is_safe_and_can_be_undone(text):
    line = b"".join(json_lines([{"text": text}])).decode()
    assert not UNSAFE.search(line + printable_id(text))
    assert json.loads(line)["text"] == unquote(printable_id(text)) == text
