"""Turn a dict into a message."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from unbraid.chat import Message


def to_message(record: Message | Mapping[str, Any]) -> Message:
    """The message that a record describes. Its id is empty if the record has none."""
    if isinstance(record, Message):
        return record
    return Message(
        record["text"],
        record.get("author", ""),
        datetime.fromisoformat(record["time"]) if record.get("time") else None,
        str(record.get("id", "")),
        record.get("channel", ""),
        reply_to=record.get("reply_to"),
        label=str(record["thread"]) if "thread" in record else None,
    )
