"""`ask` and `faq`, written once for conversations in memory and for those in a store."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager
from typing import NamedTuple, Protocol

import numpy as np

from unbraid.chat import ChannelInfo, Message, Thread
from unbraid.search import grouping, ranking
from unbraid.search.entries import NO_ANSWER
from unbraid.search.index import Index, Rows
from unbraid.search.results import Match, Recurring
from unbraid.search.terms import keys_in
from unbraid.text.vectors import Floats
from unbraid.triage import Row, Settings

_WEIGHT_OF_WORTH = 0.5  # Against how typical its question is.


class Channel(NamedTuple):
    number: int
    info: ChannelInfo


class Shelf(Protocol):
    """The conversations as of one moment."""

    @property
    def index(self) -> Index: ...

    def channels(self) -> Mapping[str, Channel]: ...

    def conversation(self, key: int) -> tuple[Row, Thread]:
        """Its row, and at least its question and answer."""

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
            rows = np.flatnonzero(shelf.index.within(_numbers(shelf, channels)))
            in_time = facts["asked_at"] <= (np.inf if until is None else until)
            rows = rows[np.lexsort((facts["tiebreak"][rows], facts["asked_at"][rows]))]
            if among_latest is not None:
                rows = rows[in_time[rows]][::-1][:among_latest][::-1]
            in_time &= facts["asked_at"] >= (-np.inf if since is None else since)
            found = [
                (members, typical)
                for members, typical in grouping.groups(shelf.index, rows)
                if in_time[members].any() and _recurs(shelf.index, members)
            ]
            found.sort(key=lambda group: (-len(group[0]), -facts["asked_at"][group[0][-1]]))
            return [_recurring(shelf, *group) for group in found[:limit]]


def matches(
    shelf: Shelf, terms: list[int], channels: Collection[str] | None, limit: int
) -> list[Match]:
    within = shelf.index.within(_numbers(shelf, channels))
    found = []
    for key, score in ranking.best(shelf.index, terms, within, limit):
        row, thread = shelf.conversation(key)
        found.append(
            Match(row, score, _message(thread, row.question), _message(thread, row.answer))
        )
    return found


def _numbers(shelf: Shelf, channels: Collection[str] | None) -> list[int] | None:
    if channels is None:
        return None
    names = {channels} if isinstance(channels, str) else set(channels)
    return [channel.number for name, channel in shelf.channels().items() if name in names]


def _recurs(index: Index, members: Rows) -> bool:
    """One person who repeats a question within a day has asked it once."""
    facts = index.facts[members]
    return bool(len(set(facts["asker"])) > 1 or np.ptp(facts["asked_at"]) > 86_400)


def _recurring(shelf: Shelf, members: Rows, typical: Floats) -> Recurring:
    facts = shelf.index.facts[members[::-1]]
    merit = typical[::-1].round(3) + _WEIGHT_OF_WORTH * facts["worth"]
    merit += facts["worth"] != NO_ANSWER
    row, thread = shelf.conversation(int(facts["key"][merit.argmax()]))
    newest_row, newest = shelf.conversation(int(facts["key"][0]))
    return Recurring(
        _message(thread, row.question),
        None if row.answer is None else _message(thread, row.answer),
        _message(newest, newest_row.question).time,
        shelf.places(facts["key"].tolist()),
        thread.participants,
    )


def _message(thread: Thread, id: str | None) -> Message:
    return next(message for message in thread.messages if message.id == id)
