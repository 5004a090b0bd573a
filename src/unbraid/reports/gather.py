"""Put a report together from one snapshot of a store."""

import datetime as dt
import heapq
import logging
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from sqlite3 import Connection
from typing import TYPE_CHECKING, TypedDict

from unbraid.chat import Message, Time, seconds
from unbraid.errors import UnbraidError
from unbraid.reports import gist
from unbraid.reports.contents import Answerer, Entry, Repeat, Report
from unbraid.reports.counting import Counts, count
from unbraid.reports.period import DATED, Moment, Period, ReadersClock, chosen_period
from unbraid.store import channels as channel_tables
from unbraid.store import clock, conversations, figures, queue
from unbraid.store.figures import Span, Timing, among
from unbraid.store.messages import BACKWARDS
from unbraid.triage import OPEN_STATES

if TYPE_CHECKING:
    from unbraid.inbox import Inbox
    from unbraid.llm.client import LLM

_log = logging.getLogger(__name__)

_CANDIDATES_FOR_A_PLACE = 4
_QUESTIONS_GROUPED = 2000  # All of a large store's would take seconds.
_MESSAGES_LOOKED_AT = 60  # The last ones of each conversation that is shown.


class ReportOptions(TypedDict, total=False):
    since: Moment | dt.timedelta | None  # A timedelta counts back from the store's own clock.
    until: Moment | None
    zone: str | dt.tzinfo | None  # The reader's, such as "Europe/Berlin", or else this machine's.
    channels: Collection[str] | None
    limit: int  # The most entries in each list.
    at: Time | None  # The clock for what waits.
    llm: "LLM | None"  # To sum up each main conversation.


def make_report(
    inbox: "Inbox",
    *,
    since: Moment | dt.timedelta | None = None,
    until: Moment | None = None,
    zone: str | dt.tzinfo | None = None,
    channels: Collection[str] | None = None,
    limit: int = 10,
    at: Time | None = None,
    llm: "LLM | None" = None,
) -> Report:
    limit, reader = max(limit, 0), ReadersClock(zone)
    channels = [channels] if isinstance(channels, str) else channels
    with inbox.database.reading() as connection:
        chat = _Chat(connection, channels, reader, at, is_cut=(since, until) != (None, None))
        period = chat.period(since, until)
        spans = period.of(chat.spans, reader)
        counts, earlier = chat.count(period), chat.before(period)
        waiting, open_total = chat.open(period, limit)
        main = chat.main(spans, limit)
        report = Report(
            channels=chat.names(),
            zone=chat.zone(),
            figures=counts.figures,
            previous=chat.count(earlier).figures if earlier else None,
            latest=chat.shown(chat.last),
            open=[chat.entry(key, None)[0] for key in waiting],
            open_total=open_total,
            main=[entry for entry, _ in main],
            recurring=_recurring(inbox, chat.names(), spans, limit),
            answerers=chat.answerers(spans, limit),
            days=counts.days,
            hours=counts.hours,
            week=counts.week,
        )
    if llm is None:
        return report
    # After the snapshot has ended, since an LLM can take minutes.
    written = [
        replace(entry, summary=gist.summary(messages, llm)) if len(messages) > 1 else entry
        for entry, messages in main
    ]
    return replace(report, main=written)


def _recurring(inbox: "Inbox", names: list[str], spans: Sequence[Span], limit: int) -> list[Repeat]:
    if not spans or not limit:
        return []
    since, until = min(span.start for span in spans), max(span.end for span in spans)
    return [
        Repeat(
            gist.quoted(each.question, each.people),
            gist.quoted(each.answer, each.people) if each.answer else None,
            each.count,
            *each.threads[0],
        )
        for each in inbox.faq(
            channels=names, since=since, until=until, limit=limit, among_latest=_QUESTIONS_GROUPED
        )
    ]


class _Chat:
    """The chosen channels of a store."""

    def __init__(
        self,
        connection: Connection,
        names: Collection[str] | None,
        reader: ReadersClock,
        at: Time | None,
        *,
        is_cut: bool,
    ) -> None:
        self._connection, self._reader = connection, reader
        self._settings = conversations.stored_settings(connection)
        self.spans = figures.spans(connection, names)
        self._dated = any(span.timing in DATED for span in self.spans)
        timings = DATED if self._dated else (Timing.TIME_OF_DAY,)
        timed = [span for span in self.spans if span.timing in timings]
        if is_cut and len(timed) < len(self.spans):
            if not timed:
                raise UnbraidError(
                    "The messages have no times, so --since and --until cannot apply."
                )
            _log.warning("The channels that have no dates are left out of the period.")
            self.spans = timed
        ends = [
            reader.wall(end, span.timing)
            for span in timed
            for end in figures.extent(connection, span) or ()
        ]
        self.first, self.last = min(ends, default=None), max(ends, default=None)
        self._now = seconds(at) if isinstance(at, dt.datetime) else clock.now(connection)

    def names(self) -> list[str]:
        tables = channel_tables.select(self._connection, among(self._numbers(), "number"))
        return sorted(table.name for table in tables)

    def zone(self) -> str | None:
        has_instants = any(span.timing is Timing.INSTANTS for span in self.spans)
        return self._reader.name_at(self.last) if has_instants and self.last else None

    def shown(self, wall: dt.datetime | None) -> Time | None:
        if wall is None:
            return None
        wall = wall.replace(microsecond=0)
        return wall if self._dated else wall.time()

    def period(self, since: Moment | dt.timedelta | None, until: Moment | None) -> Period:
        if self.first is None or self.last is None:
            return Period()
        extent, now = (self.first, self.last), self._present(self.last)
        return chosen_period(since, until, self._reader, extent, now, dated=self._dated)

    def before(self, period: Period) -> Period | None:
        if self.first and self.last and period.start and self.first < period.start:
            return period.before(self._present(self.last))
        return None

    def count(self, period: Period) -> Counts:
        since = max(filter(None, (period.start, self.first)), default=None)
        until = period.last_moment or max(filter(None, (self.last, since)), default=None)
        since = min(since, until) if since and until else since
        spans = period.of(self.spans, self._reader)
        return count(self._connection, spans, self._reader, self.shown(since), self.shown(until))

    def open(self, period: Period, limit: int) -> tuple[list[int], int]:
        """The keys of the top `limit` open conversations, and how many are open.

        For a period that reaches the present this is the queue, older questions included. For an
        earlier period it is only the conversations that began in it.
        """
        if period.end and self.last and period.end <= self.last:
            spans = period.of(self.spans, self._reader)
            found = [each for span in spans for each in figures.left_open(self._connection, span)]
            return [key for _, key in heapq.nlargest(limit, found)], len(found)
        choice = queue.Choice(self._numbers() or [0], OPEN_STATES, "due")
        due = queue.queue(
            self._connection, choice, slice(0, limit), self._now, "priority", brief=True
        )
        return [each.key for each in due.conversations if each.key], due.total

    def main(self, spans: Sequence[Span], limit: int) -> list[tuple[Entry, list[Message]]]:
        """The busiest conversations. A prominent opening, such as an announcement, adds weight."""
        most = limit * _CANDIDATES_FOR_A_PLACE
        found = [
            (size, started, key, span)
            for span in spans
            for size, started, key in figures.busiest(self._connection, span, most)
            if size
        ]
        largest = heapq.nlargest(most, found, key=lambda each: each[:2])
        least = min((size for size, *_ in largest[:limit]), default=0) - gist.MOST_PROMINENCE
        weighed = []
        for size, started, key, span in largest:
            if size > least:
                entry, messages = self.entry(key, span)
                if not any(map(gist.typed, messages)):  # Only media and deleted messages.
                    continue
                weight = size + gist.prominence(messages[0])
                weighed.append((weight, started, replace(entry, messages=size), messages))
        chosen = heapq.nlargest(limit, weighed, key=lambda each: each[:2])
        return [(entry, messages) for *_, entry, messages in sorted(chosen, key=lambda e: e[1])]

    def entry(self, key: int, span: Span | None) -> tuple[Entry, list[Message]]:
        """A conversation's entry, and the messages behind it. `span` is None for the open list."""
        whole = queue.with_key(self._connection, key, self._now, brief=True)
        row, excerpt = whole.row, list(filter(self._settings.is_person, whole.excerpt.messages))
        assert row is not None  # A conversation with a key has a person's message.
        by_id = {message.id: message for message in excerpt}
        question, answer = by_id.get(row.question or ""), by_id.get(row.answer or "")
        opening = gist.opening(excerpt or whole.excerpt.messages)
        if question and (span is None or question in excerpt[:3]):
            opening = question
        elif answer:
            answer = None  # It answers a question that is not shown.

        within = span or Span((), Timing.NONE)
        last = channel_tables.named(self._connection, row.channel).messages(
            f"AND thread = ? AND clock >= ? AND clock < ? {BACKWARDS} LIMIT ?",
            *(row.thread, within.start, within.end, _MESSAGES_LOOKED_AT),
        )
        said = list(filter(self._settings.is_person, reversed(last)))
        later = said[said.index(opening) + 1 :] if opening in said else said
        if span is None:
            # The asker's latest message, if someone else has replied.
            has_replies = len({message.who for message in said}) > 1
            own = [message for message in later if message.who == opening.who and message.text]
            outcome = own[-1] if own and has_replies else None
        else:
            outcome = gist.outcome(later, answer)
        writers = Counter((message.who, gist.as_said(message)[0]) for message in said)
        names = {gist.as_said(message)[0] for message in (opening, *said)}
        entry = Entry(
            key=key,
            channel=row.channel,
            thread=row.thread,
            state=row.state,
            topic=row.topic,
            source_topic=whole.excerpt.messages[0].topic,
            time=opening.time and self._reader.shown(opening.time),
            messages=whole.size,
            people=[name for (_, name), _ in writers.most_common() if name],
            opening=gist.quoted(opening),
            outcome=gist.quoted(outcome, names) if outcome else None,
            waiting_seconds=row.waiting_seconds,
        )
        return entry, [opening, *later]

    def answerers(self, spans: Sequence[Span], limit: int) -> list[Answerer]:
        answers, latest = Counter[str](), dict[str, int]()
        for span in spans:
            for who, number, key in figures.answerers(self._connection, span):
                answers[who] += number
                latest[who] = key
        most = heapq.nsmallest(limit, answers, key=lambda who: (-answers[who], who))
        return [Answerer(self._name_of_answerer(latest[who]), answers[who]) for who in most]

    def _name_of_answerer(self, key: int) -> str:
        query = "SELECT channel, standing FROM conversations WHERE key = ?"
        channel, standing = self._connection.execute(query, (key,)).fetchone()
        table = channel_tables.numbered(self._connection, channel)
        return gist.as_said(table.get(conversations.unpack(standing).answer or "").message)[0]

    def _numbers(self) -> list[int]:
        return [number for span in self.spans for number in span.channels]

    def _present(self, last: dt.datetime) -> dt.datetime:
        """The store's clock, which runs on for a live feed."""
        if not self._dated:
            return last
        has_instants = any(span.timing is Timing.INSTANTS for span in self.spans)
        timing = Timing.INSTANTS if has_instants else Timing.WALL_CLOCK
        return max(last, self._reader.wall(self._now, timing))
