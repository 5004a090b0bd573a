"""The shapes of requests and answers, as the OpenAPI page shows them."""

import datetime as dt
from typing import Annotated

from fastapi import Query
from pydantic import BaseModel, ConfigDict, Field, StrictBool, StrictFloat, StrictInt

from unbraid.triage import State

Limit = Annotated[int, Query(ge=1, le=1000, description="The most rows to return.")]
Offset = Annotated[int, Query(ge=0, le=10**9, description="How many rows to skip.")]
OnlyChannel = Annotated[str | None, Query(description="Only this channel.")]
IdsChannel = Annotated[str | None, Query(description="Needed if several channels have the id.")]
Name = Annotated[str, Field(max_length=10_000)]


class Refusal(BaseModel):
    detail: str


class NewMessage(BaseModel):
    """Only `text` is needed. A row of `split --to jsonl` is valid too."""

    model_config = ConfigDict(extra="allow")

    text: str
    author: str | None = None
    time: str | StrictInt | StrictFloat | None = Field(
        None, description="ISO 8601, or seconds or milliseconds since 1970."
    )
    id: str | StrictInt | None = Field(None, description="A known id makes this an edit.")
    channel: str | None = None
    reply_to: str | StrictInt | None = Field(None, description="The id that this replies to.")
    url: str | None = None
    system: StrictBool = False
    bot: StrictBool = False


class MessageRow(BaseModel):
    """A row of `split --to jsonl`."""

    model_config = ConfigDict(extra="allow")

    id: str
    channel: str
    author: str
    text: str
    time: str | None
    system: bool
    bot: bool
    url: str | None
    reply_to: str | None
    thread: str = Field(description="The id of its conversation's first message.")
    parent: str | None
    confidence: float | None


class Receipt(BaseModel):
    added: int
    edited: int
    unchanged: int
    messages: list[MessageRow] = Field(description="Each posted message, as it is stored.")


class MessagePage(BaseModel):
    messages: list[MessageRow]
    has_earlier: bool
    has_later: bool


class ThreadRow(BaseModel):
    """A row of `triage --to jsonl`."""

    model_config = ConfigDict(extra="allow")

    thread: str
    channel: str
    messages: list[str] = Field(description="Their ids.")
    topic: str
    state: State
    priority: float
    waiting_seconds: int
    reasons: list[str]
    asker: str | None
    question: str | None = Field(description="The id of the message that asked.")
    answer: str | None = Field(description="The id of the message that best answers it.")


class Conversation(BaseModel):
    thread: str
    channel: str
    triage: ThreadRow | None = Field(description="Null if no person wrote in it.")
    answer: str | None = Field(description="The id of the message marked as the answer.")
    messages: list[MessageRow]


class Similar(BaseModel):
    thread: str
    channel: str
    topic: str
    score: float = Field(description="From 0, for no word in common, to 1.")
    question: MessageRow
    answer: MessageRow
    replies: list[MessageRow]


class Draft(BaseModel):
    """The row of `draft --to jsonl`, and a text to start from."""

    model_config = ConfigDict(extra="allow")

    text: str = Field(description="The reply, or without one the closest earlier answer.")
    reply: str | None = Field(description="What the LLM wrote.")
    similar: list[Similar]


class Target(BaseModel):
    model_config = ConfigDict(extra="forbid")

    id: Name = Field(description="A message. For a conversation, any of its messages.")
    channel: Name | None = Field(None, description="Needed if several channels have the id.")


class Move(Target):
    into: Name | None = Field(None, description="A conversation, or null for one of its own.")


class Merge(Target):
    into: Name = Field(description="The other conversation.")


class Done(Target):
    answer: Name | None = Field(None, description="The id of the message that answers it.")


class Place(BaseModel):
    """The conversation that a correction resulted in."""

    channel: str
    thread: str


class Channel(BaseModel):
    name: str
    messages: int
    conversations: int


class Day(BaseModel):
    date: dt.date | None = Field(description="Null for messages without a date.")
    conversations: int
    asked: int
    unanswered: int


class Overview(BaseModel):
    messages: int
    counts: dict[str, int] = Field(description="Conversations in each state.")
    days: list[Day]
    share_unanswered: float | None = Field(description="Of the conversations with a question.")
    median_first_reply_seconds: float | None
