"""Conversations with what triage makes of them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from unbraid.chat import Message, Thread
from unbraid.chat.batching import blocks
from unbraid.triage import Settings, State, rank
from unbraid.writers.spool import conversations

_ASSESSED_AT_ONCE = 500


@dataclass(frozen=True, slots=True)
class Assessed:
    messages: list[Message]
    state: State
    question: Message | None = None
    answer: Message | None = None
    first_question: Message | None = None  # Another than `question`, if someone asked since.

    @property
    def thread(self) -> Thread:
        return Thread(self.messages[0].thread, self.messages[0].channel, self.messages)

    def keeping(self, messages: Iterable[Message]) -> "Assessed":
        return replace(self, messages=list(messages))

    def with_each(self, change: Callable[[Message], Message]) -> "Assessed":
        """A copy of the conversation, with `change` applied to a copy of each message."""
        marked = [
            message for message in (self.question, self.answer, self.first_question) if message
        ]
        originals = {message.id: message for message in (*self.messages, *marked)}
        copies = {id: change(message.copy()) for id, message in originals.items()}
        return Assessed(
            [copies[message.id] for message in self.messages],
            self.state,
            self.question and copies[self.question.id],
            self.answer and copies[self.answer.id],
            self.first_question and copies[self.first_question.id],
        )


def assessed(messages: Iterable[Message], settings: Settings | None) -> Iterator[Assessed]:
    """Each conversation in order of its start, without the system events."""
    threads = conversations(message for message in messages if not message.system)
    for block in blocks(threads, _ASSESSED_AT_ONCE):
        rows = {(row.channel, row.thread): row for row in rank(block, settings=settings)}
        for thread in block:
            row = rows.get((thread.channel, thread.id))
            if row is None or row.question is None:
                yield Assessed(thread.messages, row.state if row else State.CHATTER)
            else:
                by_id = {message.id: message for message in thread.messages}
                question, answer = by_id.get(row.question), by_id.get(row.answer or "")
                asked = {request.question for request in row.requests}
                first = next((message for message in thread.messages if message.id in asked), None)
                yield Assessed(thread.messages, row.state, question, answer, first)
