"""One SQLite file of placed messages, with their queue, corrections and search index."""

from unbraid.store.corrections import Correction
from unbraid.store.database import is_store
from unbraid.store.export import read_store
from unbraid.store.inbox import Conversation, Day, Overview, Queue
from unbraid.store.store import Channel, Page, Store
from unbraid.store.tables import NotFound

__all__ = [
    "Channel",
    "Conversation",
    "Correction",
    "Day",
    "NotFound",
    "Overview",
    "Page",
    "Queue",
    "Store",
    "is_store",
    "read_store",
]
