"""Give stored lines that have only a time of day their dates, once an export shows them."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from unbraid.chat import Message
from unbraid.chat.overlap import dates_around, is_dated, match, without_date
from unbraid.chat.timeline import instant_of
from unbraid.chat.times import seconds
from unbraid.inbox.placing import Placer
from unbraid.inbox.revising import place_around
from unbraid.store import clock, fulltext
from unbraid.store.conversations import Touched
from unbraid.store.decisions import regroup
from unbraid.store.messages import IN_ORDER, UNDATED_INSTANTS, ChannelTable, Stored


def date_from(table: ChannelTable, incoming: Sequence[Message], placer: Placer) -> None:
    """Date each undated piece of a channel that overlaps these messages."""
    if not is_dated(incoming):
        return
    if not (undated := table.select(f"AND instant < ? {IN_ORDER}", UNDATED_INSTANTS)):
        return
    dated = [(m, m.time) for m in incoming if isinstance(m.time, dt.datetime)]
    lines = [without_date(message) for message, _ in dated]
    for _, members in groupby(undated, lambda stored: stored.instant):
        piece = list(members)
        timed = [stored for stored in piece if isinstance(stored.message.time, dt.time)]
        pairs = match([stored.message for stored in timed], lines)
        # One shared line proves little: a bot can say the same at the same time each day.
        if len(pairs) > 1 and all(stored.clock < clock.UNDATED_BELOW for stored in piece):
            after = _dated(piece, {old: dated[new][1] for new, old in pairs.items()})
            # Among lines that have dates already, there is no telling their order.
            span = after[0].instant, after[-1].instant
            if not table.select("AND instant BETWEEN ? AND ? LIMIT 1", *span):
                _save(table, piece, after, placer)


def _dated(piece: list[Stored], stamps: dict[int, dt.datetime]) -> list[Stored]:
    """Copies with dates. A line without a time is as old as the one before it."""
    dates = dates_around((stored.message for stored in piece), stamps)
    remaining, time, instant, copies = iter(dates), dates[0], 0, []
    for stored in piece:
        time = time if stored.message.time is None else next(remaining)
        instant = max(instant, instant_of(time))
        message = replace(stored.message, time=None if stored.message.time is None else time)
        copies.append(replace(stored, message=message, instant=instant, clock=seconds(time)))
    return copies


def _save(table: ChannelTable, before: list[Stored], after: list[Stored], placer: Placer) -> None:
    connection = table.connection
    table.save_facts(after)
    fulltext.remove(connection, fulltext.entries(table.number, before))
    fulltext.add(connection, fulltext.entries(table.number, after))
    clock.note_newest(connection, (stored.clock for stored in after))
    touched, threads = Touched(table), {stored.message.thread for stored in after}
    for thread in threads:
        touched.note(thread)
    regroup(touched, list(map(table.thread, threads)))
    place_around(table, before + after, placer)
