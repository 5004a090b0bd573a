"""The digest of a period, from an export and from a store."""

import datetime as dt
import json
import re
from collections import Counter
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import unbraid
from helpers import ROOT, rows, run
from pages import Page
from unbraid.inbox import Inbox
from unbraid.llm.base import ChatModel, Reply
from unbraid.llm.client import LLM
from unbraid.reports import FORMATS, render

COMMUNITY = ROOT / "examples" / "community.jsonl"


def said(*lines, zone="+00:00", channel="help"):
    """Records from (day and time in March, author, text, topic). A topic is a conversation."""
    return [
        {"id": f"{channel}{n}", "channel": channel, "time": f"2026-03-{time}:00{zone}"}
        | {"author": author, "text": text, "source_topic": topic}
        for n, (time, author, text, topic) in enumerate(lines)
    ]


TWO_WEEKS = said(
    ("03T09:00", "ana", "how do I reset my password?", "password"),
    ("03T10:00", "oskar", "open Settings, then Security, and press Reset", "password"),
    ("06T09:00", "fen", "why does my nightly backup fail?", "backup"),
    ("10T09:00", "bo", "how do I export my data?", "export"),
    ("10T09:10", "oskar", "use the Export button under Settings", "export"),
    ("10T09:12", "bo", "thanks, that worked", "export"),
    ("11T23:30", "cy", "where can I find the logs?", "logs"),
    ("11T23:50", "oskar", "they are in /var/log/app", "logs"),
    ("12T09:00", "di", "how can I change my email address?", "email"),
    ("13T09:00", "eli", "good morning everyone", "morning"),
)


def test_a_week_is_counted_beside_the_week_before(inbox):
    inbox.add(TWO_WEEKS)
    report = inbox.report(since="2026-03-09", until="2026-03-15", zone="UTC")
    now, before = report.figures, report.previous
    assert (now.messages, now.conversations, now.asked) == (7, 4, 3)
    assert now.share_unanswered == pytest.approx(1 / 3)
    assert (now.median_first_reply_seconds, now.p90_first_reply_seconds) == (900, 1140)
    assert (before.messages, before.conversations, before.share_unanswered) == (3, 2, 0.5)
    assert before.median_first_reply_seconds == 3600
    assert [(each.name, each.answers) for each in report.answerers] == [("oskar", 2)]
    # What was asked the week before is still open.
    assert {entry.opening.author for entry in report.open} == {"fen", "di"}
    first = report.main[0]
    assert (first.opening.text, first.messages) == ("how do I export my data?", 3)
    assert first.outcome.text == "use the Export button under Settings"


def test_a_period_in_the_past_lists_only_what_it_left_open(inbox):
    inbox.add(TWO_WEEKS)
    report = inbox.report(until="2026-03-08", zone="UTC")
    assert ([entry.opening.author for entry in report.open], report.previous) == (["fen"], None)


def test_a_question_that_comes_back_in_the_period_is_shown_with_its_answer(inbox):
    inbox.add(
        TWO_WEEKS + said(("14T09:00", "gus", "how do I reset my password?", "x"), channel="b")
    )
    [repeat] = inbox.report(since="2026-03-09").recurring
    assert (repeat.count, repeat.channel, repeat.answer.author) == (2, "b", "oskar")
    assert not inbox.report(since="2026-03-09", until="2026-03-12").recurring


def test_an_llm_that_is_named_sums_up_the_main_conversations(inbox):
    inbox.add(TWO_WEEKS)
    asked = []

    class Writer(ChatModel):
        name = identity = "writer"

        def complete(self, request):
            asked.append(request.text)
            return Reply("Bo was shown\nthe <b>Export</b> button.")

    report = inbox.report(since="2026-03-10", until="2026-03-10", zone="UTC", llm=LLM(Writer()))
    assert '"oskar": "use the Export button under Settings"' in asked[0]
    assert "Bo was shown the <b>Export</b> button." in Page(render(report, "html")).text


def test_closing_chatter_leaves_the_share_of_unanswered_alone(inbox):
    inbox.add(TWO_WEEKS)
    before = inbox.report().figures
    inbox.mark_done("help", "help9")
    after = inbox.report().figures
    assert (before.states["chatter"], after.states["chatter"], after.states["done"]) == (1, 0, 1)
    assert after.share_unanswered == before.share_unanswered == 2 / 5


def test_a_zone_moves_instants_and_leaves_wall_clock_times(inbox):
    line = ("11T23:30", "cy", "where can I find the logs?", "logs")
    inbox.add(said(line) + said(line, zone="", channel="family"))
    for channel, day, hour in ("help", 12, 5), ("family", 11, 23):
        report = inbox.report(zone="Asia/Kathmandu", channels=[channel])
        assert [each.date.day for each in report.days] == [day]
        assert report.hours[hour] == 1 and report.open[0].time.hour == hour
    assert inbox.report(since="2026-03-12", zone="Asia/Kathmandu").figures.messages == 1


@pytest.fixture(scope="module")
def around_a_clock_change(method):
    start = dt.datetime(2026, 3, 27, tzinfo=dt.UTC)
    times = [start + dt.timedelta(seconds=1237 * n) for n in range(300)]
    chat = [{"author": f"u{n % 5}", "text": f"note {n}", "time": t} for n, t in enumerate(times)]
    with Inbox(None, method) as inbox:
        inbox.add(chat)
        yield inbox, times


@settings(max_examples=25)
@given(
    st.sampled_from(["Europe/Berlin", "Asia/Kathmandu", "America/St_Johns"]),
    st.integers(0, 200_000),
    st.integers(1, 200_000),
)
def test_messages_are_counted_as_one_would_count_them(around_a_clock_change, zone, skip, length):
    inbox, times = around_a_clock_change
    since = times[0] + dt.timedelta(seconds=skip)
    until = since + dt.timedelta(seconds=length)
    report = inbox.report(since=since, until=until, zone=zone, limit=0)
    local = [time.astimezone(ZoneInfo(zone)) for time in times if since <= time <= until]
    assert {day.date: day.messages for day in report.days} == Counter(t.date() for t in local)
    grid = {(d, h): n for d, day in enumerate(report.week or ()) for h, n in enumerate(day) if n}
    assert grid == Counter((time.weekday(), time.hour) for time in local)


def test_the_counts_follow_a_deletion_and_an_erased_person(inbox):
    inbox.add(TWO_WEEKS)
    inbox.delete("help", "help9")
    inbox.forget("oskar")
    report = inbox.report()
    assert (report.figures.messages, sum(report.hours), report.answerers) == (6, 6, [])
    assert b"oskar" not in inbox.path.read_bytes()


@pytest.mark.parametrize("options", [[], ["--since", "2026-03-05", "--channel", "#HELP"]])
def test_an_export_and_its_store_give_the_same_report(tmp_path, options):
    assert run("import", COMMUNITY, "--db", tmp_path / "chat.db").exit_code == 0
    stored = (tmp_path / "chat.db").read_bytes()
    [of_export], [of_store] = (
        rows(run("report", source, "--to", "jsonl", *options))
        for source in (COMMUNITY, tmp_path / "chat.db")
    )
    assert of_export == of_store and of_export["main"]
    assert (tmp_path / "chat.db").read_bytes() == stored


def test_what_is_open_is_the_head_of_the_queue():
    [report] = rows(run("report", COMMUNITY, "--to", "jsonl", "--limit", 3))
    queue = [
        row["thread"] for row in rows(run("triage", COMMUNITY, "--to", "jsonl")) if row["priority"]
    ]
    assert [entry["thread"] for entry in report["open"]] == queue[:3]
    assert report["open_total"] == len(queue)


def test_a_conversation_that_began_earlier_counts_only_its_messages_in_the_period(inbox):
    inbox.add(
        said(
            ("03T09:00", "Mum", "Granny turns 90 on the 21st, so we are planning a party", "party"),
            ("03T09:05", "Leo", "lovely", "party"),
            ("04T18:00", "Mum", "Booked the church hall for 3 o'clock, bring a cake", "party"),
            ("04T18:05", "Leo", "haha ok", "party"),
        )
    )
    [entry] = inbox.report(since="2026-03-04", zone="UTC").main
    assert (entry.messages, entry.opening.id, entry.outcome.id) == (2, "help0", "help2")


def test_an_announcement_that_nobody_answered_outweighs_a_little_banter(inbox):
    news = "Granny is home from hospital. She is tired but well, and would love a visit on Sunday. "
    inbox.add(
        said(
            ("03T09:00", "Mum", news + "The nurse comes every morning at nine.", "news"),
            ("04T09:00", "Leo", "morning", "banter"),
            ("04T09:01", "Mia", "haha", "banter"),
        )
    )
    assert [entry.opening.author for entry in inbox.report(limit=1).main] == ["Mum"]


def test_a_log_without_dates_takes_times_of_day(tmp_path):
    log = tmp_path / "help.log"
    log.write_text("[23:50] <ana> good evening\n[00:10] <bo> how do I list my disks?\n")
    [report] = rows(run("report", log, "--since", "00:00", "--to", "jsonl"))
    assert (report["figures"]["messages"], report["figures"]["until"]) == (1, "00:10:00")
    assert (report["days"], report["week"], report["open_total"]) == ([], None, 1)
    assert "has no dates" in run("report", log, "--since", "7d").stderr


@pytest.mark.parametrize("to", FORMATS)
def test_chat_without_times_and_an_empty_period_and_store_are_reported(inbox, to):
    assert render(inbox.report(since="7d"), to)
    inbox.add([{"author": "ana", "text": "how do I list my disks?"}])
    assert "list my disks" in render(inbox.report(), to) and not inbox.report().days
    with pytest.raises(unbraid.UnbraidError, match="no times"):
        inbox.report(since="7d")
    inbox.add(TWO_WEEKS)
    page = render(inbox.report(since="2030-01-01", channels=["help"], zone="UTC"), to)
    assert "2026-03-13T09:00" in page if to == "jsonl" else "last is from Fri 13 Mar" in page


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        (["--zone", "Mars/Olympus"], "no time zone"),
        (["--since", "soon"], "soon"),
        (["--since", "2026-03-05", "--until", "2026-03-01"], "later than"),
        (["--channel", "sales"], "No channel is called"),
    ],
)
def test_a_mistake_is_named(option, cause):
    result = run("report", COMMUNITY, *option)
    assert (result.exit_code, result.stdout) == (1, "") and cause in result.stderr


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script><img src=x onerror=alert(1)>",
        "# [a](javascript:alert(1)) ![](http://a.example/x.png) | *b* `c`\n- d",
        "1. \x1b[2J\x9b31m\u202e {{ 7 * 7 }}",
    ],
)
def test_chat_stays_text_in_every_format(method, text):
    def report_of(name):
        chat = said(
            ("03T09:00", name + "1", f"how do I reset my password? {name}", name),
            ("04T10:00", name + "2", f"open Settings, then Security {name}", name),
            channel=name,
        )
        with Inbox(None, method) as inbox:
            inbox.add([record | {"url": f"https://a.example/{name}"} for record in chat])
            return inbox.report()

    def outline(html):
        return [(tag, list(attributes)) for tag, attributes in Page(html).elements]

    hostile, plain = report_of(text), report_of("plain")
    assert outline(render(hostile, "html")) == outline(render(plain, "html"))
    markdown = MarkdownIt("commonmark").enable("table").render
    assert outline(markdown(render(hostile, "markdown"))) == outline(
        markdown(render(plain, "markdown"))
    )
    for to in FORMATS:
        assert not re.search("[\x1b\x9b\u202e]", render(hostile, to))
    assert json.loads(render(hostile, "jsonl"))["channels"] == [text]


def test_what_stands_in_for_a_deleted_message_or_a_picture_is_not_quoted(inbox):
    inbox.add(
        said(
            ("03T09:00", "ana", "", "cena"),
            ("03T09:01", "ana", "cena hoy", "cena"),
            ("03T09:02", "bo", "<Multimedia omitido>", "cena"),
            ("03T09:03", "cy", "sticker omitted", "cena"),
            ("03T09:04", "di", "[IMG-20260303-0001.jpg]", "cena"),
            ("04T09:00", "eli", "", "deleted"),
            ("04T10:00", "fen", "<Media omitted>", "picture"),
        )
    )
    [entry] = inbox.report(zone="UTC").main
    assert (entry.opening.text, entry.outcome) == ("cena hoy", None)
