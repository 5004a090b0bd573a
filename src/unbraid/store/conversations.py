"""Keep each conversation's triage state current, in the transaction that changes its messages."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from functools import lru_cache
from itertools import groupby, islice
from sqlite3 import Connection
from typing import Any

import orjson

from unbraid.chat.bots import relayed
from unbraid.chat.timeline import Position, position_of
from unbraid.store import channels, questions
from unbraid.store.messages import FIRST, ChannelTable, Stored, insert_rows, select_among, to_stored
from unbraid.triage import Settings
from unbraid.triage.ranking import DAY
from unbraid.triage.standing import Standing, Update, update_standings

_REBUILT_AT_ONCE = 2000
# A live message can move the few dozen before it, so a checkpoint stays further back than that.
_AFTER_A_CHECKPOINT = 64


@dataclass(slots=True)
class Touched:
    """The conversations of one channel that a transaction has changed."""

    table: ChannelTable
    since: dict[str, Position] = field(default_factory=dict)  # Each one's first change.
    moves: Counter[tuple[str, str]] = field(default_factory=Counter)
    # Conversations made only of new messages. They are at hand, so need not be read back.
    whole: dict[str, list[Stored]] = field(default_factory=dict)

    def note(self, thread: str, position: Position = FIRST) -> None:
        self.since[thread] = min(position, self.since.get(thread, position))
        self.whole.pop(thread, None)

    def note_move(self, stored: Stored, former_thread: str) -> None:
        for thread in former_thread, stored.message.thread:
            self.note(thread, position_of(stored))
        if former_thread != stored.message.thread:
            self.moves[former_thread, stored.message.thread] += 1

    def note_appended(self, new: Sequence[Stored]) -> None:
        grown = defaultdict(list)
        for stored in new:
            if not stored.message.system:
                grown[stored.message.thread].append(stored)
        for thread, members in grown.items():
            if members[0].message.id == thread and thread not in self.since:
                self.whole[thread] = members
            else:
                self.note(thread, position_of(members[0]))


@dataclass(slots=True)
class _Job:
    channel: int
    thread: str
    members: list[Stored]  # Those after the checkpoint.
    standing: Standing = field(default_factory=Standing)
    skipped: int = 0
    checkpoint: bytes | None = None


def update(connection: Connection, touched: Iterable[Touched]) -> None:
    jobs = []
    for each in touched:
        changed = list(_jobs(each))
        _pass_keys_on(each, {job.thread for job in changed if not job.members and not job.skipped})
        jobs += changed
    _run(connection, jobs, stored_settings(connection))


def rebuild(connection: Connection) -> None:
    """Run triage again on every conversation, after a change of settings or rules. Keys stay."""
    settings = stored_settings(connection)
    for table in channels.select(connection):
        rows = table.rows("AND NOT system ORDER BY thread, instant, rank")
        members = (to_stored(row, table.name, table.info) for row in rows)
        threads = groupby(members, lambda stored: stored.message.thread)
        jobs = (_Job(table.number, id, list(thread)) for id, thread in threads)
        while block := list(islice(jobs, _REBUILT_AT_ONCE)):
            _run(connection, block, settings)


def unpack(packed: bytes) -> Standing:
    return Standing(**orjson.loads(packed))


def stored_settings(connection: Connection) -> Settings:
    return _parse_settings(connection.execute("SELECT settings FROM store").fetchone()[0])


def dump_settings(settings: Settings) -> str:
    values = {setting.name: getattr(settings, setting.name) for setting in fields(settings)}
    return orjson.dumps(values | {"keywords": dict(settings.keywords)}, default=str).decode()


def _jobs(touched: Touched) -> Iterable[_Job]:
    table = touched.table
    for thread, members in touched.whole.items():
        yield _Job(table.number, thread, members)
    query = "SELECT thread, checkpoint FROM conversations WHERE channel = ? AND thread IN ({})"
    checkpoints = dict(select_among(table.connection, query, touched.since, table.number))
    for thread, since in touched.since.items():
        job, start = _Job(table.number, thread, []), FIRST
        if packed := checkpoints.get(thread):
            instant, rank, skipped, standing = orjson.loads(packed)
            if (instant, rank) < since:
                job = _Job(table.number, thread, [], Standing(**standing), skipped, packed)
                start = instant, rank
        job.members = table.thread(thread, after=start)
        yield job


def _pass_keys_on(touched: Touched, gone: set[str]) -> None:
    """Keep a conversation's key when it gets a new first message, and so a new thread id."""
    for (former, thread), _ in touched.moves.most_common():
        if former in gone and thread not in gone:
            touched.table.connection.execute(
                "UPDATE OR IGNORE conversations SET thread = ? WHERE channel = ? AND thread = ?",
                (thread, touched.table.number, former),
            )


def _run(connection: Connection, jobs: list[_Job], settings: Settings) -> None:
    long = [job for job in jobs if len(job.members) > 2 * _AFTER_A_CHECKPOINT]
    update_standings([_update(j, j.members[:-_AFTER_A_CHECKPOINT]) for j in long], settings)
    for job in long:
        job.skipped += len(job.members) - _AFTER_A_CHECKPOINT
        position = position_of(job.members[-_AFTER_A_CHECKPOINT - 1])
        job.checkpoint = orjson.dumps([*position, job.skipped, job.standing])
        job.members = job.members[-_AFTER_A_CHECKPOINT:]
    update_standings([_update(job, job.members) for job in jobs], settings)

    connection.executemany(
        "DELETE FROM conversations WHERE channel = ? AND thread = ?",
        [(job.channel, job.thread) for job in jobs if not job.standing.people],
    )
    columns = "size, state, day, points, owed_since, last, first_reply, standing, checkpoint"
    columns += ", started, asked, answerer"
    given = ", ".join(f"excluded.{name}" for name in columns.split(", "))
    insert_rows(
        connection,
        f"INSERT INTO conversations (channel, thread, {columns}) {{}} "
        f"ON CONFLICT DO UPDATE SET ({columns}) = ({given})",
        [_row(connection, job) for job in jobs if job.standing.people],
    )
    questions.update(connection, (_changed(job) for job in jobs if job.standing.people))


def _update(job: _Job, members: list[Stored]) -> Update:
    return job.standing, [s.message for s in members], [s.clock for s in members]


def _changed(job: _Job) -> questions.Changed:
    messages = None if job.skipped else [stored.message for stored in job.members]
    return questions.Changed(job.channel, job.thread, job.standing, messages)


def _row(connection: Connection, job: _Job) -> tuple[Any, ...]:
    standing = job.standing
    return (
        job.channel,
        job.thread,
        job.skipped + len(job.members),
        standing.state.value,
        int(standing.started // DAY),
        standing.points,
        standing.owed_since,
        standing.last,
        standing.first_reply_seconds,
        orjson.dumps(standing),
        job.checkpoint,
        standing.started,
        standing.asker is not None,
        _answerer(connection, job),
    )


def _answerer(connection: Connection, job: _Job) -> str | None:
    """Who gave the best answer, unless that was the asker."""
    if (id := job.standing.answer) is None:
        return None
    answer = next((stored for stored in job.members if stored.message.id == id), None)
    answer = answer or channels.numbered(connection, job.channel).find(id)
    who = answer and (relayed(answer.message) or [answer.message.who])[0]
    return who if who and who != job.standing.asker else None


@lru_cache(maxsize=8)
def _parse_settings(text: str) -> Settings:
    return Settings(**orjson.loads(text))
