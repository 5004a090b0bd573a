"""Find the stored channel that some incoming messages belong to."""

from collections import Counter
from collections.abc import Collection, Sequence
from sqlite3 import Connection

from unbraid.chat import ChannelInfo, Message
from unbraid.chat.naming import plain_name
from unbraid.chat.overlap import (
    fingerprint,
    is_dated,
    is_same_chat,
    lacks_dates,
    with_dates_from,
    without_date,
)
from unbraid.chat.timeline import keeps_order
from unbraid.inbox.intake import span_of
from unbraid.store import channels
from unbraid.store.channels import digest
from unbraid.store.messages import (
    BACKWARDS,
    FIRST,
    IN_ORDER,
    LAST,
    UNDATED_INSTANTS,
    ChannelTable,
    Stored,
    select_among,
)

_PROBES = 400
_CANDIDATES = 20
_LINKS_TRIED = 5
# This app's chats are named only after people, so the same name need not mean the same chat.
_NAMED_BY_PEOPLE = "whatsapp"


def as_stored(info: ChannelInfo) -> ChannelInfo:
    """A path can hold a person's name, so the store keeps a digest of it."""
    return info._replace(folder=info.folder and digest(info.folder))


def with_id(connection: Connection, info: ChannelInfo) -> list[ChannelTable]:
    return channels.select(connection, "source_id = ? AND app = ?", info.id, info.app)


def in_same_folder(connection: Connection, info: ChannelInfo) -> list[ChannelTable]:
    return _namesakes(connection, info.name, "folder = ?", info.folder) if info.folder else []


def channels_of(
    connection: Connection, info: ChannelInfo, messages: Sequence[Message], taken: Collection[int]
) -> list[ChannelTable]:
    """The stored channels that these messages belong to. Several means that they should merge.

    They are matched by the source's id, then by shared messages, and last by name. `taken` are the
    channels that other parts of the same input matched, which a name alone cannot match.
    """
    if found := with_id(connection, info):
        return found
    if info.id is None and info.folder is None:
        # A caller who names a channel means the one that is shown under that name.
        labelled = channels.select(connection, "name = ?", info.name)
        return labelled or _only(_namesakes(connection, info.name, "own_name = ?", info.name))
    if found := overlapping(connection, info, messages):
        return found
    label = messages[0].channel if messages else info.name
    namesakes = [
        table
        for name in {info.name, label}
        for table in _namesakes(connection, name, "source_id IS NULL")
        if table.number not in taken and _may_be_same(table, info, messages)
    ]
    return [table for table in namesakes if table.info.folder == info.folder][:1] or _only(
        namesakes
    )


def overlapping(
    connection: Connection, info: ChannelInfo, messages: Sequence[Message]
) -> list[ChannelTable]:
    """The channels that hold a run of these messages."""
    said = [message for message in messages if not message.system]
    if not said:
        return []
    span = span_of(said) if is_dated(said) and not lacks_dates(said) else (FIRST[0], LAST[0])
    found = _holding(connection, info, said, span)
    query = (
        "SELECT 1 FROM channels CROSS JOIN messages ON channel = channels.number AND instant < ?"
    )
    is_a_dated_log = said[0].numbered and is_dated(said)
    if not found and is_a_dated_log and connection.execute(query, (UNDATED_INSTANTS,)).fetchone():
        # A copy of it may have been stored without its date header.
        return _holding(connection, info, list(map(without_date, said)), (0, UNDATED_INSTANTS))[:1]
    return found


def _holding(
    connection: Connection, info: ChannelInfo, said: list[Message], span: tuple[int, int]
) -> list[ChannelTable]:
    step = len(said) // _PROBES + 1
    probes = {message.text for message in (*said[:10], *said[::step], *said[-10:])}
    query = (
        "SELECT channel FROM channels CROSS JOIN messages ON channel = channels.number "
        "WHERE (? OR source_id IS NULL) AND instant BETWEEN ? AND ? AND text IN ({})"
    )
    hits = Counter(select_among(connection, query, probes, info.id is None, *span))
    candidates = [channels.numbered(connection, n) for (n,), _ in hits.most_common(_CANDIDATES)]
    found = [t for t in candidates if _is_same_source(t, info, said) and _overlaps(t, said, span)]
    found.sort(key=lambda t: (t.info.id is None, t.info.name != info.name, t.number))
    # Pieces of one channel follow each other. Channels that mirror each other run side by side.
    pieces = found[:1]
    for table in found[1:]:
        if table.info.id is None and not any(_run_side_by_side(table, each) for each in pieces):
            pieces.append(table)
    return pieces


def _overlaps(table: ChannelTable, said: list[Message], span: tuple[int, int]) -> bool:
    # In an export that is made again, the first ids settle it without reading the whole span.
    if is_dated(said) and not lacks_dates(said):
        first = said[:_PROBES]
        if _shares_an_id(table.having("id", (m.id for m in first if not m.numbered)), first):
            return True
    # Include some messages on either side, to tell a real overlap from one shared passage.
    margin = f"LIMIT {min(len(said), _PROBES)}"
    known = [
        *table.select(f"AND NOT system AND instant < ? {BACKWARDS} {margin}", span[0])[::-1],
        *table.select(f"AND NOT system AND instant BETWEEN ? AND ? {IN_ORDER}", *span),
        *table.select(f"AND NOT system AND instant > ? {IN_ORDER} {margin}", span[1]),
    ]
    if lacks_dates(said):
        said = with_dates_from([stored.message for stored in known], said)
    dated = is_dated(said)
    if dated and _shares_an_id(known, said):
        return True
    pieces: dict[int, list[int]] = {}
    for stored in known:
        pieces.setdefault(0 if dated else stored.instant, []).append(fingerprint(stored.message))
    fingerprints = list(map(fingerprint, said))
    return any(is_same_chat(piece, fingerprints, dated=dated) for piece in pieces.values())


def _shares_an_id(known: list[Stored], said: list[Message]) -> bool:
    """Whether both have a message with the same time and the same id from the source."""
    if keeps_order(said[0]):
        return False
    ids = {(message.id, message.time) for message in said if not message.numbered}
    ours = (stored.message for stored in known)
    return any((m.id, m.time) in ids and not (m.numbered or m.system) for m in ours)


def _run_side_by_side(one: ChannelTable, other: ChannelTable) -> bool:
    """Whether the middle of the shorter channel's time lies inside the longer one's."""
    query = "SELECT min(instant), max(instant) FROM messages WHERE channel = ?"
    spans = [table.connection.execute(query, (table.number,)).fetchone() for table in (one, other)]
    (start, end), (other_start, other_end) = sorted(spans, key=lambda span: span[1] - span[0])
    return bool(other_start < (start + end) / 2 < other_end)


def _is_same_source(table: ChannelTable, info: ChannelInfo, messages: Sequence[Message]) -> bool:
    known = table.info
    for ours, theirs in (known.app, info.app), (known.workspace, info.workspace):
        if ours and theirs and ours != theirs:
            return False
    # An app's link to a message starts with the id of its channel.
    sides = table.messages(f"{BACKWARDS} LIMIT {_LINKS_TRIED}"), messages
    links = [next((message.url for message in side if message.url), None) for side in sides]
    return info.id is None or len({url.rpartition("/")[0] for url in links if url}) < 2


def _namesakes(
    connection: Connection, name: str, condition: str, *values: str
) -> list[ChannelTable]:
    return channels.select(connection, f"plain_name = ? AND {condition}", plain_name(name), *values)


def _may_be_same(table: ChannelTable, info: ChannelInfo, messages: Sequence[Message]) -> bool:
    if table.info.folder and info.folder and table.info.folder != info.folder:
        return False
    if info.app == _NAMED_BY_PEOPLE and (recent := table.messages(f"{BACKWARDS} LIMIT {_PROBES}")):
        authors = {message.author for message in messages if not message.system}
        if not any(message.author in authors for message in recent if not message.system):
            return False
    return _is_same_source(table, info, messages)


def _only(tables: list[ChannelTable]) -> list[ChannelTable]:
    return tables if len(tables) == 1 else []
