"""What the command line, the web app and the MCP server do with a store."""

from unbraid.inbox.feed import Feed
from unbraid.inbox.inbox import Inbox
from unbraid.inbox.receipt import Receipt

__all__ = ["Feed", "Inbox", "Receipt"]
