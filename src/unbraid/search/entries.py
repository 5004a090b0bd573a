"""What the index keeps of a question and what followed it. It holds no text."""

import datetime as dt
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from unbraid.chat import Message, seconds
from unbraid.search.terms import LINK, from_question, subject_of
from unbraid.text.vectors import Floats, key_of, sum_runs, word_vectors
from unbraid.triage.requests import Request

# Stores rebuild their entries when this changes. Raise it whenever the terms or vectors change.
VERSION = "2"
NO_ANSWER = -1.0
KEY = np.dtype("<u4")
SCALE = 254  # Quantises unit vectors to int8. No component of one exceeds 0.5.
_MADE_AT_ONCE = 256


class Asked(NamedTuple):
    """A request to index. A conversation may hold several."""

    key: int  # Its conversation's.
    number: int  # Its place among that conversation's requests.
    channel: int
    request: Request
    messages: Sequence[Message]  # As `from_question` gives them.


class Entry(NamedTuple):
    key: int
    number: int
    channel: int
    asked_at: float  # 0 in a log without dates.
    tiebreak: int  # From the question's id, so that an export and its store rank alike.
    asker: int
    worth: float  # How useful its answer is likely to be, from 0 to 1, or NO_ANSWER.
    magnitude: float  # The norm of the sum of its terms' vectors.
    question_terms: int  # How many of the terms are the question's. Those come first.
    terms: bytes  # A KEY for each. Empty if the conversation is no longer to be found.
    counts: bytes  # A byte for each.
    meaning: bytes  # That sum, normalised and quantised to int8.


def asked_in(
    key: int, channel: int, requests: Sequence[Request], messages: Sequence[Message]
) -> Iterator[Asked]:
    questions = {request.question for request in requests}
    for number, request in enumerate(requests):
        own = from_question(messages, request.question, request.answer, questions)
        yield Asked(key, number, channel, request, own)


def entries(requests: Iterable[Asked]) -> Iterator[Entry]:
    """An entry for each request that has any term."""
    remaining = iter(requests)
    while block := list(islice(remaining, _MADE_AT_ONCE)):
        yield from _entries(block)


def in_bytes(sums: Floats, magnitudes: Floats) -> NDArray[np.int8]:
    """Quantise vectors to integers, so that dot products are the same on every machine."""
    return (sums * (SCALE / magnitudes)).round().clip(-127, 127).astype(np.int8)


def _entries(block: list[Asked]) -> Iterator[Entry]:
    subjects = [(asked, subject_of(asked.messages)) for asked in block]
    subjects = [(asked, subject) for asked, subject in subjects if subject.counts]
    if not subjects:
        return
    tallies = [subject.counts for _, subject in subjects]
    lengths = np.array(list(map(len, tallies)))
    keys = np.fromiter(chain.from_iterable(tallies), KEY)
    counts = np.fromiter(chain.from_iterable(tally.values() for tally in tallies), np.int64)
    counts = counts.clip(max=255).astype(np.uint8)
    distinct, places = np.unique(keys, return_inverse=True)
    vectors, unknown = (each[places] for each in word_vectors().of(distinct))
    vectors *= np.sqrt(counts, dtype=np.float32)[:, None]
    sums = sum_runs(vectors, lengths)
    magnitudes = np.sqrt((sums**2).sum(axis=1) + sum_runs(unknown**2 * counts, lengths))
    meanings, ends = in_bytes(sums, magnitudes[:, None]), lengths.cumsum().tolist()
    for n, (asked, subject) in enumerate(subjects):
        question, own = asked.messages[0], slice(ends[n] - len(subject.counts), ends[n])
        yield Entry(
            asked.key,
            asked.number,
            asked.channel,
            seconds(question.time) if isinstance(question.time, dt.datetime) else 0.0,
            key_of(question.id),
            key_of(question.who),
            _worth(asked),
            float(magnitudes[n]),
            len(subject.question),
            keys[own].tobytes(),
            counts[own].tobytes(),
            meanings[n].tobytes(),
        )


def _worth(asked: Asked) -> float:
    """Replies that point to a page, or that several people gave, serve the next person best."""
    if asked.request.answer is None:
        return NO_ANSWER
    asker = asked.messages[0].who
    replies = [message for message in asked.messages if message.who != asker]
    linked = any(LINK.search(reply.text) for reply in replies)
    helpers = min(len({reply.who for reply in replies}), 3) / 3
    return round(0.4 * asked.request.confidence + 0.4 * linked + 0.2 * helpers, 2)
