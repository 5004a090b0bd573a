"""The format cases in ../shared/cases, each a small chat with a trap that real exports hold."""

import json

import pytest

from helpers import SHARED, needs_shared, rows, run

CASES = sorted((SHARED / "cases").glob("*/*.expected.json"))


@needs_shared
@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.parent.name}/{case.name}")
def test_a_format_case_gives_what_it_should(case):
    expected = json.loads(case.read_bytes())
    stem = case.name.removesuffix(".expected.json")
    [source] = (path for path in case.parent.iterdir() if path.stem == stem)
    result = run("split", source, "--to", "jsonl")
    if "error" in expected:
        assert result.exit_code != 0
        assert all(words.lower() in result.stderr.lower() for words in expected["error"])
        return
    found = rows(result)
    assert result.stderr == ""
    assert len(found) == len(expected["messages"])
    for row, wanted in zip(found, expected["messages"], strict=True):
        for field in wanted.keys() & {"author", "text", "time", "system"}:
            assert row[field] == wanted[field]
        if "reply_to" in wanted:
            index = wanted["reply_to"]
            assert row["reply_to"] == (None if index is None else found[index]["id"])
        assert all(words in row["text"] for words in wanted.get("text_has", ()))
        assert not any(words in row["text"] for words in wanted.get("text_lacks", ()))
