"""The report's words, which the terminal, Markdown and HTML each lay out in their own way."""

import datetime as dt
from collections.abc import Callable
from dataclasses import dataclass, field

from unbraid.chat import Time
from unbraid.reports.contents import Entry, Figures, Quote, Repeat, Report
from unbraid.triage import OPEN_STATES, State
from unbraid.triage.rows import duration
from unbraid.writers.wording import clock, count

# Spelt out, because strftime would follow the machine's language and the rest is English.
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split()  # noqa: SIM905
_NAMES_SHOWN = 3
_LONG = dt.timedelta(days=31)


@dataclass(frozen=True, slots=True)
class Item:
    """A conversation or a recurring question."""

    opening: Quote
    follows: Quote | None
    facts: list[str]
    state: State | None = None
    entry: Entry | None = None

    @property
    def facts_with_state(self) -> list[str]:
        return [self.state.value, *self.facts] if self.state else self.facts


@dataclass(frozen=True, slots=True)
class Section:
    title: str
    items: list[Item] = field(default_factory=list)
    note: str = ""


@dataclass(frozen=True, slots=True)
class Measure:
    label: str
    value: str
    before: str | None


def title(report: Report) -> str:
    channels = report.channels
    return ", ".join(channels) or "Chat" if len(channels) <= 3 else count(len(channels), "channel")


def period(report: Report) -> str:
    """Such as "Mon 2 Mar to Sun 8 Mar 2026 (Europe/Berlin)"."""
    words = _from_to(report.figures)
    return f"{words} ({report.zone})" if words and report.zone else words


def lead(report: Report) -> str:
    figures = report.figures
    if not figures.messages:
        latest = f" The chat's last is from {_moment(report.latest)}." if report.latest else ""
        return f"No messages in this period.{latest}"
    kind = "new conversation" if report.previous else "conversation"
    total = report.open_total
    waits = {0: "Nothing waits", 1: "1 waits"}.get(total, f"{total:,} wait")
    held = f"{count(figures.messages, 'message')}, {count(figures.conversations, kind)}"
    return f"{held}. {waits} for an answer."


def advice(report: Report) -> str:
    """For the command line, where a report on years of chat is seldom what was meant."""
    since, until = report.figures.since, report.figures.until
    if report.previous or not isinstance(since, dt.datetime) or not isinstance(until, dt.datetime):
        return ""
    week = (until - dt.timedelta(days=6)).date()
    return f"For its last week alone, add --since {week}." if until - since > _LONG else ""


def sections(report: Report) -> list[Section]:
    waiting = {entry.key for entry in report.open}
    main = [entry for entry in report.main if entry.key not in waiting]
    shown = {entry.key for entry in (*report.open, *report.main)}
    more_open = report.open_total - len(report.open)
    found = [
        Section(
            "Still open",
            [_open(entry, report) for entry in report.open],
            f"And {more_open:,} more." if more_open else "",
        ),
        Section(
            "Main conversations",
            [_main(entry, report) for entry in main],
            "The others were shorter." if report.figures.conversations > len(shown) else "",
        ),
        Section("Asked again and again", list(map(_recurring, report.recurring))),
    ]
    return [section for section in found if section.items]


def measures(report: Report) -> list[Measure]:
    def unanswered(figures: Figures) -> str:
        share = figures.share_unanswered
        return "–" if share is None else f"{figures.states[State.UNANSWERED]:,} ({share:.0%})"

    def wait(seconds: float | None) -> str:
        # Many exports keep only the minute.
        return "–" if seconds is None else duration(seconds) if seconds >= 60 else "under 1 min"

    ways: dict[str, Callable[[Figures], str]] = {
        "Messages": lambda figures: f"{figures.messages:,}",
        "Conversations": lambda figures: f"{figures.conversations:,}",
        "With a question": lambda figures: f"{figures.asked:,}",
        "Unanswered": unanswered,
        "First reply, median": lambda figures: wait(figures.median_first_reply_seconds),
        "First reply, 90th percentile": lambda figures: wait(figures.p90_first_reply_seconds),
    }
    now, before = report.figures, report.previous
    return [
        Measure(label, way(now), way(before) if before else None) for label, way in ways.items()
    ]


def period_before(report: Report) -> str:
    return _from_to(report.previous) if report.previous else ""


def busiest(report: Report) -> str:
    """Such as "Busiest from 18:00 to 19:00, and on Fridays."."""
    if not any(report.hours):
        return ""
    hour = report.hours.index(max(report.hours))
    words = f"Busiest from {hour:02}:00 to {hour + 1:02}:00"
    if not report.week or len(report.days) < 2:
        return f"{words}."
    days = list(map(sum, report.week))
    plural = "s" * ((report.days[-1].date - report.days[0].date).days > 7)
    return f"{words}, and on {WEEKDAYS[days.index(max(days))]}{plural}."


def sparkline(report: Report) -> str:
    """A character for each hour of the day."""
    most = max(report.hours) or 1
    return "".join("·▁▂▃▄▅▆▇█"[-(-8 * messages // most)] for messages in report.hours)


def date(day: dt.date, *, year: bool = False) -> str:
    words = f"{WEEKDAYS[day.weekday()][:3]} {day.day} {MONTHS[day.month - 1]}"
    return f"{words} {day.year}" if year else words


def _open(entry: Entry, report: Report) -> Item:
    facts = [f"has waited {duration(entry.waiting_seconds)}" if entry.waiting_seconds else ""]
    return Item(entry.opening, entry.outcome, _facts(entry, report, *facts), entry.state, entry)


def _main(entry: Entry, report: Report) -> Item:
    facts = _facts(entry, report)
    if entry.messages > 1:
        facts.append(f"{count(entry.messages, 'message')}{_by(entry.people)}")
    follows = Quote("", "", entry.summary, None) if entry.summary else entry.outcome
    return Item(
        entry.opening, follows, facts, entry.state if entry.state in OPEN_STATES else None, entry
    )


def _recurring(repeat: Repeat) -> Item:
    facts = [f"asked {repeat.count:,} times", *["never answered"] * (not repeat.answer)]
    return Item(
        repeat.question, repeat.answer if repeat.answer and repeat.answer.text else None, facts
    )


def _facts(entry: Entry, report: Report, *first: str) -> list[str]:
    until = report.figures.until
    this_year = isinstance(until, dt.date) and getattr(entry.time, "year", None) == until.year
    place = entry.channel if len(report.channels) > 1 else ""
    return list(
        filter(None, [*first, _moment(entry.time, year=not this_year), place, entry.source_topic])
    )


def _by(people: list[str]) -> str:
    if len(people) > _NAMES_SHOWN + 1:
        people = [*people[:_NAMES_SHOWN], f"{len(people) - _NAMES_SHOWN} others"]
    return (
        f" by {', '.join(people[:-1])}{' and ' * (len(people) > 1)}{people[-1]}" if people else ""
    )


def _moment(time: Time | None, *, year: bool = True) -> str:
    return (
        f"{date(time, year=year)}, {clock(time)}" if isinstance(time, dt.datetime) else clock(time)
    )


def _from_to(figures: Figures) -> str:
    since, until = figures.since, figures.until
    if not isinstance(since, dt.datetime) or not isinstance(until, dt.datetime):
        return f"{clock(since)} to {clock(until)}" if since and until else ""
    if since == until:
        return f"From {_moment(since)}"
    if since.date() == until.date():
        return f"{_moment(since)} to {clock(until)}"
    return f"{date(since, year=since.year != until.year)} to {date(until, year=True)}"
