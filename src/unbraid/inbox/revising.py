"""Changes to what is stored already: to channels, to single messages, and of the model."""

import logging
import time
from sqlite3 import Connection

from unbraid.chat import ChannelInfo, Message
from unbraid.chat.changes import Change, Deleted, Reacted
from unbraid.chat.timeline import position_of
from unbraid.inbox import channel_match
from unbraid.inbox.placing import OTHER_METHOD, Placer
from unbraid.inbox.saving import absorb
from unbraid.store import channels, conversations, erasure, imports
from unbraid.store.conversations import Touched
from unbraid.store.database import Database
from unbraid.store.erasure import Forgotten
from unbraid.store.messages import ChannelTable, Stored

logger = logging.getLogger(__name__)


def settle_channel(
    connection: Connection,
    matching: list[ChannelTable],
    info: ChannelInfo,
    as_of: float,
    placer: Placer,
) -> int:
    """Make one channel of those that match, or a new one, and describe it. Returns its number."""
    if not matching:
        return channels.create(connection, info, as_of, placer.identity)
    first, *others = (table.number for table in matching)
    for other in others:
        absorb(channels.numbered(connection, first), channels.numbered(connection, other), placer)
    channels.describe(channels.numbered(connection, first), info, as_of)
    return first


def apply(connection: Connection, change: Change, placer: Placer) -> list[Message]:
    """Store any change but a message. Returns the messages that it altered or moved."""
    assert not isinstance(change, Message)
    info = Forgotten(connection, live=True).withheld(channel_match.as_stored(change.channel))
    matching = channel_match.channels_of(connection, info, [], ())
    number = settle_channel(connection, matching, info, time.time(), placer)
    table = channels.numbered(connection, number)
    if isinstance(change, Deleted):
        if table.find(change.id):
            return delete(table, change.id, placer)
        erasure.bury_id(table, change.id)  # An export that has it may come later.
    elif isinstance(change, Reacted) and (stored := table.find(change.id)):
        stored.message.reactions = change.applied_to(stored.message.reactions)
        stored.as_of = time.time()
        Forgotten(connection, live=True).withhold(stored.message)
        table.save_facts([stored])
        touched = Touched(table)
        touched.note(stored.message.thread, position_of(stored))
        conversations.update(connection, [touched])
        return [stored.message]
    return []


def delete(table: ChannelTable, id: str, placer: Placer) -> list[Message]:
    stored = table.get(id)
    children = table.select("AND thread = ? AND messages.parent = ?", stored.message.thread, id)
    erasure.erase(table, [stored], forgotten=False)
    return place_around(table, [stored, *children], placer)


def take_back(connection: Connection, number: int, placer: Placer) -> int:
    removed, emptied = 0, set()
    for table, added in imports.messages_in(connection, imports.withdraw(connection, number)):
        erasure.remove(table, added)
        erasure.readmit_former_texts(table, added)
        removed += len(added)
        emptied.add(table.number)
        left = table.having("thread", {stored.message.thread for stored in added})
        place_around(table, added + left, placer)
    imports.tidy(connection, emptied)
    return removed


def place_again_if_outdated(database: Database, placer: Placer) -> None:
    """Split channels again if the bundled model has changed, or the user names another model.

    The bundled model never replaces what an LLM or the user's own model placed.
    """
    if placer.identity == OTHER_METHOD:
        return
    outdated = "messages AND placed_by NOT IN (?1, ?2)"
    outdated += " AND (placed_by LIKE 'bundled%' OR ?1 NOT LIKE 'bundled%')"
    with database.reading() as connection:
        tables = channels.select(connection, outdated, placer.identity, OTHER_METHOD)
    if tables:
        logger.info("The model has changed, so the store's messages are being placed again.")
    for table in tables:
        with database.writing() as connection:
            touched = Touched(channels.numbered(connection, table.number))
            placer.redo_all(touched)
            conversations.update(connection, [touched])
            channels.note_placed_by(connection, table.number, placer.identity)
            touched.table.touch()


def place_around(table: ChannelTable, changes: list[Stored], placer: Placer) -> list[Message]:
    # Asking an LLM again about hundreds of messages is too much for such a change.
    if placer.method.identity is None:
        return []
    touched = Touched(table)
    moved = placer.redo(touched, changes)
    conversations.update(table.connection, [touched])
    return moved
