"""Conversations in memory, made searchable."""

from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext

from unbraid.chat import ChannelInfo, Thread, Time
from unbraid.search.entries import Asked, asked_in, entries
from unbraid.search.index import Index
from unbraid.search.searchable import Channel, Searchable, Shelf
from unbraid.triage import Row, Settings, rank


class Archive(Searchable):
    """Index the conversations once, and then ask as often as you like."""

    def __init__(
        self, threads: Iterable[Thread], settings: Settings | None = None, at: Time | None = None
    ) -> None:
        self._settings = settings or Settings()
        self.threads = list(threads)
        self._by_id = {(thread.channel, thread.id): thread for thread in self.threads}
        infos = {t.channel: t.messages[-1].channel_info for t in self.threads}
        self._channels = {
            name: Channel(number, info or ChannelInfo())
            for number, (name, info) in enumerate(infos.items())
        }
        self.rows = rank(self.threads, at=at, settings=self.settings)
        self.index = Index().updated(list(entries(self._asked())))

    @property
    def settings(self) -> Settings:
        return self._settings

    def shelf(self) -> AbstractContextManager[Shelf]:
        return nullcontext(self)

    def thread(self, channel: str, id: str) -> Thread:
        return self._by_id[channel, id]

    def channels(self) -> dict[str, Channel]:
        return self._channels

    def conversation(self, key: int) -> tuple[Row, Thread]:
        row = self.rows[key]
        return row, self.thread(row.channel, row.thread)

    def places(self, keys: list[int]) -> list[tuple[str, str]]:
        return [(self.rows[key].channel, self.rows[key].thread) for key in keys]

    def _asked(self) -> Iterable[Asked]:
        for key, row in enumerate(self.rows):
            messages = self.thread(row.channel, row.thread).messages
            yield from asked_in(key, self._channels[row.channel].number, row.requests, messages)
