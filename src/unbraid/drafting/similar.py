"""Find the answered conversations that are most like a question, among those it may quote."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from unbraid.chat import ChannelInfo, Message, Thread
from unbraid.chat.identity import Visibility
from unbraid.chat.naming import plain_name
from unbraid.search import Archive, Match, Searchable
from unbraid.search.archive import confidence_of
from unbraid.search.grouping import likeness
from unbraid.search.searchable import matches
from unbraid.search.terms import from_question, subject_of
from unbraid.triage import Settings, assess

_REPLIES_SHOWN = 3
# What it takes to put an earlier answer into the reply box. docs/drafts.md says how these were set.
_LEAST_LIKENESS = 0.7
_LEAST_CONFIDENCE = 0.5
_FEWEST_TERMS = 2


@dataclass(frozen=True, slots=True)
class Similar:
    """An answered conversation, and what was replied in it."""

    thread: Thread
    score: float  # From 0 to 1, as in `ask`.
    question: Message
    answer: Message
    replies: list[Message]  # `answer`, and what its author went on to write.
    reusable: bool = False  # It asked the same thing, and its answer is probably a real one.

    def to_dict(self) -> dict[str, Any]:
        return {
            "thread": self.thread.id,
            "channel": self.thread.channel,
            "topic": self.thread.topic,
            "score": self.score,
            "question": self.question.to_dict(),
            "answer": self.answer.to_dict(),
            "replies": [reply.to_dict() for reply in self.replies],
        }


def find_similar(
    thread: Thread,
    archive: Searchable | Iterable[Thread],
    *,
    settings: Settings | None = None,
    limit: int = 3,
    answers_from: Iterable[str] = (),
) -> list[Similar]:
    """The best matches first, and none that is weak. A store is searched, not read.

    They come from the thread's own channel, the public channels of its workspace, and the
    channels in `answers_from`.
    """
    archive = searchable(archive, settings)
    terms = _terms(thread, question_of(thread, settings or archive.settings))
    with archive.shelf() as shelf:
        known = {name: channel.info for name, channel in shelf.channels().items()}
        found = matches(shelf, terms, quotable(thread, known, answers_from), limit + 1)
    others = [m for m in found if (m.row.channel, m.row.thread) != (thread.channel, thread.id)]
    return [
        _similar(match, archive.thread(match.row.channel, match.row.thread), terms)
        for match in others[:limit]
    ]


def quotable(
    thread: Thread, channels: Mapping[str, ChannelInfo], answers_from: Iterable[str]
) -> list[str]:
    """The channels whose answers may be offered in this conversation. Any other may be private."""
    names = [answers_from] if isinstance(answers_from, str) else answers_from
    named = set(map(plain_name, names))
    own = channels.get(thread.channel) or thread.messages[-1].channel_info or ChannelInfo()
    public_here = (own.app, own.workspace, Visibility.PUBLIC) if own.workspace else None
    return [
        name
        for name, info in channels.items()
        if name == thread.channel
        or plain_name(name) in named
        or (info.app, info.workspace, info.visibility) == public_here
    ]


def searchable(archive: Searchable | Iterable[Thread], settings: Settings | None) -> Searchable:
    return archive if isinstance(archive, Searchable) else Archive(archive, settings)


def question_of(thread: Thread, settings: Settings) -> Message:
    """The message that asked, or else the first."""
    row = assess(thread, settings)
    asked = (message for message in thread.messages if row and message.id == row.question)
    return next(asked, thread.messages[0])


def _terms(thread: Thread, question: Message) -> list[int]:
    return subject_of(from_question(thread.messages, question.id, None)).question


def _similar(match: Match, thread: Thread, terms: list[int]) -> Similar:
    by_id = {message.id: message for message in thread.messages}
    answer = by_id.get(match.answer.id, match.answer)
    onwards = from_question(thread.messages, answer.id, None) if answer.id in by_id else [answer]
    reusable = (
        len(terms) >= _FEWEST_TERMS
        and confidence_of(match.row, [answer]) >= _LEAST_CONFIDENCE
        and likeness(terms, _terms(thread, match.question)) >= _LEAST_LIKENESS
    )
    replies = [message for message in onwards if message.who == answer.who][:_REPLIES_SHOWN]
    return Similar(thread, match.score, match.question, answer, replies, reusable)
