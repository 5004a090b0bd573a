"""What the command line, the web app and the MCP server do with a store."""

from unbraid.inbox.feed import Feed, Receipt
from unbraid.inbox.inbox import Inbox

__all__ = ["Feed", "Inbox", "Receipt"]
