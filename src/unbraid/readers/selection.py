"""Choose a part of the input, and mark the user's bots."""

import datetime as dt
from collections.abc import Iterable, Iterator
from functools import cache

from unbraid.chat import Message, Time, seconds
from unbraid.chat.naming import listed, plain_name
from unbraid.errors import UnbraidError
from unbraid.readers.times import parse_moment

Moment = str | Time | dt.date


class Selection:
    """The user's filters. Names match in any case, and a channel with or without its "#"."""

    def __init__(
        self,
        channels: str | Iterable[str] = (),
        since: Moment | None = None,
        until: Moment | None = None,
        bots: str | Iterable[str] = (),
    ) -> None:
        self._plain = cache(plain_name)
        self._channels = {plain_name(name): name for name in listed(channels)}
        self._bots = {name.casefold() for name in listed(bots)}
        self._since = None if since is None else parse_moment(since)
        self._until = None if until is None else parse_moment(until, end_of_day=True)
        self._limits = [limit for limit in (self._since, self._until) if limit is not None]
        dated = [seconds(limit) for limit in self._limits if isinstance(limit, dt.datetime)]
        if dated != sorted(dated):
            raise UnbraidError(f"--since {since} is later than --until {until}.")
        # For each channel seen, whether its last time was in the period. None until it has one.
        self._in_period: dict[str, bool | None] = {}

    def apply(self, messages: Iterable[Message]) -> Iterable[Message]:
        """The chosen messages of a whole input. A filter that cannot match is an error."""
        if self._channels or self._bots or self._limits:
            return self._checked(messages)
        return messages

    def keeps(self, message: Message) -> bool:
        """Whether the message is chosen. Marks it if it is from one of the user's bots."""
        channel = message.channel
        in_period = self._in_period.setdefault(channel, None)
        if self._channels and self._plain(channel) not in self._channels:
            return False
        if self._limits:
            # An event without a time goes with the message before it.
            if message.time is not None:
                in_period = self._in_period[channel] = self._covers(message.time, channel)
            if not (self._since is None if in_period is None else in_period):
                return False
        if self._bots and message.author.casefold() in self._bots:
            message.bot = True
        return True

    def _checked(self, messages: Iterable[Message]) -> Iterator[Message]:
        yield from filter(self.keeps, messages)
        seen = list(self._in_period)
        for plain in self._channels.keys() - map(plain_name, seen):
            names = ", ".join(f'"{name}"' for name in seen[:20]) + ", ..." * (len(seen) > 20)
            raise UnbraidError(
                f'No channel is called "{self._channels[plain]}". The input has: {names or "none"}.'
            )
        if self._limits and seen and all(value is None for value in self._in_period.values()):
            raise UnbraidError("The messages have no times, so --since and --until cannot apply.")

    def _covers(self, time: Time, channel: str) -> bool:
        late_enough = self._since is None or _after(time, self._since, channel) >= 0
        early_enough = self._until is None or _after(time, self._until, channel) <= 0
        since, until = self._since, self._until
        if isinstance(since, dt.time) and isinstance(until, dt.time) and since > until:
            return late_enough or early_enough  # From 23:00 to 01:00.
        return late_enough and early_enough


def _after(time: Time, limit: Time, channel: str) -> float:
    if isinstance(limit, dt.time):
        return seconds(time) % 86400 - seconds(limit)
    if isinstance(time, dt.time):
        raise UnbraidError(
            f"{channel or 'The log'} has no dates. Give --since and --until as times of day: 09:30."
        )
    return seconds(time) - seconds(limit)
