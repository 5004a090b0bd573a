"""One SQLite file: the messages, what people decided about them, and what follows from both."""

from unbraid.sqlite_file import is_store
from unbraid.store.channels import Channel
from unbraid.store.decisions import Action
from unbraid.store.export import read_store
from unbraid.store.imports import Import
from unbraid.store.marks import Marks, Note
from unbraid.store.messages import NotFound
from unbraid.store.overview import Day, Overview
from unbraid.store.queue import Conversation, Queue
from unbraid.store.store import Page, Store
from unbraid.store.team import KeptDraft, Taken, Team

__all__ = [
    "Action",
    "Channel",
    "Conversation",
    "Day",
    "Import",
    "KeptDraft",
    "Marks",
    "NotFound",
    "Note",
    "Overview",
    "Page",
    "Queue",
    "Store",
    "Taken",
    "Team",
    "is_store",
    "read_store",
]
