"""The cache, the dry run, the count of tokens, and the options that choose an LLM."""

import json
import re
import signal
import stat
import threading

import pytest

from helpers import COMMAND, KILL, rows, run, started
from llm_helpers import braided, labels, write_log
from llm_server import LLMServer, Oracle
from unbraid.errors import UnbraidError
from unbraid.llm.choose import open_llm

pytestmark = pytest.mark.slow

CHAT = braided(16)
SPLIT = ("split", "--method", "direct-assignment", "--to", "jsonl")


@pytest.fixture
def log(tmp_path):
    return write_log(tmp_path / "chat.jsonl", CHAT)


@pytest.fixture
def server():
    with LLMServer(Oracle(CHAT)) as server:
        yield server


def test_a_run_reports_its_tokens_and_a_rerun_pays_nothing(log, server):
    first = run(*SPLIT, log, *server.options)
    tokens = sum(call.tokens for call in server.calls)
    assert f"15 calls, {tokens:,} prompt tokens, 105 completion tokens" in first.stderr
    again = run(*SPLIT, log, *server.options)
    assert (rows(again), len(server.calls)) == (rows(first), 15)
    assert "0 calls" in again.stderr and "15 more answered by the cache" in again.stderr


@pytest.mark.parametrize("stop", [KILL, signal.SIGINT])
def test_a_run_that_was_stopped_resumes_without_paying_twice(log, server, tmp_path, stop):
    oracle, released = server.answer, threading.Event()
    output = tmp_path / "out.jsonl"

    def answer(call):
        if len(server.calls) == 6:
            process.send_signal(stop)
            released.wait()
        return oracle(call)

    server.answer = answer
    with started([*COMMAND, *SPLIT, log, *server.options, "-o", output]) as process:
        assert process.wait(timeout=100) != 0 and not output.exists()
    released.set()
    assert [row["thread"] for row in rows(run(*SPLIT, log, *server.options))] == labels(CHAT)
    assert len(server.calls) == 15 + 1


def test_answers_are_not_shared_between_models_or_servers():
    with LLMServer(lambda call: call.body["model"]) as one, LLMServer(lambda call: "other") as two:
        asked = [("small", one.url), ("large", one.url), ("small", two.url)]
        answers = [open_llm(name, base_url=url).write("Who are you?", "") for name, url in asked]
    assert answers == ["small", "large", "other"]


def test_the_cache_is_private_and_holds_no_readable_chat(tmp_path):
    folder = tmp_path / "answers"
    with LLMServer(lambda call: "Hello Zebedee") as server:
        llm = open_llm(**server.settings, cache_dir=folder)
        assert llm.write("Greet.", "Zebedee") == llm.write("Greet.", "Zebedee") == "Hello Zebedee"
    assert len(server.calls) == 1
    assert all(
        stat.S_IMODE(path.stat().st_mode) & 0o077 == 0 for path in [folder, *folder.iterdir()]
    )
    assert not any(b"Zebedee" in path.read_bytes() for path in folder.iterdir())


def test_a_damaged_cache_is_named_before_anything_is_paid(tmp_path, server):
    (tmp_path / "llm-answers-v1.sqlite").write_text("not a database " * 100)
    with pytest.raises(UnbraidError, match=r"llm-answers-v1\.sqlite.*Delete it"):
        open_llm(**server.settings, cache_dir=tmp_path).write("Greet.", "")
    assert not server.calls


@pytest.mark.parametrize(
    "choice",
    ["--method=best-response", "--method=direct-assignment", "--method=hybrid --llm-share=1"],
)
def test_a_dry_run_foretells_the_cost_and_leaves_no_trace(log, server, tmp_path, choice):
    command = ["split", log, *choice.split(), *server.options, "--cache-dir", tmp_path / "answers"]
    dry = run(*command, "--dry-run", "-o", tmp_path / "out.jsonl")
    assert (dry.exit_code, server.calls, list(tmp_path.iterdir())) == (0, [], [log])
    calls, tokens = re.match(r"Dry run: (\d+) calls?, about ([\d,]+) prompt", dry.stdout).groups()
    run(*command)
    assert int(calls) == len(server.calls)
    assert int(tokens.replace(",", "")) == pytest.approx(sum(c.tokens for c in server.calls), 0.3)
    assert run(*command, "--dry-run").stdout.startswith("Dry run: 0 calls")


def test_a_dry_run_needs_no_model_and_counts_the_critics_least(log):
    result = run("split", log, "--critic", "--dry-run", "--to", "csv")
    assert result.stdout.startswith("Dry run: 2 calls") and "changes nothing" in result.stdout


def test_the_papers_protocol_shows_the_llm_each_chunk_alone(tmp_path):
    chat = braided(60)
    with LLMServer(Oracle(chat)) as server:
        options = ["--protocol", "chunks", "--method", "best-response", "--critic", "--json"]
        result = run("eval", write_log(tmp_path / "chat.jsonl", chat), *options, *server.options)
    assert json.loads(result.stdout)["ari"] == 1
    assert len(server.calls) == 49 + 9 + 2 * 2
    assert not any('take 49"' in call.text and 'take 50"' in call.text for call in server.calls)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--method hybrid", "needs an LLM"),
        ("--critic", "needs an LLM"),
        ("--llm x", "--llm does nothing with --method model"),
        ("--dry-run", "--dry-run does nothing"),
        ("--critic --base-url http://127.0.0.1/v1", "--base-url needs --llm"),
        ("--critic --llm x --base-url localhost:8080", "not an address"),
        ("--critic --llm x --base-url http://me:pass@127.0.0.1/v1", "cannot hold a password"),
        ("--critic --llm x --local-llm y", "Give one of them"),
        ("--critic --llm x --no-cache --cache-dir y", "Give one of them"),
        ("--critic --llm x --llm-share 0.1", "only to --method hybrid"),
        ("--critic --llm x --llm-timeout nan", "--llm-timeout must be"),
        ("--method hybrid --llm x --llm-share 20", "from 0 to 1"),
        ("--granularity 99", "--granularity must be"),
        ("--critic-steps 3", "only to --critic"),
        ("--perplexity-rule paper", "only to --method perplexity"),
        ("--method perplexity --workers 2", "--workers does not apply"),
    ],
)
def test_options_that_cannot_apply_are_refused(tmp_path, options, words):
    # The input is empty, so no question could be sent even if the options were accepted.
    result = run("split", write_log(tmp_path / "chat.jsonl", []), *options.split())
    assert result.exit_code == 1 and words in result.stderr
