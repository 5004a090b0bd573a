"""Follow IRC channels. It says nothing in them but the replies that people send."""

import asyncio
import datetime as dt
import re
import time
from collections import Counter
from collections.abc import Iterator

from irctokens.line import Line

from unbraid.chat import ChannelInfo, Message, Visibility
from unbraid.chat.naming import content_id
from unbraid.errors import UnbraidError
from unbraid.live.irc_address import IrcAddress
from unbraid.live.irc_connection import Connection, nick_of
from unbraid.live.mirror import Mirror
from unbraid.live.service import Service, Unanswered, together
from unbraid.readers.formats.irc import strip_styles
from unbraid.retrying import Transient
from unbraid.triage.rows import duration

_SECONDS_TO_JOIN = 60
_SECONDS_BETWEEN_JOINS = 300
_CANNOT_JOIN = (
    *("403", "405", "437", "470", "471", "473", "474", "475", "476", "477", "479", "480", "489"),
    "520",
)
_CANNOT_SEND = ("404", "442", "477", "489", "531", "716")
_PRIVATE_MODES = frozenset("ikps")
_RANKS = "~&@%+"
_EVENTS = {
    "JOIN": "has joined {0}",
    "PART": "has left {0}",
    "KICK": "has kicked {1} from {0}",
    "TOPIC": "has changed the topic to: {1}",
    "QUIT": "has quit",
    "NICK": "is now known as {0}",
}
# A line has 512 bytes, with the command, the channel and the sender's whole address.
_BYTES_IN_A_LINE = 400
_MOST_LINES = 10
_LINES_IN_A_BURST, _SECONDS_BETWEEN_LINES = 3, 1
_SECONDS_FOR_AN_ANSWER = 20
_CONTROLS = re.compile(r"[\x00-\x1f\x7f]")


class Irc(Service):
    app, reply_limit = "irc", 1200
    has_history, first_retries = False, 0

    def __init__(self, address: IrcAddress) -> None:
        self.key = self.name = f"IRC: {address}"
        self._address = address
        self._kicked_from: set[str] = set()
        self._has_joined = False
        self._lost_at: float | None = None
        self._refusals: dict[str, str] = {}  # Of the reply that is being sent, by channel.

    async def follow(self, mirror: Mirror) -> None:
        self._mirror = mirror
        self._present: dict[str, set[str]] = {}  # Who is in each channel that we are in.
        self._unanswered = set(self._address.channels) - self._kicked_from
        self._instant: dt.datetime | None = None
        self._said_this_instant: Counter[str] = Counter()
        # Once it has worked, a refusal is more likely to be the server's passing trouble.
        self._refusal = Transient if self._has_joined else UnbraidError
        try:
            async with Connection(self._address, self._refusal) as self._connection:
                await together(self._listen(), self._keep_joining())
        finally:
            if mirror.connected_at:
                self._lost_at = time.monotonic()

    async def post(self, to: Message, text: str, key: str) -> Message:
        channel, connection = to.channel_info and to.channel_info.name, self._connection
        if not channel or channel not in self._present:
            raise UnbraidError(f"unbraid is not in {channel}")
        # On IRC, a reply is known by the nick that it starts with.
        if not re.search(rf"(?<!\w){re.escape(to.author)}(?!\w)", text.split("\n")[0], re.I):
            text = f"{to.author}: {text}"
        lines = list(_lines_of(text, _BYTES_IN_A_LINE - len(channel.encode())))
        if len(lines) > _MOST_LINES:
            raise UnbraidError(f"it takes {len(lines)} lines, and over {_MOST_LINES} is a flood")
        tags = dict.fromkeys(("+reply", "+draft/reply"), to.id)
        self._refusals[channel] = ""
        try:
            for number, line in enumerate(lines):
                await asyncio.sleep(_SECONDS_BETWEEN_LINES * (number >= _LINES_IN_A_BURST))
                connection.send("PRIVMSG", channel, line, tags=tags)
            # A server takes commands in order, so any refusal comes before this answer.
            await asyncio.wait_for(connection.round_trip(), _SECONDS_FOR_AN_ANSWER)
        except TimeoutError:
            raise Unanswered("the server did not answer") from None
        finally:
            refusal = self._refusals.pop(channel)
        if refusal:
            raise UnbraidError(f"the server said: {refusal}")
        self.me = connection.nick
        return self._stamped(Message("\n".join(lines), connection.nick), channel, {})

    async def _keep_joining(self) -> None:
        pause = _SECONDS_TO_JOIN
        while True:
            for channel in set(self._address.channels) - self._kicked_from - self._present.keys():
                self._connection.send("JOIN", *filter(None, (channel, self._address.key)))
            await asyncio.sleep(pause)
            for channel in self._unanswered.copy():
                self._refused(channel, f"cannot join {channel}: the server does not answer")
            pause = _SECONDS_BETWEEN_JOINS

    async def _listen(self) -> None:
        while True:
            line = await self._connection.receive()
            with self._mirror.skipping_bad_records():
                self._hear(line)

    def _hear(self, line: Line) -> None:
        command, words, nick = line.command, [*line.params, "", "", ""], nick_of(line)
        connection = self._connection
        if command.isdecimal():
            self._hear_numeric(command, words, line.params[-1])
        elif command == "MODE" and (channel := self._watched(words[0])):
            if not _PRIVATE_MODES.isdisjoint(words[1]):
                connection.send("MODE", channel)
        elif command == "JOIN" and connection.is_us(nick):
            if channel := self._watched(words[0]):
                self._joined(channel)
        elif command in ("KICK", "PART") and connection.is_us(
            words[1] if command == "KICK" else nick
        ):
            if channel := self._watched(words[0]):
                self._kicked_from.add(channel)
                reason = words[2 if command == "KICK" else 1]
                self._refused(channel, f"{nick} kicked us from {words[0]}: {reason}")
        else:
            heard = self._messages_in(command, nick, words)
            self._mirror.put([self._stamped(m, c, line.tags or {}) for m, c in heard], live=True)

    def _hear_numeric(self, code: str, words: list[str], said: str) -> None:
        channel = self._watched(words[2] if code == "353" else words[1])
        if not channel:
            return
        if code in _CANNOT_SEND and channel in self._refusals:
            self._refusals[channel] = said
        elif channel not in self._present:
            if code in _CANNOT_JOIN:
                self._refused(channel, f"cannot join {words[1]}: {said}")
        elif code == "353":
            fold = self._connection.fold
            self._present[channel].update(fold(name.lstrip(_RANKS)) for name in said.split())
        elif code == "324":
            is_public = _PRIVATE_MODES.isdisjoint(words[2])
            visibility = Visibility.PUBLIC if is_public else Visibility.PRIVATE
            self._mirror.follow(self._info(channel)._replace(visibility=visibility))

    def _joined(self, channel: str) -> None:
        self._present[channel] = set()
        self._connection.send("MODE", channel)
        info = self._info(channel)
        self._mirror.health.clear(channel)
        if self._mirror.follow(info):
            self._mirror.caught_up.add(info.id or "")
        self._unanswered.discard(channel)
        self._settle()

    def _refused(self, channel: str, cause: str) -> None:
        self._present.pop(channel, None)
        self._unanswered.discard(channel)
        self._mirror.unfollow(self._info(channel).id or "")
        if self._kicked_from.issuperset(self._address.channels):
            raise UnbraidError(cause)
        if not self._present and not self._unanswered:
            raise self._refusal(cause)
        self._mirror.health.report(channel, f"{cause.rstrip('.')}. The other channels go on.")
        self._settle()

    def _settle(self) -> None:
        """Once every join has been answered, report that we are live, and any missed period."""
        mirror = self._mirror
        if self._unanswered or mirror.connected_at:
            return
        channels = ", ".join(self._present)
        cure = "To fill the gap, `unbraid import` a log, or connect through a bouncer."
        had_connected = mirror.has_ever_connected()
        mirror.connected(self.name, needs_a_channel=False)
        if self._lost_at is None:
            mirror.up_to_date(f"Joined {channels}.")
            if had_connected:
                mirror.note_gap(f"What was said while unbraid was off is lost. {cure}")
        else:
            mirror.up_to_date(f"Joined {channels} again.")
            gap, now = duration(time.monotonic() - self._lost_at), dt.datetime.now(dt.UTC)
            mirror.note_gap(f"What was said in the {gap} before {now:%H:%M} UTC is lost. {cure}")
        self._has_joined = True

    def _messages_in(
        self, command: str, nick: str, words: list[str]
    ) -> Iterator[tuple[Message, str]]:
        fold = self._connection.fold
        if command in ("PRIVMSG", "NOTICE"):
            text = words[1]
            if text.startswith("\x01ACTION"):
                text = text.removeprefix("\x01ACTION").removeprefix(" ").removesuffix("\x01")
            # "@#help" is what is said to the channel's operators.
            channel = self._watched(words[0]) or self._watched(
                words[0][1:] * (words[0][0] in _RANKS)
            )
            if channel and not text.startswith("\x01"):
                yield Message(strip_styles(text), nick), channel
        elif command in _EVENTS:
            places = [name for name in [self._watched(words[0])] if name in self._present]
            if command in ("QUIT", "NICK"):
                places = [name for name, there in self._present.items() if fold(nick) in there]
            text = strip_styles(f"{nick} {_EVENTS[command].format(*words)}")
            for channel in places:
                if command not in ("JOIN", "TOPIC"):
                    self._present[channel].discard(fold(words[1] if command == "KICK" else nick))
                if command in ("JOIN", "NICK"):
                    self._present[channel].add(fold(nick if command == "JOIN" else words[0]))
                yield Message(text, nick, system=True), channel

    def _stamped(self, message: Message, channel: str, tags: dict[str, str]) -> Message:
        """Give it a time and an id, which are the same if a bouncer plays it again."""
        info = self._info(channel)
        message.channel, message.channel_info = (
            channel,
            self._mirror.described.get(info.id or "", info),
        )
        try:
            message.time = dt.datetime.fromisoformat(tags["time"]).astimezone(dt.UTC)
        except (KeyError, ValueError, OverflowError):
            message.time = dt.datetime.now(dt.UTC)
        if message.time != self._instant:
            self._instant, self._said_this_instant = message.time, Counter()
        name = tags.get("msgid") or content_id(message)
        self._said_this_instant[channel + name] += 1
        repeats = self._said_this_instant[channel + name]
        message.id = name if repeats == 1 or tags.get("msgid") else f"{name}-{repeats}"
        message.reply_to = tags.get("+reply") or tags.get("+draft/reply") or None
        message.bot = "bot" in tags
        return message

    def _info(self, channel: str) -> ChannelInfo:
        network = self._connection.features.get("NETWORK") or self._address.host
        visibility = Visibility.PRIVATE if self._address.key else Visibility.UNKNOWN
        id = f"{network.lower()}/{channel}"
        return ChannelInfo("irc", id, channel, home=network, visibility=visibility)

    def _watched(self, channel: str) -> str:
        """Our name for a channel, or "" if we do not follow it."""
        fold = self._connection.fold
        return next((name for name in self._address.channels if fold(name) == fold(channel)), "")


def _lines_of(text: str, most_bytes: int) -> Iterator[str]:
    """The text in lines that fit, with nothing in them that a server or a client would obey."""
    for line in text.splitlines():
        rest = _CONTROLS.sub(" ", line).strip()
        while rest:
            head = rest.encode()[:most_bytes].decode(errors="ignore")
            if head != rest and " " in head:
                head = head.rpartition(" ")[0]
            yield head
            rest = rest[len(head) :].lstrip()
