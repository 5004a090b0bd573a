"""Find the answered conversations that are most like a question, among those it may quote."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

from unbraid.chat import ChannelInfo, Message, Thread
from unbraid.chat.identity import Visibility
from unbraid.chat.naming import plain_name
from unbraid.search import Archive, Match, Searchable
from unbraid.search.grouping import likeness
from unbraid.search.ranking import by_size
from unbraid.search.searchable import matches, within
from unbraid.search.terms import LINK, from_question, keys_in, subject_of
from unbraid.text.addressing import unaddressed
from unbraid.triage import Settings, assess

_REPLIES_SHOWN = 3
_TRIED_AS_A_REPLY = 12
# The search lets a long query through at a low score, and a question from chat is long. On the
# Ubuntu dev logs, matches below this shared little more than a stray word with it.
_LEAST_SCORE = 0.2
# Thresholds for suggesting an earlier answer as the reply. The least likeness rises with the number
# of questions searched. Evidence is the likeness plus twice the answer's confidence, so even a
# word-for-word match needs a confidence of 0.73.
_LEAST_LIKENESS, _LEAST_EVIDENCE = (0.72, 0.83, 0.89, 0.9), 2.46
_TERMS_OF_A_QUESTION = range(2, 25)  # Longer ones are mostly pasted code, which all looks alike.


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
    """The best matches first, without weak ones. A store is searched through its index.

    They come from the thread's own channel, the public channels of its workspace, and the channels
    in `answers_from`.
    """
    archive = searchable(archive, settings)
    terms = _terms(thread, question_of(thread, settings or archive.settings))
    with archive.shelf() as shelf:
        known = {name: channel.info for name, channel in shelf.channels().items()}
        allowed = quotable(thread, known, answers_from)
        found = matches(shelf, terms, allowed, max(limit, _TRIED_AS_A_REPLY) + 1)
        least = by_size(max(within(shelf, allowed).sum(), 1), _LEAST_LIKENESS)
    own = thread.channel, thread.id
    others = [m for m in found if m.score >= _LEAST_SCORE and (m.row.channel, m.row.thread) != own]
    similar = (
        _similar(m, archive.thread(m.row.channel, m.row.thread), terms, least) for m in others
    )
    shown = list(islice(similar, limit))
    if shown and not any(each.reusable for each in shown):
        # Give the last slot to a reusable answer, even if it ranks lower.
        shown[-1] = next((each for each in similar if each.reusable), shown[-1])
    return shown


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
    return subject_of(from_question(thread.messages, question.id)).question


def _similar(match: Match, thread: Thread, terms: list[int], least: float) -> Similar:
    by_id = {message.id: message for message in thread.messages}
    answer = by_id.get(match.answer.id, match.answer)
    onwards = from_question(thread.messages, answer.id) if answer.id in by_id else [answer]
    reusable = _is_reusable(
        match, terms, _terms(thread, match.question), thread.participants, least
    )
    replies = [message for message in onwards if message.who == answer.who][:_REPLIES_SHOWN]
    return Similar(thread, match.score, match.question, answer, replies, reusable)


def _is_reusable(
    match: Match, now: list[int], then: list[int], people: list[str], least: float
) -> bool:
    """Whether its answer would do as it stands, given the terms of the two questions."""
    text = unaddressed(match.answer.text, people)
    says_something = len(keys_in(text)) >= 2 or LINK.search(text)
    if len(now) not in _TERMS_OF_A_QUESTION or not says_something or text.rstrip()[-1] in "?？":
        return False
    alike = likeness(now, then)
    evidence = alike + 2 * match.row.answer_confidence
    return alike >= least and evidence >= _LEAST_EVIDENCE
