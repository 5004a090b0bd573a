"""The self-critic, with a server that knows the labels or follows a script."""

import itertools
import json
import random
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from llm_helpers import braided, labels, said, split_live, split_with, threads
from llm_server import LLMServer, Oracle, action, completion, lines_of
from unbraid import stream
from unbraid.errors import UnbraidError
from unbraid.llm.base import ChatModel, Reply
from unbraid.llm.choose import open_llm
from unbraid.llm.client import LLM
from unbraid.methods.choose import load_method
from unbraid.methods.critic import Critic
from unbraid.methods.silence import Silence


def review(chat, actions, **options):
    """Review chat that starts as one conversation. The critic takes `actions`, then finishes."""
    actions = itertools.chain(actions, itertools.repeat(action("finish")))
    with LLMServer(lambda call: next(actions) if call.fields else "Let me think.") as server:
        critic = Critic(Silence(1e9), open_llm(**server.settings, no_cache=True), **options)
        return list(stream(chat, critic)), server.calls


def test_right_reviews_give_the_labelled_conversations_across_chunks():
    chat = braided(62)
    with LLMServer(Oracle(chat)) as server:
        assert threads(split_with(server, chat, "model", critic=True, critic_steps=60)) == labels(
            chat
        )


def test_reasoning_is_free_text_and_a_second_call_makes_it_an_action():
    _, (examine, act) = review(said("one", "two"), [])
    assert examine.fields == [] and "step by step" in examine.instructions
    assert act.fields == ["action", "utterance_id", "cluster_id"]
    assert act.text.endswith('"Let me think."')


def test_a_conversation_that_loses_its_first_message_is_named_after_the_next():
    placed, _ = review(said("one", "two", "three"), [action("create_conversation", 1)])
    assert [(m.thread, m.parent) for m in placed] == [("a", None), ("b", None), ("b", "b")]


def test_a_conversation_that_gains_an_earlier_message_is_named_after_it():
    moves = [action("create_conversation", 3), action("assign_utterance", 2, 2)]
    placed, _ = review(said("one", "two", "three", "four"), moves)
    assert [(m.thread, m.parent) for m in placed[1:]] == [("b", None), ("b", "b"), ("a", "a")]


def test_the_sources_replies_follow_the_message_that_they_answer():
    placed, calls = review(said("one", "two", "three", c="b"), [action("create_conversation", 2)])
    assert [(m.thread, m.parent) for m in placed] == [("a", None), ("b", None), ("b", "b")]
    assert [line.id for line in lines_of(calls[0])] == ["1", "2", "fixed"]


def test_the_critic_stops_when_a_state_repeats():
    to_and_fro = itertools.cycle(
        [action("create_conversation", 2), action("assign_utterance", 2, 1)]
    )
    placed, calls = review(said("one", "two"), to_and_fro)
    assert (threads(placed), len(calls)) == (["a", "a"], 4)


def test_the_critic_stops_at_its_cap():
    moves = (action("create_conversation", number) for number in itertools.count(1))
    placed, calls = review(said(*"12345678"), moves, steps=3)
    assert (threads(placed), len(calls)) == (list("abcddddd"), 6)


def test_an_id_that_does_not_exist_gets_one_retry_and_then_ends_the_review():
    moves = [action("create_conversation", 2), *[action("assign_utterance", 1, 9)] * 2]
    placed, calls = review(said("one", "two"), moves)
    assert (threads(placed), len(calls)) == (["a", "b"], 5)
    assert "cluster id 9 does not exist" in calls[-1].text


def test_reasoning_that_is_cut_off_is_never_acted_on():
    with LLMServer(lambda call: completion("Perhaps move 2, or", "length")) as server:
        with pytest.raises(UnbraidError, match="cut off"):
            split_with(server, said("one", "two"), "model", critic=True)
        assert [call.fields for call in server.calls] == [[], []]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["direct-assignment", "hybrid"])
def test_a_live_channel_is_reviewed_once_and_like_a_file(name):
    chat = braided(90)
    with LLMServer(Oracle(chat)) as server:
        from_file = split_with(server, chat, name, cache=True, critic=True, critic_steps=2)
        method = load_method(name, critic=True, critic_steps=2, **server.settings)
        assert split_live(chat, method) == from_file
    assert (method.llm.usage.calls, method.llm.usage.cached) == (0, len(server.calls))


class Erratic(ChatModel):
    """Takes actions at random, but always the same one for the same prompt."""

    name = identity = "erratic"
    parallel = 2

    def complete(self, request):
        chance = random.Random(request.text)
        if "could not be used" in request.text:
            return Reply(json.dumps(action("create_conversation", 1)))
        kind = chance.choice(["assign_utterance", "assign_utterance", "create_conversation"])
        return Reply(json.dumps(action(kind, chance.randint(1, 25), chance.randint(1, 6))))


@settings(max_examples=8)
@given(st.integers(0, 1000), st.integers(40, 170))
def test_no_action_breaks_the_sources_links_or_the_naming_of_threads(seed, count):
    chance = random.Random(seed)
    chat = braided(count, seed)
    for index, message in enumerate(chat[1:], 1):
        if chance.random() < 0.2:
            chat[index] = replace(message, reply_to=str(chance.randrange(index)))
        elif chance.random() < 0.1:
            chat[index] = replace(message, topic=chance.choice("xy"))
    critic = Critic(Silence(chance.choice([0, 1e9])), LLM(Erratic()), steps=8)
    placed = list(stream(chat, critic))
    assert split_live(chat, critic) == placed

    earlier, topics = {}, {}
    for message in placed:
        if message.parent is None:
            assert message.thread == message.id
        else:
            assert message.thread == earlier[message.parent].thread
        if message.reply_to is not None:
            assert message.parent == message.reply_to
        if message.topic is not None:
            assert message.thread == topics.setdefault(message.topic, message.id)
        earlier[message.id] = message
