"""Find the answered conversations that are most like a question, and their answers."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from unbraid.chat import Message, Thread
from unbraid.drafting.terms import content_words, stem
from unbraid.readers.naming import plain_name
from unbraid.store import Store
from unbraid.triage import Settings, State, assess
from unbraid.triage.acts import UNHELPFUL, Act, read_message
from unbraid.triage.phrases import words_of

Archive = Store | Iterable[Thread]

_CANDIDATES_FROM_A_STORE = 40
_UNSEEN_CONVERSATIONS = 2000
_MESSAGES_COMPARED = 12
_WORDS_IN_A_QUESTION = 4
_WEIGHT_OF_LATER_WORDS = 0.3
_LEAST_SCORE = 0.2
_REPLIES_SHOWN = 3
_WORDS_IN_A_FULL_REPLY = 12


@dataclass(frozen=True, slots=True)
class Similar:
    """An answered conversation, and what was replied in it."""

    thread: Thread
    score: float  # From 0, for no word in common, to 1.
    question: Message
    answer: Message  # The reply that most probably helped.
    replies: list[Message]  # The best few, `answer` among them, in their order.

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
    archive: Archive,
    *,
    settings: Settings | None = None,
    limit: int = 3,
    answers_from: Iterable[str] = (),
) -> list[Similar]:
    """The best matches first, and none that is weak. A store is searched, not read.

    They come from the thread's own channel, and from the channels in `answers_from`.
    """
    may_quote = quotable_in(thread.channel, answers_from)
    settings = settings or settings_of(archive)
    wanted = _words(thread, question_of(thread, settings))
    if isinstance(archive, Store):
        archive = archive.similar(wanted, _CANDIDATES_FROM_A_STORE)
    others = [
        other
        for other in archive
        if may_quote(other.channel)
        and len(other.messages) > 1
        and (other.channel, other.id) != (thread.channel, thread.id)
    ]
    scores = _likeness(_stems(wanted), [_stems(_words(t, t.messages[0])) for t in others])
    ranked = sorted(range(len(others)), key=lambda n: (scores[n], n), reverse=True)
    answered = (
        _as_answered(others[n], scores[n], settings) for n in ranked if scores[n] >= _LEAST_SCORE
    )
    return list(islice(filter(None, answered), limit))


def quotable_in(channel: str, answers_from: Iterable[str]) -> Callable[[str], bool]:
    """Whether a channel's answers may be offered in `channel`. Any other may be private."""
    names = [answers_from] if isinstance(answers_from, str) else answers_from
    named = set(map(plain_name, names))
    return lambda other: other == channel or plain_name(other) in named


def settings_of(archive: Archive) -> Settings:
    return archive.settings if isinstance(archive, Store) else Settings()


def question_of(thread: Thread, settings: Settings) -> Message:
    """The message that asked, or else the first."""
    row = assess(thread, settings)
    asked = (message for message in thread.messages if row and message.id == row.question)
    return next(asked, thread.messages[0])


def _words(thread: Thread, question: Message) -> dict[str, float]:
    """A conversation's words from its question on. The opening ones weigh most, and come first."""
    start = next(n for n, message in enumerate(thread.messages) if message is question)
    messages = thread.messages[start : start + _MESSAGES_COMPARED]
    names = {word for message in messages for word in words_of(message.author)}
    weights: dict[str, float] = {}
    for message in messages:
        # A question often follows a "hello, can anyone help?"
        asking = message.author == question.author and len(weights) < _WORDS_IN_A_QUESTION
        for word in content_words(message.text, names):
            weights.setdefault(word, 1.0 if asking else _WEIGHT_OF_LATER_WORDS)
    return weights


def _stems(words: dict[str, float]) -> dict[str, float]:
    return {stem(word): weight for word, weight in reversed(words.items())}


def _likeness(wanted: dict[str, float], others: list[dict[str, float]]) -> list[float]:
    """How alike each is to `wanted`, with rare words counting most."""
    counts = Counter(word for other in (wanted, *others) for word in other)
    # A store's candidates all have the wanted words, which would make those look common.
    total = len(others) + _UNSEEN_CONVERSATIONS
    rarity = {word: math.log(total / count) for word, count in counts.items()}

    def length(words: dict[str, float]) -> float:
        return math.hypot(*(weight * rarity[word] for word, weight in words.items()))

    scores, wanted_length = [], length(wanted)
    for other in others:
        shared = wanted.keys() & other.keys()
        product = math.fsum(wanted[word] * other[word] * rarity[word] ** 2 for word in shared)
        # A cosine would favour a scrap of chat that happens to share one word.
        scores.append(product and product / wanted_length / max(length(other), wanted_length))
    return scores


def _as_answered(thread: Thread, score: float, settings: Settings) -> Similar | None:
    row = assess(thread, settings)
    if row is None or row.state not in (State.ANSWERED, State.DONE):
        return None
    question = question_of(thread, settings)
    rated = sorted(_rated_replies(thread, question, settings), key=lambda pair: -pair[0])
    best = [reply for _, reply in rated[:_REPLIES_SHOWN]]
    if not best:
        return None
    in_order = [message for message in thread.messages if message in best]
    return Similar(thread, round(score, 3), question, best[0], in_order)


def _rated_replies(
    thread: Thread, question: Message, settings: Settings
) -> Iterator[tuple[float, Message]]:
    """Each reply that might be the answer: best if it was accepted, then if thanks followed it."""
    thanked = False
    for message in reversed(thread.messages):
        if message.accepted:
            yield math.inf, message
            continue
        if message is question:
            return
        reading = read_message(message.text)
        act, words = reading.act, reading.words
        substance = min(len(words) / _WORDS_IN_A_FULL_REPLY, 1)
        if message.author == question.author:
            thanked = thanked or act in (Act.THANKS, Act.SOLVED)
            if act is Act.SOLVED and substance == 1:
                yield 0.0, message  # They may say how they solved it.
        # "Have you tried turning it off?" is an answer only if it helped.
        elif words and act not in UNHELPFUL and (thanked or act is not Act.QUESTION):
            standing = 0.25 * settings.in_team(message.author) + 0.5 * settings.is_person(message)
            complains = act is Act.FAILURE
            yield substance * (1 + standing + thanked - 0.75 * complains), message
            thanked = thanked and substance < 0.5
