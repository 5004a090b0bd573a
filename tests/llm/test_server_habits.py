"""Where real servers differ. Each stand-in follows that server's docs, source or bug reports."""

import json
import random
import threading
import time
from dataclasses import replace

import pytest

from llm_helpers import JOINS, braided, in_turn, labels, said, split_live, split_with, threads
from llm_server import LLMServer, Oracle, Response, completion, failure, lines_of
from unbraid import stream
from unbraid.errors import UnbraidError
from unbraid.llm.address import find_address
from unbraid.llm.choose import open_llm
from unbraid.llm.truncation import TruncationDetector
from unbraid.methods.choose import load_method

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("waits")]

PAIR = said("one", "two")
FILTERS = {
    "Azure": failure(400, "The prompt triggered a content policy.", code="content_filter"),
    "Gemini": Response(200, {"choices": [{"finish_reason": "content_filter: OTHER", "index": 0}]}),
    "a refusal": completion(None, refusal="I can't help with that."),
}


def gemini_failure(status, message, **fields):
    return Response(status, [{"error": {"code": status, "message": message, **fields}}])


@pytest.mark.parametrize("kind", FILTERS)
@pytest.mark.parametrize("tied", [False, True])
def test_a_filtered_message_costs_one_answer_and_not_the_run(kind, tied, notes):
    chat = braided(28)
    chat[3] = replace(chat[3], text="something nasty", reply_to="2" if tied else None)
    with LLMServer(lambda call: FILTERS[kind] if "nasty" in call.text else JOINS) as server:
        placed = split_with(server, chat, cache=True)
        paid = len(server.calls)
        assert split_with(server, chat, cache=True) == placed and len(server.calls) == paid
    assert [m.id for m in placed[1:] if m.confidence is not None] == ["3", "4"][: 1 + tied]
    assert "no usable answer to 1 of" in notes.text


@pytest.mark.parametrize(
    ("name", "settings"), [("hybrid", {"llm_share": 1}), ("model", {"critic": True})]
)
def test_a_run_in_which_every_prompt_is_filtered_gives_the_models_places(name, settings, notes):
    chat = braided(25)
    with LLMServer(lambda call: FILTERS["Azure"]) as server:
        assert split_with(server, chat, name, **settings) == list(stream(chat))
        with pytest.raises(UnbraidError, match=r"wrote nothing.*content filter"):
            open_llm(**server.settings).write("Reply.", "")
    assert "content filter" in notes.text


def test_gemini_rejects_store_in_a_list():
    rejection = gemini_failure(400, 'Invalid JSON payload received. Unknown name "store".')
    with LLMServer(lambda call: rejection if "store" in call.body else JOINS) as server:
        assert threads(split_with(server, said(*"123"))) == ["a"] * 3
    assert len(server.calls) == 3


def test_the_pause_that_gemini_names_in_its_body_is_taken(waits):
    details = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "137s"}]
    limited = gemini_failure(429, "You exceeded your current quota.", details=details)
    with LLMServer(in_turn(limited)) as server:
        assert threads(split_with(server, PAIR)) == ["a", "a"]
    assert waits == [137]


@pytest.mark.parametrize("down", [failure(503), Response(200, {"error": {"code": 502}})])
def test_an_outage_of_three_minutes_is_waited_out(waits, down):
    with LLMServer(lambda call: down if sum(waits) < 180 else JOINS) as server:
        assert threads(split_with(server, PAIR)) == ["a", "a"]


def test_a_shared_context_that_fills_gets_fewer_calls_at_once_and_whole_prompts(notes):
    chat = [message for name in "abcd" for message in braided(8, channel=name)]
    oracle, busy = Oracle(chat), []

    def answer(call):
        busy.append(call)
        time.sleep(0.01)
        crowded = len(busy) > 1
        busy.pop()
        return failure(500, "Context size has been exceeded.") if crowded else oracle(call)

    with LLMServer(answer) as server:
        placed = split_with(server, chat)
    assert threads(sorted(placed, key=lambda message: message.channel)) == labels(chat)
    assert len(lines_of(server.calls[-1])) == 8
    assert "1 at a time" in notes.text and "shortened" not in notes.text


def test_the_token_limit_goes_by_the_name_that_the_server_knows():
    rejection = failure(400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead.")
    with LLMServer(lambda call: "Hi.") as ollama:
        open_llm(**ollama.settings).write("Greet.", "", max_tokens=9)
    with LLMServer(lambda call: rejection if "max_tokens" in call.body else "Hi.") as azure:
        open_llm(**azure.settings).write("Greet.", "", max_tokens=9)
    assert ollama.calls[-1].body["max_tokens"] == azure.calls[-1].body["max_completion_tokens"] == 9


@pytest.mark.parametrize(("context", "kept"), [(512, 512), (1024, 514), (600, 600)])
def test_a_server_that_cuts_prompts_is_noticed_and_gets_shorter_ones(context, kept, notes):
    def answer(call):
        read = kept if call.tokens > context else call.tokens
        return completion(json.dumps(JOINS), prompt_tokens=read)

    with LLMServer(answer) as server:
        split_with(server, braided(75))
    assert "is cutting prompts short" in notes.text and "shortened" in notes.text
    assert 0 < sum(call.tokens > context for call in server.calls) <= 10


@pytest.mark.parametrize("tokens_for_our_one", [0.4, 0.75, 1.3])
def test_counts_that_repeat_by_chance_are_not_taken_for_cutting(tokens_for_our_one):
    chance, detector = random.Random(0), TruncationDetector()
    for _ in range(3000):
        estimate = chance.randrange(300, 3400)
        count = int(estimate * tokens_for_our_one * chance.uniform(0.95, 1.05))
        assert not detector.was_cut(estimate, count)


@pytest.mark.parametrize(
    "content",
    [
        '```json\n{"conversation_id": 1}\n```',
        'Here it is:\n```\n{"conversation_id": 1}\n```\n',
        '<think>Not {"conversation_id": 0}.</think>\n{"conversation_id": 1}',
        'It follows.\n</think>\n\n```json\n{"conversation_id": 1}```',
        [{"type": "thinking", "thinking": []}, {"type": "text", "text": '{"conversation_id": 1}'}],
    ],
)
def test_right_json_is_accepted_in_any_wrapping(content):
    with LLMServer(lambda call: completion(content)) as server:
        assert threads(split_with(server, PAIR)) == ["a", "a"]
    assert len(server.calls) == 1


def test_thinking_is_left_out_of_a_text_but_talk_of_it_is_not():
    advice = "Strip <think> and </think>\nfrom the log."
    with LLMServer(in_turn(f"<think>\nHm.\n</think>\n\n{advice}", advice)) as server:
        llm = open_llm(**server.settings)
        assert llm.write("Reply.", "one") == llm.write("Reply.", "two") == advice


@pytest.mark.parametrize("so_far", ["<think>Let me", ""])
def test_a_model_that_spends_its_tokens_on_thinking_gets_more(so_far):
    def answer(call):
        return JOINS if call.body["max_tokens"] > 1000 else completion(so_far, "length")

    with LLMServer(answer) as server:
        assert threads(split_with(server, said(*"123"))) == ["a"] * 3
    assert len(server.calls) == 3


@pytest.mark.parametrize("down", [failure(503), failure(401), "Not JSON."])
@pytest.mark.parametrize(("name", "critic"), [("hybrid", False), ("direct-assignment", True)])
def test_a_live_run_goes_on_without_a_failing_llm(down, name, critic, waits, notes):
    with LLMServer(lambda call: down) as server:
        method = load_method(name, critic=critic, no_cache=True, **server.settings)
        method.live = True
        assert all(threads(split_live(braided(30), method)))
    assert sum(waits) < 5 and "no usable answer to" in notes.text


def test_a_live_run_does_not_wait_for_a_hung_server_and_comes_back_to_it(monkeypatch, notes):
    monkeypatch.setattr("unbraid.methods.llm_method._FIRST_REST", 1e-6)
    released = threading.Event()
    with LLMServer(lambda call: (len(server.calls) > 1 or released.wait()) and JOINS) as server:
        method = load_method("direct-assignment", llm_timeout=0.5, **server.settings)
        method.live = True
        placed = split_live(said(*"123"), method)
        released.set()
    assert [message.confidence is None for message in placed[1:]] == [False, True]
    assert "Going on without the LLM" in notes.text


def test_openais_own_settings_still_reach_openai(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "key")
    monkeypatch.setenv("OPENAI_ORG_ID", "org")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: help")
    monkeypatch.delenv("OPENAI_PROJECT_ID", raising=False)
    expected = {"authorization": "Bearer key", "openai-organization": "org", "x-team": "help"}
    assert find_address(None).headers == expected
