"""`unbraid split` as a person runs it."""

import os
import re
import subprocess

import pytest

from helpers import COMMAND, EXAMPLE, ROOT, rows, run
from unbraid.writers import FORMATS


def on_a_terminal(*arguments, **variables):
    pty = pytest.importorskip("pty")
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": ""} | variables
    subprocess.run([*COMMAND, *map(str, arguments)], stdout=theirs, env=environment, check=True)
    shown = os.read(ours, 1 << 16)
    os.close(ours)
    os.close(theirs)
    return shown.decode()


@pytest.mark.slow
def test_the_view_is_coloured_only_on_a_terminal_that_wants_it():
    assert "\x1b[36m" in on_a_terminal("split", EXAMPLE)
    assert "\x1b" not in on_a_terminal("split", EXAMPLE, NO_COLOR="1")
    assert "\x1b" not in run("split", EXAMPLE).stdout


@pytest.mark.slow
def test_a_table_on_screen_cannot_steer_the_terminal(tmp_path):
    (tmp_path / "chat.jsonl").write_text('{"author": "ana", "text": "a\\u001b[2Jb"}\n')
    assert "a\ufffd[2Jb" in on_a_terminal("split", tmp_path / "chat.jsonl", "--to", "csv")


def test_json_lines_has_a_row_for_every_line_with_the_documented_fields():
    table = rows(run("split", "-", "--to", "jsonl", input=EXAMPLE.read_text()))
    assert [row["id"] for row in table] == [str(number) for number in range(12)]
    assert " ".join(table[0]) == (
        "id channel author text time system bot url reply_to thread parent confidence"
    )


@pytest.mark.parametrize(
    ("name", "start"), [("a.HTML", "<!doctype"), ("a.jsonl", '{"id"'), ("a.md", "#")]
)
def test_the_outputs_suffix_chooses_the_format(tmp_path, name, start):
    assert run("split", EXAMPLE, "-o", tmp_path / name).stdout == ""
    assert (tmp_path / name).read_text().startswith(start)


@pytest.mark.parametrize("to", FORMATS)
def test_a_missing_file_prints_only_an_error(tmp_path, to):
    result = run("split", tmp_path / "absent.log", "--to", to)
    assert (result.exit_code, result.stdout) == (1, "")
    assert "absent.log" in result.stderr


def test_a_failure_leaves_the_old_output_and_the_input_is_never_replaced(tmp_path):
    log = tmp_path / "chat.log"
    log.write_bytes(EXAMPLE.read_bytes())
    assert run("split", tmp_path / "absent.log", "-o", log).exit_code == 1
    assert "part of the input" in run("split", log, "-o", log).stderr
    assert log.read_bytes() == EXAMPLE.read_bytes()


def test_a_secret_without_pseudonyms_is_refused_rather_than_names_printed():
    result = run("split", EXAMPLE, "--secret", "s")
    assert (result.exit_code, result.stdout) == (2, "")


@pytest.mark.slow
@pytest.mark.parametrize("library", ["langchain_core", "llama_index.core"])
def test_the_documented_lines_load_chunks(library, tmp_path, monkeypatch):
    if not os.getenv("CI"):
        pytest.importorskip(library)
    monkeypatch.chdir(tmp_path)
    run("split", EXAMPLE, "--to", "chunks", "-o", "chunks.jsonl")
    snippets = re.findall(r"```python\n(.*?)```", (ROOT / "docs/output.md").read_text(), re.S)
    [snippet] = [code for code in snippets if library in code]
    exec(snippet, names := {})
    first = names["documents"][0]
    assert "wifi" in (first.page_content if library == "langchain_core" else first.text)
    assert "ana" in first.metadata["participants"]
