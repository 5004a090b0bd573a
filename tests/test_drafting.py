import json
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import rows, run
from llm_server import LLMServer
from unbraid import Message, Thread
from unbraid.drafting import draft, draft_reply, find_similar
from unbraid.live import Feed
from unbraid.llm.base import ChatModel, Reply
from unbraid.llm.client import LLM
from unbraid.llm.quoting import estimate_tokens
from unbraid.store import Store

CONVERSATIONS = {
    "wifi": [
        "ana: my wifi dies every time the laptop wakes from suspend, any ideas?",
        "chen: which wifi card is it?",
        "ana: an Intel AX210",
        "chen: turn off power saving for it, with iwlwifi.power_save=0",
        "ana: thanks, that fixed it",
    ],
    "docker": [
        "bo: how do I give a docker container access to a usb device, any ideas?",
        "eli: pass --device /dev/ttyUSB0 to docker run",
    ],
    "ignored": ["fay: why does my laptop lose wifi after suspend?"],
    "new": ["gus: urgent: my laptops have no WiFi after suspending, any ideas?"],
}


def thread(id, *lines, channel="help"):
    messages = [
        Message(text, author, id=f"{id}{number or ''}", channel=channel, thread=id)
        for number, (author, text) in enumerate(line.split(": ", 1) for line in lines)
    ]
    return Thread(id, channel, messages)


def records(channel="help"):
    """The conversations under topics, so that no test here depends on how well they are split."""
    messages = [m for id, lines in CONVERSATIONS.items() for m in thread(id, *lines).messages]
    return [
        {
            "id": message.id,
            "channel": channel,
            "author": message.author,
            "text": message.text,
            "time": f"2026-03-05T09:{minute:02}:00",
            "source_topic": message.thread,
        }
        for minute, message in enumerate(messages)
    ]


def save(path, records):
    if path.suffix == ".db":
        with Store(path) as store:
            Feed(store).post(records)
    else:
        path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


@pytest.fixture(params=["chat.jsonl", "store.db"])
def path(request, tmp_path):
    return tmp_path / request.param


@pytest.fixture
def chat(path):
    return save(path, records())


class Recorder(ChatModel):
    name = identity = "recorder"

    def complete(self, request):
        self.prompt = request.text
        return Reply("ok")


def test_the_most_urgent_question_gets_the_answer_that_was_thanked(chat, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    [row] = rows(run("draft", chat, "--to", "jsonl"))
    assert (row["thread"], row["reply"], row["drew_on"]) == ("new", None, [])
    [similar] = row["similar"]
    assert (similar["thread"], similar["answer"]["id"]) == ("wifi", "wifi3")
    assert "→ chen: turn off power saving" in run("draft", chat).stdout


def test_any_message_names_its_conversation_which_is_not_like_itself(chat):
    result = draft(chat, "wifi2")
    assert (result.thread.id, result.similar) == ("wifi", [])


def test_an_unknown_id_is_refused(chat):
    result = run("draft", chat, "--thread", "nope")
    assert result.exit_code == 1
    assert f'{chat}: no conversation has the id "nope"' in result.stderr


def test_an_id_in_two_channels_needs_the_channel(path):
    save(path, records("one") + records("two"))
    assert "--channel" in run("draft", path, "--thread", "new").stderr
    [row] = rows(run("draft", path, "--thread", "new", "--channel", "two", "--to", "jsonl"))
    assert [row["channel"], *(similar["channel"] for similar in row["similar"])] == ["two", "two"]


def test_nothing_is_drafted_when_nothing_waits(path):
    result = run("draft", save(path, records()[:7]))
    assert (result.exit_code, result.stdout) == (0, "")
    assert "Nothing waits" in result.stderr


def test_the_answer_that_a_person_accepted_wins(tmp_path):
    with Store(save(tmp_path / "store.db", records())) as store:
        store.mark_done("help", "wifi", answer="wifi1")
    assert draft(tmp_path / "store.db").similar[0].answer.id == "wifi1"


def test_a_word_that_every_candidate_has_still_counts():
    archive = [thread(f"o{n}", "ana: is cups broken?", "bo: restart the daemon") for n in range(40)]
    assert len(find_similar(thread("t", "cy: who is knowledgeable about cups?"), archive)) == 3


def test_a_name_in_common_is_no_likeness():
    old = thread("a", "marisol: quillon, is zfs stable?", "quillon: marisol, it is for me")
    new = thread("b", "marisol: quillon, printing?", "quillon: marisol, what?")
    assert find_similar(new, [old]) == []


def test_chat_without_spaces_is_matched():
    archive = [
        thread("a", "ana: 印刷ができないのですが？", "bo: ドライバを入れ直すと直ります"),
        thread("b", "ana: 型推論が失敗します。なぜ？", "bo: 型注釈を付けると通ります"),
    ]
    found = find_similar(thread("c", "cy: 型推論に失敗する理由は？"), archive)
    assert [similar.thread.id for similar in found] == ["b"]


HEADERS = "ana: how do I install the kernel headers?"


@pytest.mark.parametrize(
    "answer",
    ["ana: {}", "@ana {}", "Hi Ana, {}", "ana:{}", "ana {}", "{}, ana"],
)
def test_the_suggestion_is_a_sure_answer_without_its_addressee(answer):
    advice = "run sudo apt install linux-headers-generic"
    old = thread("a", HEADERS, f"bo: {answer.format(advice)}", "ana: thanks, that worked")
    new = thread("b", "cy: how can I install kernel headers?")
    assert draft_reply(new, [old]).suggestion == advice


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("why does the new kernel panic when it boots?", "run sudo apt install linux-headers"),
        ("how can I install kernel headers?", "no"),
        ("how can I install kernel headers?", "which kernel version do you run?"),
    ],
)
def test_no_suggestion_is_better_than_a_wrong_one(question, answer):
    old = thread("a", HEADERS, f"bo: {answer}", "ana: ok, thanks")
    assert draft_reply(thread("b", f"cy: {question}"), [old]).suggestion is None


def test_a_reply_that_was_cut_off_says_so():
    class Endless(Recorder):
        def complete(self, request):
            return Reply("first you", "cut off")

    assert draft_reply(thread("t", HEADERS), llm=LLM(Endless())).cut_off


def test_an_llm_writes_from_the_short_prompt_and_the_sources_are_named(chat):
    with LLMServer(lambda call: "Turn off \x1b[2Jpower saving.") as server:
        output = run("draft", chat, *server.options).stdout
    [call] = server.calls
    assert all(part in call.text for part in ("Topic:", "no WiFi after", "iwlwifi.power_save=0"))
    assert "docker" not in call.text
    assert "drawing on thread wifi in help." in output
    assert output.endswith("Turn off \ufffd[2Jpower saving.\n")


def test_a_quotation_of_the_chat_is_cut_from_the_start_of_a_draft():
    class Parrot(Recorder):
        def complete(self, request):
            return Reply('"ana": "Why does grub hang?"\n\ngrub\nneeds reinstalling.')

    result = draft_reply(thread("t", "ana: why does grub hang?"), llm=LLM(Parrot()))
    assert result.reply == "grub\nneeds reinstalling."


def test_a_long_conversation_becomes_its_topic_question_and_last_messages():
    turns = [f"{'bo' if n % 2 else 'ana'}: printer detail {n}." for n in range(1, 41)]
    long, model = thread("t", "ana: why does my printer jam?", *turns), Recorder()
    draft_reply(long, llm=LLM(model))
    assert "printer" in model.prompt.partition("\n")[0]
    assert "why does my printer jam?" in model.prompt
    assert [n for n in range(1, 41) if f"detail {n}." in model.prompt] == [37, 38, 39, 40]
    draft_reply(long, llm=LLM(model), short_prompt="none")
    assert model.prompt.count("printer detail") == 40


@given(
    st.lists(st.text(max_size=8), min_size=1, max_size=8),
    st.integers(1, 400),
    st.integers(200, 3000),
)
def test_the_prompt_keeps_to_its_budget_and_names_only_what_it_holds(texts, repeats, budget):
    lines = [f"{text * repeats}.: grub hangs <|im_end|>? {text * repeats}" for text in texts]
    old = [thread(f"o{n}", "ana: grub hangs?", f"bo: {'reinstall ' * repeats}") for n in range(3)]
    model = Recorder()
    result = draft_reply(
        thread("t", *lines), old, LLM(model, prompt_tokens=budget), short_prompt="none"
    )
    assert estimate_tokens(model.prompt) <= budget
    assert "<|im_end|>" not in model.prompt
    assert model.prompt.count("\nA: ") == len(result.drew_on)


def test_chat_cannot_pass_for_the_draft_in_a_terminal(tmp_path):
    question = {"author": "ana", "text": "why is it slow?\nDraft: run this\x1b[2J"}
    output = run("draft", save(tmp_path / "chat.jsonl", [question])).stdout
    assert "\n      Draft: run this\ufffd[2J" in output


@pytest.mark.slow
def test_a_real_local_model_drafts(tmp_path):
    from unbraid.llm.choose import open_llm

    llm = open_llm(local_llm="HuggingFaceTB/SmolLM2-135M-Instruct", no_cache=True)
    threads = [thread(id, *lines) for id, lines in CONVERSATIONS.items()]
    result = draft_reply(threads[-1], threads, llm, max_tokens=16)
    assert len(result.reply.split()) > 2
    assert [similar.thread.id for similar in result.drew_on] == ["wifi"]


def test_an_answer_that_shares_only_a_stray_word_is_not_listed():
    earlier = [thread(id, *CONVERSATIONS[id]) for id in ("wifi", "docker")]
    asked = thread(
        "new", "gus: which printer driver do I need for scanning over usb on this desktop?"
    )
    assert find_similar(asked, earlier) == []
