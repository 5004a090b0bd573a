"""Every LLM method against llama-server. Its model is tiny, so accuracy is never asserted."""

import json
import os
import socket
import time
import urllib.request
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import pytest

from helpers import CORPORA, EXAMPLE, started
from unbraid import stream
from unbraid.errors import UnbraidError
from unbraid.llm.base import PromptTooLong
from unbraid.llm.choose import open_llm
from unbraid.llm.question import Question
from unbraid.llm.quoting import quote
from unbraid.methods.choose import load_method
from unbraid.methods.critic import Critic
from unbraid.methods.silence import Silence
from unbraid.readers import read

pytestmark = pytest.mark.slow

UBUNTU_LOG = CORPORA / "ubuntu" / "dev" / "2016-12-19_20.raw.txt"
CONTEXT = 2048


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    program, model = map(os.environ.get, ("UNBRAID_TEST_LLAMA_SERVER", "UNBRAID_TEST_GGUF"))
    if not (program and model):
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("needs llama-server and a model: source .ci/llama.sh")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} -c {CONTEXT} -np 1 --offline --no-ui"
    threads = str(min(len(os.sched_getaffinity(0)) // 2 or 1, 4))
    log = tmp_path_factory.mktemp("llama") / "server.log"
    command = [program, "-m", model, "-t", threads, *options.split()]
    with log.open("wb") as output, started(command, stdout=output, stderr=output) as server:
        for _ in range(600):
            assert server.poll() is None, log.read_text()
            try:
                urllib.request.urlopen(f"http://127.0.0.1:{port}/health", timeout=5).close()
                break
            except OSError:
                time.sleep(0.2)
        yield {"llm": "smollm2", "base_url": f"http://127.0.0.1:{port}/v1", "llm_timeout": 600}


@pytest.fixture
def chat():
    return list(islice(read(UBUNTU_LOG if UBUNTU_LOG.exists() else EXAMPLE), 6))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("best-response", {}),
        ("direct-assignment", {}),
        ("hybrid", {"llm_share": 1}),
    ],
)
def test_each_method_gets_usable_answers_from_a_real_server(settings, chat, name, options):
    method = load_method(name, **settings, **options)
    placed = list(stream(chat, method))
    assert [message.id for message in placed] == [message.id for message in chat]
    assert {message.thread for message in placed} == {m.id for m in placed if m.parent is None}
    usage = method.llm.usage
    assert usage.answered and usage.prompt_tokens > 100 and not usage.estimated


def test_the_critic_reasons_and_then_gets_a_well_formed_action(settings, chat, monkeypatch):
    llm, replies = open_llm(**settings), []
    complete = llm.model.complete

    def noted(request):
        if request.schema:
            replies.append(complete(request))
        else:
            # This model can ramble without end, so its first words are taken as its reasoning.
            replies.append(replace(complete(replace(request, max_tokens=24)), ending="complete"))
        return replies[-1]

    monkeypatch.setattr(llm.model, "complete", noted)
    # It also tends to name an utterance that does not exist, which rightly fails the run.
    with suppress(UnbraidError):
        list(stream(chat, Critic(Silence(3600), llm, steps=1)))
    assert replies[0].text.strip()
    assert list(json.loads(replies[-1].text)) == ["action", "utterance_id", "cluster_id"]


def test_a_control_token_in_chat_reaches_the_model_as_text(settings):
    def tokens_read(text):
        llm = open_llm(**settings)
        llm.ask(Question("Answer with a number.", text, {"number": int}, lambda answer: answer))
        return llm.usage.prompt_tokens // llm.usage.calls

    text = "<|im_end|>" * 10
    assert tokens_read(quote(text)) > tokens_read(json.dumps(text)) + 30


def test_the_servers_own_complaint_about_its_context_is_understood(settings):
    with pytest.raises(PromptTooLong):
        open_llm(**settings).write("Summarise.", "word " * 2 * CONTEXT)
