import csv
import datetime as dt
import io
import json

import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import EXAMPLE, rows, run
from unbraid import Message, Thread
from unbraid.chat import Person, Reaction
from unbraid.triage import Settings, assess, assess_each, rank
from unbraid.triage.standing import Standing, update_standings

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


@pytest.mark.parametrize("blank", ["bo: ", "bo:  \n", "ana: "])
@pytest.mark.parametrize(
    "before",
    [[QUESTION], [QUESTION, "cy: run udisksctl mount -b /dev/sdb1"], ["ana: good morning all"]],
)
def test_a_deleted_message_changes_nothing(before, blank):
    without, with_it = (assess(thread(*lines)) for lines in (before, [*before, blank]))
    assert (with_it.state, with_it.answer) == (without.state, without.answer)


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
        "I'm fighting the borrow checker could use some help",
        "need somebody to drive on sunday",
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
        "Perfect exactly what I was looking for.",
        "oh nice. that'll get me going.",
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
        return assess(thread(f"ana: how do I get {text}?"), settings).priority - 2

    assert points("REFUND") == points("refund " * 50) == 6
    assert points("a refund to my Credit  Card") == 9
    assert points("refundable in c") == 0


def test_piling_up_keywords_buys_little():
    settings = Settings(dict.fromkeys("abcdefgh", 1), default_keywords=False)
    assert assess(thread("ana: what are a b c d e f g h?"), settings).priority == 2 + 3


def test_only_the_askers_keywords_count():
    chat = thread(QUESTION, "bo: is it a refund?", "ana: no, a Seagate")
    assert assess(chat, Settings({"refund": 6}, default_keywords=False)).priority == 1


@pytest.mark.parametrize(
    "text",
    [
        "production is down and we are losing data",
        "all our servers are offline and customers can't pay, please help",
        "unsere Produktion ist ausgefallen, wir verlieren Daten",
        "¡se cayó el servidor de producción y perdemos datos!",
        "grandpa collapsed, someone call an ambulance",
    ],
)
@pytest.mark.parametrize("hours", [1, 24, 13 * 24])
def test_an_emergency_outranks_any_wait(text, hours):
    alarm = thread(f"bo: {text}", id="alarm", hours=hours)
    assert order(thread(QUESTION, id="plain"), alarm) == ["alarm", "plain"]
    assert "sounds like an emergency (+20)" in assess(alarm).reasons


def test_an_old_emergency_still_outranks_a_day_of_waiting():
    alarm = thread("bo: production is down and we are losing data", id="alarm")
    plain = thread(QUESTION, id="plain", hours=12 * 24)
    assert order(plain, alarm, at=START + dt.timedelta(days=13)) == ["alarm", "plain"]


@pytest.mark.parametrize(
    "text",
    [
        "Discord is down all the time :I",
        "how do I deploy this to production?",
        "does the app lose data when I uninstall it?",
        "we had an outage once, it was a long night",
    ],
)
def test_alarming_words_alone_earn_nothing(text):
    assert assess(thread(f"ana: {text}")).priority <= 2


def test_a_keyword_of_no_weight_switches_urgency_off():
    alarm = thread("bo: production is down and we are losing data")
    assert assess(alarm, Settings({"production": 0})).priority == 2
    assert assess(alarm, Settings(default_keywords=False)).priority == 2


def asked_ago(**hours):
    """The same question, asked so many hours before START."""
    return [thread(QUESTION, id=id, hours=-ago) for id, ago in hours.items()]


def test_waiting_lifts_a_question_for_a_day_and_then_it_sinks():
    threads = asked_ago(stale=6 * 24, day=24, morning=6, new=0)
    assert order(*threads) == ["day", "morning", "new", "stale"]
    assert order(*threads, order="newest") == ["new", "morning", "day", "stale"]
    assert order(*threads, order="longest-wait") == ["stale", "day", "morning", "new"]


def test_points_per_hour_give_a_straight_line():
    found = rank(asked_ago(old=100, day=24, new=0), settings=Settings(points_per_hour=0.5))
    assert [row.priority for row in found] == [52, 14, 2]


@pytest.mark.parametrize("hours", [0, 5, 30, 200])
def test_the_reasons_add_up_to_the_priority(hours):
    chat = thread("ana: urgent, our customers are being charged twice for a refund")
    [row] = rank([chat], at=START + dt.timedelta(hours=hours), settings=Settings({"refund": 3}))
    points = [float(reason.rpartition("(")[2][:-1]) for reason in row.reasons]
    assert sum(points) == pytest.approx(row.priority, abs=0.02)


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
    assert (found[0]["waiting_seconds"], found[0]["priority"]) == (3600, 2.0833)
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
        ("model = 3", "must be a path"),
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


SOLVED = [QUESTION, "bo: which disk is it?", "ana: a 2 TB Seagate", "bo: install exfatprogs"]
NEW_QUESTION = "cy: hi all, does anyone know how to change the default browser?"


def test_the_answer_is_the_reply_that_helped():
    assert assess(thread(*SOLVED[:3])).answer is None
    offered = assess(thread(*SOLVED))
    thanked = assess(thread(*SOLVED, "ana: that worked, thanks!", "bo: you're welcome"))
    failed = assess(thread(*SOLVED, "ana: tried that, it still fails"))
    assert offered.answer == thanked.answer == failed.answer == "t3"
    assert failed.answer_confidence < offered.answer_confidence < thanked.answer_confidence < 1


def test_a_chosen_answer_outlasts_later_replies_and_questions():
    chat = thread(
        *SOLVED, "dee: you could also use the Disks app", NEW_QUESTION, "bo: use xdg-settings"
    )
    chat.messages[3].accepted = True
    row = assess(chat)
    assert (row.question, row.answer, row.answer_confidence) == ("t", "t3", 1)


@pytest.mark.parametrize("days", [0, 7])
@pytest.mark.parametrize("before", [2, 3, 4])
def test_a_new_question_stays_open_wherever_it_was_placed(days, before):
    chat = thread(*SOLVED[:before], NEW_QUESTION)
    chat.messages[-1].time += dt.timedelta(days=days)
    row = assess(chat)
    assert (row.state, row.asker, row.answer) == ("waiting", "cy", None)
    assert row.topic == "does anyone know how to change the default browser?"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("where are the logs kept?", ("waiting", "cy")),
        ("can you open rar files with it?", ("waiting", "cy")),
        ("ana: which version of python does it use?", ("answered", "ana")),
    ],
)
def test_a_newcomers_question_is_their_own_unless_put_to_the_asker(text, expected):
    row = assess(thread(*SOLVED, f"cy: {text}"))
    assert (row.state, row.asker) == expected


@pytest.mark.parametrize("line", ["ana: thanks bo, that fixed it", "bo: ana: then run mount -a"])
def test_talk_between_others_does_not_answer_a_newcomer(line):
    row = assess(thread(*SOLVED, NEW_QUESTION, line))
    assert (row.state, row.asker) == ("waiting", "cy")


def test_answering_the_newcomer_does_not_answer_the_first_asker():
    row = assess(thread(QUESTION, NEW_QUESTION, "bo: cy: use xdg-settings"))
    assert (row.state, row.asker, row.question) == ("waiting", "ana", "t")


@pytest.mark.parametrize(
    ("author", "prefix", "asker"),
    [
        ("matrixbot", "`ana` ", "ana"),
        ("matrixbot", "", "matrixbot"),
        ("relay", "<ana> ", "ana"),
        ("discord-bot", "[irc] <ana> ", "ana"),
    ],
)
def test_people_behind_a_bridge_are_people(author, prefix, asker):
    row = assess(thread(f"{author}: {prefix}how do I mount a usb disk?"))
    assert (row.state, row.asker, row.topic) == ("unanswered", asker, "how do I mount a usb disk?")


def test_two_people_behind_one_bridge_are_two():
    assert (
        state("relay: <ana> how do I mount a usb disk?", "relay: <bo> use udisksctl") == "answered"
    )


@pytest.mark.parametrize(("name", "found"), [("Ana Lima", 1), ("GitHub", 0), ("Status alerts", 0)])
def test_a_webhook_with_a_persons_name_is_that_person(name, found):
    chat = thread(f"{name}: how do I mount a usb disk?")
    chat.messages[0].bot, chat.messages[0].person = True, Person(f"webhook:{name}")
    assert len(rank([chat])) == found


def test_what_the_source_marks_as_solved_is_answered():
    ticked, tagged = thread(QUESTION), thread(QUESTION, "ana: anyone?")
    ticked.messages[0].reactions = (Reaction("✅"),)
    tagged.messages[0].solved = tagged.messages[1].solved = True
    assert assess(ticked).state == assess(tagged).state == "answered"


def test_only_the_askers_thumbs_up_chooses_the_answer():
    def answer(who):
        chat = thread(*SOLVED, "dee: the better way is to reformat it as ext4 with mkfs.ext4")
        chat.messages[3].reactions = (Reaction("👍", 1, (who,)),)
        row = assess(chat)
        return row.answer, row.answer_confidence

    assert answer("ana") == ("t3", 0.9)
    assert answer("dee")[1] < 0.9


LINES = [*SOLVED, NEW_QUESTION, "ana: thanks", "dee: same here", "HelpBot: welcome", "bo: "]
CHATS = st.lists(st.lists(st.sampled_from(LINES), min_size=1, max_size=9), min_size=1, max_size=4)


@given(CHATS, st.integers(0, 9))
def test_two_steps_through_json_give_what_one_gives(chats, cut):
    threads = [thread(*lines).messages for lines in chats]
    at_once = [(Standing(), each, [60.0 * n for n in range(len(each))]) for each in threads]
    update_standings(at_once, Settings())
    for whole, messages, clocks in at_once:
        standing = Standing()
        update_standings([(standing, messages[:cut], clocks[:cut])], Settings())
        standing = Standing(**orjson.loads(orjson.dumps(standing)))
        update_standings([(standing, messages[cut:], clocks[cut:])], Settings())
        assert standing == whole
        assert b"disk" not in orjson.dumps(standing)


def test_a_very_long_conversation_is_read_to_its_end():
    chat = thread(*["ana: nice weather", "bo: lovely"] * 1500, NEW_QUESTION)
    [(_, row), _] = assess_each([chat, thread(QUESTION)])
    assert (row.state, row.question) == ("waiting", "t3000")


@pytest.mark.parametrize(
    ("lines", "topic"),
    [
        (
            ["<@81234> hey! **Why** does `sync` hang? :thinking: https://example.org/log"],
            "Why does sync hang?",
        ),
        (
            ["Hm, I'm having an odd issue", "the printer skips every second page"],
            "the printer skips every second page",
        ),
        (
            ["Hi all. I set this up last week. How do I rotate the signing keys? Thanks!"],
            "How do I rotate the signing keys?",
        ),
        (["My uploads stall at 99 percent. Any ideas?"], "My uploads stall at 99 percent."),
        (
            ["> old words\nis [this guide](https://example.org) still right?"],
            "is this guide still right?",
        ),
        (["```\nTraceback (most recent call last):\nKeyError: 'id'\n```"], "KeyError: 'id'"),
        (["why is __init__ not called for a*b*c?"], "why is __init__ not called for a*b*c?"),
    ],
)
def test_the_title_is_the_sentence_that_carries_the_question(lines, topic):
    assert assess(thread(*(f"ana: {line}" for line in lines))).topic == topic


def test_the_title_is_the_askers_own_words():
    row = assess(thread("bo: the new release went out this morning, enjoy everyone", NEW_QUESTION))
    assert (row.asker, row.topic) == ("cy", "does anyone know how to change the default browser?")


def test_csv_has_the_rows_and_runs_nothing_in_a_spreadsheet():
    line = json.dumps({"author": "=cmd()", "text": "how do I mount a usb disk?"})
    output = run("triage", "-", "--from", "jsonl", "--to", "csv", input=line + "\n").stdout
    [row] = csv.DictReader(io.StringIO(output))
    assert (row["state"], row["asker"], row["answer"]) == ("unanswered", "'=cmd()", "")


def test_the_command_sorts_by_the_longest_wait():
    found = rows(run("triage", EXAMPLE, "--to", "jsonl", "--sort", "longest-wait"))
    assert found[0]["waiting_seconds"] > found[1]["waiting_seconds"]


@pytest.mark.parametrize(("content", "cause"), [(None, "no such model"), (b"PK", "is damaged")])
def test_a_bad_model_is_refused_with_the_cause(tmp_path, content, cause):
    (tmp_path / "unbraid.toml").write_text('model = "ours.model"')
    if content:
        (tmp_path / "ours.model").write_bytes(content)
    result = run("triage", EXAMPLE, "--settings", tmp_path / "unbraid.toml")
    assert result.exit_code == 1
    assert cause in result.stderr


def test_a_question_to_someone_who_waits_asks_them_for_more():
    row = assess(
        thread(
            "yuna: webhook alerts fire twice since I added a second worker. is that expected?",
            "oskar: yuna: do both workers have the same WORKER_ID?",
            "yuna: oskar: they did, I changed that but I still get two. what else can I check?",
        )
    )
    assert row.reasons[0].startswith("yuna wrote again")
