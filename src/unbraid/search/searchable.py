"""`ask` and `faq`, written once for conversations in memory and for those in a store."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from unbraid.chat import ChannelInfo, Message, Thread
from unbraid.search import grouping, ranking
from unbraid.search.entries import NO_ANSWER
from unbraid.search.index import Index, Rows
from unbraid.search.results import Match, Recurring
from unbraid.search.terms import keys_in
from unbraid.text.vectors import Floats
from unbraid.triage import Row, Settings

_WEIGHT_OF_WORTH = 0.5  # The weight of the answer's worth, relative to how typical the question is.


class Channel(NamedTuple):
    number: int
    info: ChannelInfo


class Shelf(Protocol):
    """A consistent snapshot of the conversations to search, in memory or in a store."""

    @property
    def index(self) -> Index: ...

    def channels(self) -> Mapping[str, Channel]: ...

    def conversation(self, key: int) -> tuple[Row, Thread]:
        """Its row, and at least the question and answer of each request."""

    def places(self, keys: list[int]) -> list[tuple[str, str]]:
        """The channel and id of each."""


class Searchable(ABC):
    @property
    @abstractmethod
    def settings(self) -> Settings: ...

    @abstractmethod
    def thread(self, channel: str, id: str) -> Thread: ...

    @abstractmethod
    def shelf(self) -> AbstractContextManager[Shelf]: ...

    def ask(
        self, question: str, *, limit: int = 5, channels: Collection[str] | None = None
    ) -> list[Match]:
        """The answered conversations that fit a question, best first. None if nothing fits.

        With `channels`, only those are searched.
        """
        with self.shelf() as shelf:
            return matches(shelf, keys_in(question), channels, limit)

    def faq(
        self,
        *,
        channels: Collection[str] | None = None,
        since: float | None = None,
        until: float | None = None,
        limit: int | None = None,
        among_latest: int | None = None,
    ) -> list[Recurring]:
        """The questions that keep coming back, the most often asked first.

        `since` and `until`, in seconds, keep those that were asked at least once in that time.
        `among_latest` saves time by grouping only so many questions, the last up to `until`.
        """
        with self.shelf() as shelf:
            facts = shelf.index.facts
            rows = np.flatnonzero(within(shelf, channels))
            in_time = facts["asked_at"] <= (np.inf if until is None else until)
            rows = rows[np.lexsort((facts["tiebreak"][rows], -facts["asked_at"][rows]))]
            if among_latest is not None:
                rows = rows[in_time[rows]][:among_latest]
            in_time &= facts["asked_at"] >= (-np.inf if since is None else since)
            found = [
                (members, typical)
                for members, typical in grouping.groups(shelf.index, rows)
                if in_time[members].any() and _recurs(shelf.index, members)
            ]
            found.sort(key=lambda group: (-len(group[0]), -facts["asked_at"][group[0][0]]))
            return [_recurring(shelf, *group) for group in found[:limit]]


def matches(
    shelf: Shelf, terms: list[int], channels: Collection[str] | None, limit: int
) -> list[Match]:
    found = []
    for place, score in ranking.best(shelf.index, terms, within(shelf, channels), limit):
        row, question, answer, _ = _exchange(shelf, place)
        assert answer is not None
        found.append(Match(row, score, question, answer))
    return found


def within(shelf: Shelf, channels: Collection[str] | None) -> NDArray[np.bool_]:
    """Which rows of the index count, when only these channels may be searched."""
    if channels is None:
        return shelf.index.within(None)
    names = {channels} if isinstance(channels, str) else set(channels)
    return shelf.index.within([c.number for name, c in shelf.channels().items() if name in names])


def _recurs(index: Index, members: Rows) -> bool:
    """One person who repeats a question within a day has asked it once."""
    facts = index.facts[members]
    return bool(len(set(facts["asker"])) > 1 or np.ptp(facts["asked_at"]) > 86_400)


def _recurring(shelf: Shelf, members: Rows, typical: Floats) -> Recurring:
    facts = shelf.index.facts[members]
    merit = typical.round(3) + _WEIGHT_OF_WORTH * facts["worth"] + (facts["worth"] != NO_ANSWER)
    _, question, answer, thread = _exchange(shelf, members[merit.argmax()])
    _, newest, _, _ = _exchange(shelf, members[0])
    places = shelf.places(facts["key"].tolist())
    return Recurring(question, answer, newest.time, places, thread.participants)


def _exchange(shelf: Shelf, place: int) -> tuple[Row, Message, Message | None, Thread]:
    """An entry's conversation, with the row naming the entry's own question and answer."""
    facts = shelf.index.facts[place]
    row, thread = shelf.conversation(int(facts["key"]))
    request, by_id = row.requests[facts["number"]], {m.id: m for m in thread.messages}
    row = replace(row, asker=request.name, question=request.question, answer=request.answer)
    row.answer_confidence = request.confidence
    answer = None if request.answer is None else by_id[request.answer]
    return row, by_id[request.question], answer, thread
