"""What the hybrid shows the LLM, where it spends its calls, and prompts from a file."""

import datetime as dt

import pytest

from helpers import run
from llm_helpers import JOINS, braided, said, split_with, write_log
from llm_server import LLMServer, Oracle, lines_of
from unbraid.chat import Message
from unbraid.methods.choose import load_method
from unbraid.methods.hybrid.budget import Budget


def test_the_hybrid_shows_ages_gaps_and_the_lines_around_the_message():
    start = dt.datetime(2026, 3, 5, 9)
    minutes = [0, *range(170, 180), 180, 185]
    chat = [
        Message(f"line {n}", f"user{n % 2}", start + dt.timedelta(minutes=minute), id=str(n))
        for n, minute in enumerate(minutes)
    ]
    for message in chat[1:-2]:
        message.reply_to = "0"
    with LLMServer(lambda call: JOINS) as server:
        split_with(server, chat, "hybrid", llm_share=1)
    shown = server.calls[0].text.splitlines()
    assert shown[:2] == ["Conversation 1:", '3 h ago "user0": "line 0"']
    assert any(line.startswith("… ") and line.endswith(" more") for line in shown)
    assert shown[-6:] == [
        '(conversation 1) 1 min ago "user0": "line 10"',
        '(to place) now "user1": "line 11"',
        '(not placed yet) 5 min later "user0": "line 12"',
        "",
        "Message to place:",
        'now "user1": "line 11"',
    ]
    assert "greeting" in server.calls[0].instructions


def test_the_hybrid_offers_conversations_that_the_model_has_ruled_out():
    chat = braided(60)
    with LLMServer(Oracle(chat)) as server:
        placed = split_with(server, chat, "hybrid", llm_share=1)
    assert [message.thread for message in placed] == [message.label for message in chat]
    assert max(line.conversation or 0 for call in server.calls for line in lines_of(call)) == 8


def test_of_equally_doubtful_messages_those_that_others_follow_get_the_calls():
    budget, followers = Budget(0.25), [0, 0, 9, 0] * 50
    asked = [count for count in followers if budget.covers(0.7, count, to_come=40)]
    assert asked.count(9) >= 45 and asked.count(0) <= 5


def test_a_file_replaces_the_prompts_that_it_names(tmp_path):
    prompts = tmp_path / "mine.toml"
    prompts.write_bytes('direct-assignment = """\r\nTrie les {x} é."""\r\n'.encode("utf-8-sig"))
    chat = braided(2)
    with LLMServer(Oracle(chat)) as server:
        options = ["--method", "direct-assignment", "--critic", "--prompts", prompts]
        run("split", write_log(tmp_path / "chat.jsonl", chat), *options, *server.options)
    assert server.calls[0].instructions == "Trie les {x} é."
    assert "separate the conversations" in server.calls[1].instructions


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ('hybird = "Sort."', 'no prompt "hybird"'),
        ("Sort the chat.", "is not TOML"),
        ("[hybrid]", "holds no text"),
        ("", "holds no prompts"),
    ],
)
def test_a_faulty_file_of_prompts_is_refused_with_its_cause(tmp_path, content, words):
    (prompts := tmp_path / "mine.toml").write_text(content)
    log = write_log(tmp_path / "chat.jsonl", said("one"))
    result = run("split", log, "--method", "hybrid", "--dry-run", "--prompts", prompts)
    assert result.exit_code == 1 and "mine.toml" in result.stderr and words in result.stderr


@pytest.mark.parametrize("name", ["model", "hybrid"])
def test_a_mistyped_setting_is_a_type_error(name):
    with pytest.raises(TypeError, match="cache_dri"):
        load_method(name, cache_dri="here")
