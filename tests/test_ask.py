"""`ask` and `faq`, on exports and on stores."""

import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import unbraid
from helpers import ROOT, rows, run
from llm_server import LLMServer
from unbraid import Inbox, Message, Thread
from unbraid.chat import ChannelInfo
from unbraid.chat.identity import Visibility
from unbraid.search import Archive, Recurring
from unbraid.search.markdown import page
from unbraid.text.vectors import WordVectors, key_of, unit

COMMUNITY = ROOT / "examples" / "community.jsonl"
WIFI = (
    "my wifi dies every time the laptop wakes from suspend, any ideas?",
    "turn off power saving for it, with iwlwifi.power_save=0",
)
DOCKER = (
    "how do I give a docker container access to a usb device?",
    "pass --device /dev/ttyUSB0 to docker run",
)


def chat(*conversations, channel="help", first=0):
    """Records for a question and its replies, a day apart. Links spare the tests the splitter."""
    return [
        {
            "id": f"{day}.{turn}",
            "channel": channel,
            "author": f"{'helper' if turn % 2 else 'asker'}{day}",
            "text": text,
            "time": 1_770_000_000 + day * 86_400 + turn * 10,
            "reply_to": f"{day}.{turn - 1}" if turn else None,
            "url": f"https://chat.example/{day}/{turn}",
        }
        for day, texts in enumerate(conversations, first)
        for turn, text in enumerate(texts)
    ]


def save(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def threads_found(archive, question, **options):
    return [match.row.thread for match in archive.ask(question, **options)]


@pytest.fixture
def inbox(tmp_path):
    with Inbox(tmp_path / "store.db") as inbox:
        inbox.post(chat(WIFI, DOCKER))
        yield inbox


@pytest.fixture(scope="module")
def community():
    return Archive(unbraid.split(COMMUNITY))


def test_a_row_is_triages_with_the_question_the_answer_and_a_link(tmp_path):
    path = save(tmp_path / "chat.jsonl", chat(WIFI, DOCKER))
    [row] = rows(run("ask", path, "no wifi after suspending", "--to", "jsonl"))
    queue = {each["thread"]: each for each in rows(run("triage", path, "--to", "jsonl"))}
    assert 0 < row.pop("score") <= 1
    texts = {"question_text": WIFI[0], "answer_text": WIFI[1], "url": "https://chat.example/0/1"}
    assert row == queue["0.0"] | texts
    assert f"→ helper0: {WIFI[1]}\n    {texts['url']}" in run("ask", path, "wifi").stdout


@pytest.mark.parametrize(
    ("question", "word"),
    [
        ("mail notifications are not delivered", "smtp"),
        ("reverse proxy under a prefix", "nginx"),
        ("self-signed TLS errors", "certificate"),
        ("kubernetes", "helm"),
    ],
)
def test_a_question_in_other_words_is_found(community, question, word):
    assert word in community.ask(question)[0].question.text


@pytest.mark.parametrize(
    "question",
    ["how do I cook rice?", "my printer does not work", "how do I reset my password", "?", "the"],
)
def test_a_subject_that_never_came_up_finds_nothing(community, question):
    assert community.ask(question) == []


def test_finding_nothing_is_no_error_and_asks_no_llm():
    with LLMServer(lambda call: "Boil it.") as server:
        result = run("ask", COMMUNITY, "how do I cook rice?", "--to", "jsonl", *server.options)
    assert (result.exit_code, result.stdout, server.calls) == (0, "", [])


def test_a_question_without_quotes_is_explained():
    assert "the question in quotes" in run("ask", COMMUNITY, "is", "smtp", "down").stderr


@pytest.mark.parametrize(
    ("asked", "answer", "other", "question", "untouched"),
    [
        (
            "¿Alguien sabe dónde se paga la excursión del colegio?",
            "Se paga en secretaría hasta el viernes, son 12 euros",
            "¿Alguien sabe a qué hora empieza el partido del sábado?",
            "¿cómo se pagan las excursiones del colegio?",
            "¿alguien sabe dónde hay un buen dentista?",
        ),
        (
            "Подскажите, как передать показания счётчиков воды?",
            "Через личный кабинет, до 25 числа каждого месяца",
            "Подскажите, когда включат отопление в доме?",
            "куда отправить показание счетчика",
            "подскажите, где хороший стоматолог?",
        ),
        (
            "型推論が失敗するのはなぜですか？",
            "関数に型注釈を付けると通ります",
            "プリンタで印刷ができないのですが、どうすればいいですか？",
            "型推論に失敗する理由は？",
            "おすすめの歯医者はどこですか？",
        ),
    ],
    ids=["es", "ru", "ja"],
)
def test_other_languages_are_found_by_their_words(asked, answer, other, question, untouched):
    archive = Archive(unbraid.split(chat((asked, answer), (other, answer[::-1]))))
    assert threads_found(archive, question) == ["0.0"]
    assert threads_found(archive, untouched) == []


def test_an_export_and_its_store_give_the_same_rows(tmp_path):
    records = [json.loads(line) for line in COMMUNITY.read_text().splitlines()]
    with Inbox(tmp_path / "store.db") as inbox:
        for start in range(0, len(records), 9):
            inbox.add(records[start : start + 9])
    for command in (
        ["ask", "the server won't start"],
        ["ask", "tests", "--channel", "#Dev"],
        ["faq"],
        ["draft"],
    ):
        name, *rest = command
        from_export = rows(run(name, COMMUNITY, *rest, "--to", "jsonl"))
        assert from_export
        assert rows(run(name, inbox.path, *rest, "--to", "jsonl")) == from_export


def test_other_channels_neither_crowd_out_nor_change_the_allowed_ones(inbox):
    alone = [match.to_dict() for match in inbox.ask("wifi", channels=["help"])]
    inbox.post(chat(*[WIFI] * 60, channel="private"))
    assert [match.to_dict() for match in inbox.ask("wifi", channels=["help"])] == alone != []
    assert inbox.ask("wifi", channels=[]) == inbox.faq(channels=["help"]) == []
    assert len(inbox.ask("wifi", limit=100)) == 61


def test_another_process_sees_each_change_at_once(inbox):
    question = "why does the printer jam on thick paper?"
    asked, answer = chat((question, "open the rear tray and feed the paper from there"), first=5)
    with Inbox(inbox.path, read_only=True) as reader:
        inbox.post([asked])
        assert threads_found(reader, "printer jams") == []
        inbox.post([answer])
        assert threads_found(reader, "printer jams") == ["5.0"]
        inbox.post([asked | {"text": "why does the scanner stick on thick paper?"}])
        assert threads_found(reader, "scanner") == ["5.0"]
        inbox.delete("help", "5.1")
        assert threads_found(reader, "scanner") == []
        inbox.merge("help", "1.0", "0.0")
        assert "1.0" not in threads_found(reader, "docker usb device")
        inbox.undo()
        assert threads_found(reader, "docker usb device") == ["1.0"]


def test_the_answer_that_a_person_accepted_is_shown_however_late_it_came(inbox):
    talk = [f"printer test {n}" for n in range(200)]
    inbox.post(chat(("why does the printer jam?", *talk, "clean the rollers"), first=5))
    inbox.mark_done("help", "5.0", answer="5.201")
    assert inbox.ask("printer jams")[0].answer.text == "clean the rollers"


def test_each_question_of_a_conversation_is_found_with_its_own_answer(inbox):
    records = chat((*WIFI, "thanks, that fixed it", *DOCKER, "why does my printer jam?"), first=5)
    for record, author in zip(records, ("ana", "bo", "ana", "cy", "bo", "dee"), strict=True):
        record |= {"author": author, "channel": "other"}
    inbox.post(records)
    for archive in inbox, Archive(unbraid.split(records)):
        for question, answer in WIFI, DOCKER:
            [match] = archive.ask(question, channels=["other"])
            assert (match.question.text, match.answer.text) == (question, answer)
            assert match.row.answer == match.answer.id


def test_searching_while_chat_arrives_is_safe(inbox):
    with ThreadPoolExecutor(3) as pool:
        posts = [pool.submit(inbox.post, chat(WIFI, first=day)) for day in range(2, 12)]
        searches = [pool.submit(inbox.ask, "wifi", limit=50) for _ in range(30)]
    assert all(job.result() for job in posts + searches)
    assert len(inbox.ask("wifi", limit=50)) == 11


def test_a_forgotten_persons_words_leave_the_index(inbox):
    traces = [key_of(term).to_bytes(4, "little") for term in ("iwlwifi", "wifi")]
    assert inbox.ask("iwlwifi")

    def left():
        query = "SELECT terms FROM questions WHERE terms IS NOT NULL"
        with closing(sqlite3.connect(inbox.path)) as connection:
            stored = b"".join(row[0] for row in connection.execute(query))
        return [trace in stored for trace in traces]

    assert left() == [True, True]
    inbox.forget("helper0")
    assert (left(), inbox.ask("iwlwifi")) == ([False, True], [])
    inbox.forget("asker0")
    assert left() == [False, False]
    assert not any(trace in inbox.path.read_bytes() for trace in traces)


def test_an_llm_answers_from_what_was_found_and_cites_it(inbox):
    with LLMServer(lambda call: "Turn off power saving [1], not argv[2] or [7].") as server:
        [row] = rows(run("ask", inbox.path, "wifi dies", "--to", "jsonl", *server.options))
    assert row["cited"] and row["written"].startswith("Turn off power saving")
    assert WIFI[1] in server.calls[0].text and "docker" not in server.calls[0].text


@pytest.mark.parametrize(
    ("reply", "shown"),
    [("NO ANSWER.", "conversations don't answer this"), ("Reboot.", "with no source cited")],
)
def test_an_llms_answer_that_rests_on_nothing_says_so(inbox, reply, shown):
    with LLMServer(lambda call: reply) as server:
        assert shown in run("ask", inbox.path, "wifi dies", *server.options).stdout


RECURRING = chat(
    ("why does my laptop lose wifi after suspend?",),
    WIFI,
    ("is there a dark theme for the dashboard?",),
    DOCKER,
    ("laptop has no wifi after it wakes from suspend, what can I do?",),
    ("does the dashboard have a dark theme?",),
    ("how do I install the nvidia driver?", "use the driver manager in the settings"),
    ("how do I install the printer driver?", "download it from the maker's site"),
)


def test_faq_groups_what_recurs_with_its_best_answer_or_none(tmp_path):
    wifi, theme = rows(run("faq", save(tmp_path / "chat.jsonl", RECURRING), "--to", "jsonl"))
    assert (wifi["question"], wifi["answer"], wifi["count"]) == (*WIFI, 3)
    assert wifi["threads"] == [{"channel": "help", "thread": id} for id in ("4.0", "1.0", "0.0")]
    assert wifi["last_asked"].startswith("2026-02-06")
    assert (theme["answer"], theme["count"]) == (None, 2)


def test_faq_keeps_to_a_period():
    archive, noon_of_day_4 = Archive(unbraid.split(RECURRING)), 1_770_000_000 + 4.5 * 86_400
    [theme] = archive.faq(since=noon_of_day_4)
    assert theme.count == 2 and "theme" in theme.question.text
    [wifi] = archive.faq(until=noon_of_day_4, among_latest=4)
    assert wifi.threads == [("help", "4.0"), ("help", "1.0")]


def test_one_person_who_repeats_a_question_has_asked_it_once():
    asked = [Message(WIFI[0], "ana", id=id, thread=id) for id in "ab"]
    assert Archive(Thread(message.id, "", [message]) for message in asked).faq() == []


@pytest.mark.slow
def test_faq_finds_its_groups_among_more_questions_than_it_can_compare():
    random = Random(0)
    texts = [
        " ".join("".join(random.choices("bcdfgklmnprtvz", k=7)) for _ in range(6)) + "?"
        for _ in range(2200)
    ]
    texts += [WIFI[0]] * 300 + [text.partition(" ")[2] for text in texts[:20]]
    asked = (Message(f"why {text}", f"p{n}", id=str(n)) for n, text in enumerate(texts))
    found = Archive(Thread(message.id, "", [message]) for message in asked).faq()
    assert [each.count for each in found] == [300] + [2] * 20


def test_markdown_for_the_docs_leaves_private_channels_out():
    messages = list(unbraid.read(chat(WIFI, WIFI) + chat(DOCKER, DOCKER, channel="staff")))
    for message in messages:
        if message.channel == "staff":
            message.channel_info = ChannelInfo(
                "slack", "G1", "staff", visibility=Visibility.PRIVATE
            )
    with Inbox() as inbox:
        inbox.load(messages)
        markdown = run("faq", inbox.path, "--to", "markdown").stdout
        assert "iwlwifi" in markdown and "docker" not in markdown
        assert "docker" in run("faq", inbox.path, "--to", "markdown", "--channel", "staff").stdout
        assert "docker" in run("faq", inbox.path).stdout


def html_of(question, answer, url=None):
    found = Recurring(Message(question), Message(answer, url=url), None, [("", "")], ["Ana Lima"])
    return MarkdownIt("commonmark").enable("table").render(page([found]))


def test_markdown_keeps_code_as_code_and_drops_the_addressee():
    html = html_of("how?", "@Ana Lima run `a_b <c>` or ```sh\nx *y*\n```", "https://x.example/a)b")
    assert "<p>run <code>a_b &lt;c&gt;</code> or</p>\n<pre><code>x *y*\n</code></pre>" in html
    assert '<a href="https://x.example/a%29b">' in html


PIECES = ["`", "```", "\n", "\n\n", " ", "    ", "\\", "# ", "> ", "<b>", "![x](y)", "- ", "*", "a"]


@settings(max_examples=100)
@given(*[st.lists(st.sampled_from(PIECES), max_size=12).map("".join)] * 2)
def test_chat_in_markdown_stays_text(question, answer):
    html = html_of(question, answer, "javascript:alert(1)")
    assert (html.count("<h1>"), html.count("<h2>"), html.count("<em>")) == (1, 1, 1)
    assert not any(tag in html for tag in ("<b>", "<img", "<a ", "<ul>", "<hr"))


@pytest.mark.slow
def test_training_teaches_which_answer_goes_with_a_question(tmp_path):
    from unbraid.training.search.__main__ import train
    from unbraid.training.search.fit import Recipe

    pairs = [("flurb wibble", "snorkle plonk"), ("quux zonk", "blarg frobnitz")]
    talk = [
        (f"why is the {asked} so {n}?", f"it is the {answer}")
        for n in range(9)
        for asked, answer in pairs
    ]
    train([save(tmp_path / "chat.jsonl", chat(*talk))], tmp_path / "v.npz", 20, Recipe(steps=100))
    with np.load(tmp_path / "v.npz") as arrays:
        keys = np.array([key_of(term) for term in ("flurb", "plonk", "blarg")], np.uint32)
        flurb, plonk, blarg = unit(WordVectors(**arrays).of(keys)[0])
    assert flurb @ plonk > flurb @ blarg + 0.2
