"""The types that travel through unbraid: messages, conversations, people and channels."""

from unbraid.chat.identity import ChannelInfo, Person, Reaction, Visibility
from unbraid.chat.message import Message, Thread, by_channel, field_values, group_threads
from unbraid.chat.times import Time, seconds, seconds_between

__all__ = [
    "ChannelInfo",
    "Message",
    "Person",
    "Reaction",
    "Thread",
    "Time",
    "Visibility",
    "by_channel",
    "field_values",
    "group_threads",
    "seconds",
    "seconds_between",
]
