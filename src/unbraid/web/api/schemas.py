"""The shapes of requests and answers, as the OpenAPI page shows them."""

import datetime as dt
from typing import Annotated, Any, Literal

from fastapi import Query
from pydantic import BaseModel, ConfigDict, Field, StrictBool, StrictFloat, StrictInt

from unbraid.store.team import MAX_NAME_CHARS
from unbraid.triage import State

Limit = Annotated[int, Query(ge=1, le=1000, description="The most rows to return.")]
Offset = Annotated[int, Query(ge=0, le=10**9, description="How many rows to skip.")]
OnlyChannel = Annotated[str | None, Query(description="Only this channel.")]
IdsChannel = Annotated[str | None, Query(description="Needed if several channels have the id.")]
Name = Annotated[str, Field(max_length=10_000)]
Person = Annotated[str, Field(max_length=MAX_NAME_CHARS)]
Order = Literal["priority", "newest", "longest-wait"]


class Refusal(BaseModel):
    detail: str
    choice: dict[str, Any] | None = Field(
        None, description="If an import needs one: the `option` to add, and what to choose from."
    )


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


class Match(ThreadRow):
    """A row of `ask --to jsonl`."""

    score: float = Field(description="From 0 to 1.")
    question_text: str
    answer_text: str
    url: str | None


class Note(BaseModel):
    number: int = Field(description="Of its action.")
    who: str
    time: dt.datetime
    text: str


class Conversation(BaseModel):
    thread: str
    channel: str
    triage: ThreadRow | None = Field(description="Null if no person wrote in it.")
    answer: str | None = Field(description="The id of the message marked as the answer.")
    key: int | None = Field(description="The number that the pages show. It never changes.")
    assignee: str | None
    snoozed: bool
    snoozed_until: dt.datetime | None
    notes: list[Note]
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

    text: str = Field(description="The reply, or without one an earlier answer that fits.")
    reply: str | None = Field(description="What the LLM wrote.")
    cut_off: bool = Field(description="The LLM reached its limit before it had finished.")
    similar: list[Similar]


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Target(Request):
    id: Name = Field(description="A message. For a conversation, any of its messages.")
    channel: Name | None = Field(None, description="Needed if several channels have the id.")


class DraftWanted(Target):
    again: bool = Field(False, description="Ask the LLM for another, past its cache.")


class Act(Target):
    who: Person = Field("", description="The name of the person who does it.")


class Seen(Target):
    seen: Name | None = Field(None, description="The last message read. A later one keeps it open.")


class Move(Act):
    into: Name | None = Field(None, description="A conversation, or null for one of its own.")


class Merge(Act):
    into: Name = Field(description="The other conversation.")


class Done(Act, Seen):
    answer: Name | None = Field(None, description="The id of the message that answers it.")


class ManyDone(Request):
    conversations: list[Seen] = Field(min_length=1, max_length=1000)
    who: Person = ""


class Undo(Request):
    action: int | None = Field(default=None, description="Its number.")
    who: Person | None = Field(default=None, description="Only if it is this person's.")


class Redo(Undo):
    action: int = Field(description="Its number.")


class Outcome(BaseModel):
    """An action, and the conversation that it resulted in."""

    channel: str
    thread: str
    topic: str
    state: State | None
    action: int = Field(description="Its number, for undo.")
    count: int = Field(description="How many conversations it was done to.")
    what: str = Field(description='In words, such as "marked done".')


class Undone(Outcome):
    undone: str = Field(description="The action's kind.")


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
