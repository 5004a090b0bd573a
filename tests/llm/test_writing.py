"""Written text: whether it is whole, another one, and not waiting for ever."""

import threading

import pytest

from llm_helpers import in_turn
from llm_server import LLMServer, completion, failure
from unbraid.errors import UnbraidError
from unbraid.llm.choose import open_llm
from unbraid.llm.waiting import Cancelled, TimedOut, limit


def test_a_text_says_whether_it_was_cut_off_also_from_the_cache():
    with LLMServer(in_turn(completion("First you", "length"), "Reboot.")) as server:
        llm = open_llm(**server.settings)
        texts = [llm.write("Reply.", chat) for chat in ("long", "short", "long")]
    assert [text.cut_off for text in texts] == [True, False, True]


def test_again_samples_another_text_and_keeps_it():
    with LLMServer(in_turn("One.", "Two.", "Three.")) as server:
        llm = open_llm(**server.settings)
        texts = [llm.write("Reply.", "", again=again) for again in (False, True, True, False)]
    assert texts == ["One.", "Two.", "Three.", "Three."]
    assert [call.body["temperature"] > 0 for call in server.calls] == [False, True, True]


def test_a_deadline_or_a_cancel_ends_the_wait_and_frees_the_slot():
    released, cancel = threading.Event(), threading.Event()

    def answer(call):
        if call.text == "cancel":
            cancel.set()
        return (call.text == "quick" or released.wait()) and "Hi."

    with LLMServer(answer) as server:
        llm = open_llm(**server.settings, llm_parallel=1)
        with pytest.raises(TimedOut, match=r"0\.1 s"), limit(seconds=0.1):
            llm.write("Reply.", "hang")
        with pytest.raises(Cancelled), limit(cancel=cancel):
            llm.write("Reply.", "cancel")
        assert llm.write("Reply.", "quick") == "Hi."
        released.set()


def test_a_pause_past_the_deadline_is_not_taken_and_the_cause_is_given():
    with (
        LLMServer(lambda call: failure(429, headers={"Retry-After": "90"})) as server,
        pytest.raises(UnbraidError, match=r"limits the rate.*90 s"),
        limit(seconds=60),
    ):
        open_llm(**server.settings).write("Reply.", "")
