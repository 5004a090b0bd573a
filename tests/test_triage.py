import datetime as dt
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import EXAMPLE, rows, run
from unbraid import Message, Thread
from unbraid.chat import Person
from unbraid.triage import Settings, assess, rank

START = dt.datetime(2026, 3, 5, 9, tzinfo=dt.UTC)
QUESTION = "ana: how do I mount a usb disk?"


def thread(*lines, id="t", hours=0.0):
    """A conversation with a line of "author: text" each minute."""
    start = START + dt.timedelta(hours=hours)
    messages = [
        Message(line.partition(": ")[2], line.partition(": ")[0], start + dt.timedelta(minutes=n))
        for n, line in enumerate(lines)
    ]
    for number, message in enumerate(messages):
        message.id = f"{id}{number or ''}"
    return Thread(id, "help", messages)


def state(*lines, **settings):
    return assess(thread(*lines), Settings(**settings)).state


def order(*threads, **options):
    return [row.thread for row in rank(threads, **options)]


@pytest.mark.parametrize(
    "text",
    [
        "where is the sshd log",
        "hi all, anyone know a good pdf editor",
        "the export button does nothing when I click it",
        "URGENT: checkout returns 500 since the deploy",
        "I need a driver for a Brother HL-2030. Thanks!",
        "wifi works on Windows but it doesn't work on Linux",
        "thanks in advance for any pointers on VAT invoices",
        "heads up: prod is down",
        "our webhooks are not being delivered",
        "@support there is a bug in the date picker",
        "```\nTraceback (most recent call last):\nKeyError: 'id'\n```",
        "hola, no puedo iniciar sesion",
        "alguém sabe como instalar o docker",
        "bonjour, ça ne marche pas chez moi",
        "Drucker funktioniert nicht mehr",
        "подскажите, как настроить vpn",
        "ビルドができません",
        "请问怎么安装",
        "설치는 어떻게 하나요",
        "كيف أثبت البرنامج؟",
    ],
)
def test_a_question_or_a_report_is_unanswered(text):
    assert state(f"ana: {text}") == "unanswered"


@pytest.mark.parametrize(
    "text",
    [
        "good morning everyone",
        "hey all, how's it going?",
        "my cat just walked over the table and I can't believe it",
        "I just finished my coffee, lovely weather today",
        "FYI version 2.1 is out, with a fix for the login error",
        "nice read: https://example.org/post?id=3",
        "I use `a ? b : c` everywhere",
        "thanks for fixing that bug yesterday",
        "I won't be able to make today's meeting",
        "my new laptop arrived today",
        "!paste",
        "buenos días a todos, ¿qué tal?",
        "おはようございます",
    ],
)
def test_talk_is_chatter(text):
    assert state(f"ana: {text}") == "chatter"


@pytest.mark.parametrize(
    "text",
    [
        "thanks, that fixed it",
        "thanks! the error is gone",
        "it crashed once more but works now",
        "ok, I'll try that",
        "no problem, makes sense",
        "cool thanks, I was stuck on that for hours",
        "perfect",
        ":)",
        "👍",
        ":+1:",
        "gracias, ya funciona",
        "merci, ça marche",
        "danke, hat geklappt",
        "спасибо, помогло",
        "ありがとうございます、解決しました",
        "谢谢，可以了",
    ],
)
def test_thanks_need_no_answer(text):
    assert state(QUESTION, "bo: use udisksctl", f"ana: {text}") == "answered"


@pytest.mark.parametrize(
    "text",
    [
        "thanks, but it still fails",
        "thanks! and how do I unmount it",
        "that fixed it, but now I get a permission error",
        "thanks, but my disk has no label",
        "thanks, I also need to format it",
        "that hasn't fixed it",
        "ok here is the output: sdb 8:16 disk",
        "gracias, pero sigue sin funcionar",
        "danke, funktioniert leider nicht",
        "спасибо, но не помогло",
        "ありがとうございます。まだ動きません",
        "谢谢，但是还是不行",
    ],
)
def test_a_further_question_is_waiting(text):
    assert state(QUESTION, "bo: use udisksctl", f"ana: {text}") == "waiting"


def test_the_turn_passes_back_and_forth():
    lines = [QUESTION, "bo: which disk is it?", "ana: thanks for looking, a 2 TB Seagate"]
    assert state(*lines[:2]) == "answered"
    assert state(*lines) == "waiting"
    assert state(*lines, "bo: install exfatprogs") == "answered"


def test_thanks_before_a_reply_close_nothing():
    assert state(QUESTION, "ana: thanks") == "unanswered"
    assert state(QUESTION, "bo: udisksctl", "ana: and at boot?", "ana: thanks") == "waiting"


def test_an_asker_can_solve_it_alone():
    assert state(QUESTION, "ana: never mind, found it") == "answered"


@pytest.mark.parametrize("text", ["same problem here", "+1", "hi ana", "Welcome to #help, ana!"])
def test_a_greeting_or_a_me_too_is_no_answer(text):
    assert state(QUESTION, f"bo: {text}") == "waiting"


def test_a_newcomer_can_ask_in_a_finished_conversation():
    row = assess(thread(QUESTION, "bo: udisksctl", "ana: thanks", "cy: does that work on 20.04?"))
    assert (row.state, row.asker, row.question) == ("waiting", "cy", "t3")


def test_a_bot_greeting_does_not_answer_a_question():
    flagged = thread(QUESTION, "Clyde: Someone will look at this. Have you read the FAQ?")
    flagged.messages[1].bot = True
    assert assess(flagged).state == "unanswered"
    assert state(QUESTION, "HelpBot: read the FAQ") == "unanswered"
    assert state(QUESTION, "Clyde: read the FAQ", bots=["clyde"]) == "unanswered"
    assert state(QUESTION, "Talbot: read the FAQ") == "answered"


def test_a_conversation_without_a_person_has_no_row():
    assert rank([thread("ci-bot: build failed, can someone look?")]) == []


def test_the_teams_own_questions_are_not_queued():
    assert state("Bo: who is coming on Friday?", team=["@bo"]) == "chatter"


def test_a_keyword_counts_once_and_as_a_whole_word():
    settings = Settings({"refund": 6, "credit card": 3, "c++": 1}, default_keywords=False)

    def points(text):
        return assess(thread(f"ana: {text}?"), settings).priority - 2

    assert points("REFUND") == points("refund " * 50) == 6
    assert points("a refund to my Credit  Card") == 9
    assert points("refundable in c") == 0


def test_piling_up_keywords_buys_little():
    settings = Settings(dict.fromkeys("abcdefgh", 1), default_keywords=False)
    assert assess(thread("ana: a b c d e f g h?"), settings).priority == 2 + 3


def test_only_the_askers_keywords_count():
    assert assess(thread(QUESTION, "bo: is it urgent?", "ana: not urgent, a Seagate")).priority == 1


def test_waiting_lifts_any_question_to_the_top_until_it_lapses():
    plain = thread(QUESTION, id="plain")

    def beside_an_urgent_one(hours):
        return order(plain, thread("bo: urgent, production is down", id="urgent", hours=hours))

    assert beside_an_urgent_one(1) == ["urgent", "plain"]
    assert beside_an_urgent_one(48) == ["plain", "urgent"]
    assert beside_an_urgent_one(15 * 24) == ["urgent", "plain"]


def test_a_lapsed_question_keeps_its_state_and_says_why():
    [row] = rank(
        [thread(QUESTION)], at=START + dt.timedelta(days=3), settings=Settings(lapse_days=2)
    )
    assert (row.state, row.priority, row.waiting_seconds) == ("unanswered", 0, 3 * 86_400)
    assert "lapsed after 3 days of silence" in row.reasons


def test_asking_again_does_not_restart_the_wait():
    assert assess(thread(QUESTION, "ana: anyone?", "ana: bump")).waiting_seconds == 120


def test_the_wait_runs_past_midnight_in_a_log_without_dates():
    log = "[23:50] <ana> how do I mount a usb disk?\n[00:20] *** bo has joined #help\n"
    [row] = rows(run("triage", "-", "--to", "jsonl", input=log))
    assert row["waiting_seconds"] == 30 * 60
    [row] = rows(run("triage", "-", "--to", "jsonl", "--at", "01:00", input=log))
    assert row["waiting_seconds"] == 70 * 60


@given(st.lists(st.tuples(st.sampled_from("abc"), st.text(max_size=30)), min_size=1, max_size=6))
def test_only_what_is_owed_has_a_priority(lines):
    row = assess(thread(*(f"{author}: {text}" for author, text in lines)))
    assert (row.priority > 0) == (row.state in ("unanswered", "waiting"))
    assert row.state != "unanswered" or len({author for author, _ in lines}) == 1
    assert row.reasons


def test_the_command_ranks_the_example():
    found = rows(run("triage", EXAMPLE, "--to", "jsonl", "--at", "2026-03-05T10:15:31"))
    assert [(row["thread"], row["state"]) for row in found] == [
        ("6", "unanswered"),
        ("1", "waiting"),
        ("0", "answered"),
    ]
    assert (found[0]["waiting_seconds"], found[0]["priority"]) == (3600, 3)
    assert found[0]["messages"] == ["6"]


def test_the_text_report_cannot_steer_the_terminal():
    line = json.dumps({"author": "a\x1b[2J", "text": "why \x1b]0;x\x07 does it fail?"})
    output = run("triage", "-", "--from", "jsonl", input=line + "\n").stdout
    assert "does it fail?" in output
    assert "\x1b" not in output


def test_settings_come_from_a_toml_file(tmp_path):
    settings = tmp_path / "unbraid.toml"
    settings.write_text('bots = ["chen"]\n[keywords]\nselinux = 10\n', encoding="utf-8-sig")
    top = rows(run("triage", EXAMPLE, "--to", "jsonl", "--settings", settings))[0]
    assert top["thread"] == "1"
    assert 'says "selinux" (+10)' in top["reasons"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("bots = ", "not TOML"),
        ('bot = ["x"]', 'no setting is called "bot"'),
        ('team = "ana"', "list of names"),
        ('[keywords]\nurgent = "high"', 'weight of "urgent"'),
        ("[keywords]\nurgent = nan", 'weight of "urgent"'),
        ('[keywords]\nurgent = 1\nbots = ["x"]', "Move it above"),
        ("lapse_days = -1", "lapse_days"),
    ],
)
def test_bad_settings_are_refused_with_the_cause(tmp_path, text, cause):
    (tmp_path / "bad.toml").write_text(text)
    result = run("triage", EXAMPLE, "--settings", tmp_path / "bad.toml")
    assert result.exit_code == 1
    assert "bad.toml" in result.stderr
    assert cause in result.stderr


def test_two_people_of_one_name_are_two_people():
    chat = thread("Alex: how do I mount a usb disk?", "Alex: use udisksctl mount")
    chat.messages[0].person, chat.messages[1].person = Person("1"), Person("2")
    row = assess(chat)
    assert (row.state, row.asker, row.answer) == ("answered", "Alex", "t1")


def test_an_asker_who_answers_after_a_done_mark_is_still_the_asker():
    chat = thread(QUESTION, "bo: which disk is it?", "ana: a 2 TB Seagate")
    chat.messages[0].closed = chat.messages[1].closed = True
    row = assess(chat)
    assert (row.state, row.asker, row.question, row.waiting_seconds) == ("waiting", "ana", "t", 0)
