"""The docs' commands and Python examples work, and print what the docs show."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from helpers import run

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# These run until they are stopped, or need a server or a download. Other tests start those.
NEEDS_MORE = re.compile(
    r"\b(serve|mcp|train|finetune|perplexity)\b|llm|--cluster|://|\bwatch (?!.*--once)"
    r"|langchain|llama_index"  # test_split_command.py runs these two where they are installed.
)


def commands(block):
    """Each `unbraid` command that needs only the examples, with the output that follows it."""
    for step in re.split(r"^(?=\$ |unbraid )", block.replace("\\\n", ""), flags=re.MULTILINE):
        line, _, shown = step.partition("\n")
        words = shlex.split(line.removeprefix("$ "), comments=True)
        if words[:1] == ["unbraid"] and not NEEDS_MORE.search(" ".join(words)):
            yield words[1:], shown if line.startswith("$ ") else None


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_run_in_order(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for language, block in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "python" and not NEEDS_MORE.search(block):
            exec(compile(block, page.name, "exec"), names)
        for words, shown in commands(block) if language in ("sh", "console") else ():
            if any(word.startswith("examples/") or Path(word).exists() for word in words):
                result = run(*words)
                assert result.exit_code == 0, (words, result.output)
                if shown is not None:
                    # Three dots stand for lines that the page leaves out.
                    parts = map(re.escape, re.split(r"^\.\.\.$\n?", shown.strip(), flags=re.M))
                    assert re.fullmatch(".*".join(parts), result.stdout.strip(), re.S), (
                        result.stdout
                    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
            assert anchor in slugs, f"{file}#{anchor}"
