"""What goes wrong with servers, and who gets which key."""

import itertools
import socket
import threading

import pytest

from llm_helpers import JOINS, braided, in_turn, labels, said, split_with, threads
from llm_server import LLMServer, Oracle, Response, completion, failure, lines_of
from unbraid import stream
from unbraid.errors import UnbraidError
from unbraid.llm.address import find_address
from unbraid.llm.choose import open_llm
from unbraid.methods.choose import load_method

PAIR = said("one", "two")
UNUSABLE = {
    "refusal": completion(None, refusal="I can't help with that."),
    "cut off": completion('{"conversation_id', "length"),
    "not a JSON object": completion("{conversation_id: one"),
    "empty": completion(None),
    "not a whole number": {"conversation_id": True},
    "id 7 does not exist": {"conversation_id": 7},
    "id -1 does not exist": {"conversation_id": -1},
}
PAST_THE_CONTEXT = {
    "llama.cpp": failure(
        400, "request exceeds the available context size", type="exceed_context_size_error"
    ),
    "OpenAI": failure(400, "Your input is too large.", code="context_length_exceeded"),
    "vLLM": failure(400, "'max_completion_tokens' is too large: maximum context length is 512"),
    "newer vLLM": Response(
        400,
        {"object": "error", "message": "The prompt is longer than the maximum model length of 512"},
    ),
    "Gemini": Response(
        400, [{"error": {"message": "The input token count (600) exceeds the maximum allowed"}}]
    ),
}


pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("waits")]


def test_rate_limits_and_server_errors_are_retried_with_growing_pauses(waits):
    faults = [failure(429, headers={"Retry-After": "7"}), failure(500), Response(502, "<html>")]
    with LLMServer(in_turn(*faults)) as server:
        assert threads(split_with(server, PAIR)) == ["a", "a"]
    assert waits[0] == 7 and 0 < waits[1] < waits[2]


def test_a_time_out_is_retried():
    released = threading.Event()

    def answer(call):
        if len(server.calls) == 1:
            released.wait()
        return JOINS

    with LLMServer(answer) as server:
        assert threads(split_with(server, PAIR, llm_timeout=0.5)) == ["a", "a"]
        released.set()


def test_a_server_that_always_times_out_stops_the_run():
    released = threading.Event()
    with LLMServer(lambda call: released.wait() and JOINS) as server:
        with pytest.raises(UnbraidError, match=r"--llm-timeout.*3 times"):
            split_with(server, PAIR, llm_timeout=0.05)
        released.set()


@pytest.mark.parametrize(
    ("response", "calls", "words"),
    [
        (failure(401, "Incorrect API key: sk-wrong"), 1, "refused the API key.*UNBRAID_API_KEY"),
        (failure(429, "no credit", code="insufficient_quota"), 1, "quota is used up"),
        (failure(404, "no such model"), 1, "no such model.*Check --llm"),
        (failure(400, "response_format is unknown"), 1, "response_format is unknown"),
        (failure(429, headers={"Retry-After": "86400"}), 1, "limits the rate"),
        (failure(503, "overloaded"), 11, "overloaded.*11 times"),
        (Response(200, {}), 2, "not a chat completion"),
        (Response(200, '{"choices": ['), 2, "not a chat completion"),
        (Response(200, "<html>", {"Content-Type": "text/html"}), 2, "not a chat completion"),
        (Response(307, "", {"Location": "/elsewhere"}), 1, "redirects"),
    ],
)
def test_a_lasting_fault_stops_the_run_and_says_why(response, calls, words):
    with (
        LLMServer(lambda call: response) as server,
        pytest.raises(UnbraidError, match=words) as end,
    ):
        split_with(server, PAIR, api_key="sk-wrong")
    assert len(server.calls) == calls
    assert server.url in str(end.value) and "sk-wrong" not in str(end.value)


def test_a_server_that_is_not_running_is_named():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        llm = open_llm("any", base_url=f"http://127.0.0.1:{unheard.getsockname()[1]}/v1")
        with pytest.raises(UnbraidError, match="cannot be reached"):
            llm.write("Say hello.", "")


@pytest.mark.parametrize("problem", UNUSABLE)
def test_an_unusable_answer_gets_one_retry_that_says_why(problem):
    with LLMServer(in_turn(UNUSABLE[problem])) as server:
        assert threads(split_with(server, PAIR)) == ["a", "a"]
    first, second = server.calls
    assert problem in second.text.removeprefix(first.text)


def test_after_the_retry_the_bundled_model_decides_and_the_run_says_how_often(notes):
    chat = said("one", "two", "three")
    with LLMServer(in_turn(*[UNUSABLE["refusal"]] * 2)) as server:
        placed = split_with(server, chat)
    assert placed[1] == list(stream(chat[:2], load_method()))[1]
    assert "no usable answer to 1 of 2 questions, so the bundled model decided" in notes.text


@pytest.mark.parametrize(("count", "most_calls"), [(2, 2), (200, 40)])
def test_a_server_that_never_answers_usably_is_an_error_until_it_is_mended(count, most_calls):
    chat = braided(count)
    with LLMServer(lambda call: "Sure! Here is my answer.") as server:
        with pytest.raises(UnbraidError, match="no usable answer"):
            split_with(server, chat, cache=True)
        assert len(server.calls) == most_calls
        server.answer = Oracle(chat)
        assert threads(split_with(server, chat[:12], cache=True)) == labels(chat[:12])


@pytest.mark.parametrize("kind", PAST_THE_CONTEXT)
def test_a_prompt_past_the_context_is_shortened(kind, notes):
    def answer(call):
        return PAST_THE_CONTEXT[kind] if call.tokens > 450 else JOINS

    with LLMServer(answer) as server:
        assert threads(split_with(server, braided(20))) == ["0"] * 20
    assert sum(call.tokens > 450 for call in server.calls) < 4
    assert "so they are shortened from 3,000 tokens" in notes.text
    assert "take 19" in lines_of(server.calls[-1])[-1].text


def test_a_context_too_small_for_any_prompt_stops_the_run():
    with LLMServer(lambda call: PAST_THE_CONTEXT["llama.cpp"]) as server:
        with pytest.raises(UnbraidError, match="larger context"):
            split_with(server, PAIR)
        assert len(server.calls) == 1


def test_a_server_that_reads_only_part_of_a_prompt_is_reported(notes):
    with LLMServer(lambda call: completion("Hello.", prompt_tokens=200)) as server:
        open_llm(**server.settings).write("Summarise.", "a long log " * 800)
    assert "cutting prompts short" in notes.text


def test_a_model_that_rejects_a_temperature_is_asked_without_one():
    rejection = failure(400, "Unsupported value: 'temperature'", param="temperature")
    with LLMServer(lambda call: rejection if "temperature" in call.body else JOINS) as server:
        assert threads(split_with(server, said(*"123"))) == ["a"] * 3
        split_with(server, PAIR, reasoning_model=True)
    assert ["max_tokens" in call.body for call in server.calls] == [True] + [False] * 3


def test_one_channels_failure_stops_the_others_and_keeps_what_was_paid_for():
    chat = [message for name in "abcd" for message in braided(15, channel=name)]
    oracle, numbers = Oracle(chat), itertools.count()
    out_of_credit = failure(429, code="insufficient_quota")
    with LLMServer(lambda call: out_of_credit if next(numbers) == 10 else oracle(call)) as server:
        with pytest.raises(UnbraidError, match=r"quota.*rerun goes on"):
            split_with(server, chat, cache=True)
        assert len(server.calls) < 40
        assert threads(split_with(server, chat, cache=True)) == labels(chat)
    assert len(server.calls) == 4 * 14 + 1


@pytest.mark.parametrize("own_key", ["", "for-this-server"])
def test_nothing_meant_for_openai_goes_to_another_server(monkeypatch, own_key):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "secret")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: Bearer secret\nX-Key: secret")
    monkeypatch.setenv("UNBRAID_API_KEY", own_key)
    with LLMServer(in_turn()) as server:
        split_with(server, PAIR)
    [call] = server.calls
    assert "secret" not in repr(call)
    assert call.headers.get("authorization") == (f"Bearer {own_key}" if own_key else None)


@pytest.mark.parametrize(
    ("url", "key"),
    [
        (None, "for-openai"),
        ("https://eu.api.openai.com/v1/", "for-openai"),
        ("http://api.openai.com/v1", "for-others"),
        ("https://api.openai.com.example/v1", "for-others"),
        ("https://llm.example/api.openai.com", "for-others"),
    ],
)
def test_the_key_is_chosen_by_the_exact_host(monkeypatch, url, key):
    monkeypatch.setenv("OPENAI_API_KEY", "for-openai")
    monkeypatch.setenv("UNBRAID_API_KEY", "for-others")
    assert find_address(url).key == key


def test_the_environment_cannot_choose_the_server(monkeypatch):
    with LLMServer(in_turn()) as named, LLMServer(in_turn()) as other:
        monkeypatch.setenv("OPENAI_BASE_URL", other.url)
        monkeypatch.setenv("HTTP_PROXY", other.url.removesuffix("/v1"))
        monkeypatch.delenv("NO_PROXY", raising=False)
        monkeypatch.delenv("no_proxy", raising=False)
        with pytest.raises(UnbraidError, match="OPENAI_BASE_URL is set"):
            open_llm("any")
        split_with(named, PAIR)
    assert (len(named.calls), len(other.calls)) == (1, 0)


def test_a_short_spelling_of_this_machine_skips_the_proxy_too(monkeypatch):
    with LLMServer(lambda call: "named") as named, LLMServer(lambda call: "proxy") as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url.removesuffix("/v1"))
        monkeypatch.delenv("NO_PROXY", raising=False)
        monkeypatch.delenv("no_proxy", raising=False)
        open_llm("any", base_url=named.url.replace("127.0.0.1", "127.1")).write("Hi.", "")
    assert (len(named.calls), len(proxy.calls)) == (1, 0)
    assert not find_address("http://127.example.com/v1").is_loopback
