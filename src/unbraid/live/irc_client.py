"""One connection to an IRC server. It listens, and never says anything in a channel."""

import asyncio
import datetime as dt
import logging
import ssl
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import pydle
from pydle import features

from unbraid.chat import Message
from unbraid.chat.naming import content_id
from unbraid.live.irc_address import PASSWORD_VARIABLE, IrcAddress
from unbraid.readers.formats.irc import strip_styles

logger = logging.getLogger(__name__)

_SECONDS_TO_JOIN = 60
_LOGGED_IN = 903
_LOGIN_FAILED = (902, 904, 905)
_REFUSED = (432, 463, 464, 465)
_CANNOT_JOIN = (403, 405, 470, 471, 473, 474, 475, 476, 477, 479, 480, 489, 520)
_EVENTS = {
    "JOIN": "has joined {0}",
    "PART": "has left {0}",
    "KICK": "has kicked {1} from {0}",
    "TOPIC": "has changed the topic to: {1}",
    "QUIT": "has quit",
    "NICK": "is now known as {0}",
}

# Without WHOX and account tracking, which would query the server about everyone who joins.
_Base: Any = pydle.featurize(
    features.ircv3.TaggedMessageSupport,
    features.ircv3.SASLSupport,
    features.ISUPPORTSupport,
    features.TLSSupport,
)


class Listener(_Base):
    """Joins the channels and hands over what is said in them, until the connection ends."""

    RECONNECT_ON_ERROR = False  # pydle gives up after one refusal, so the caller reconnects.
    READ_TIMEOUT = 60

    # pydle renames its logger on each connection, and logs tracebacks for a server's quirks.
    logger = property(lambda self: _silent_logger(), lambda self, value: None)

    def __init__(
        self, address: IrcAddress, hear: Callable[[Message], None], on_joined: Callable[[], None]
    ) -> None:
        login = {"sasl_username": address.nick, "sasl_password": address.password}
        super().__init__(address.nick, realname="unbraid (only listens)", **login)
        self.kicked = False
        self._address = address
        self._hear = hear
        self._on_joined = on_joined
        self._unjoined = set(address.channels)
        self._logged_in = not address.password
        self._ended: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        self._instant: dt.datetime | None = None
        self._said_this_instant: Counter[str] = Counter()

    async def listen(self) -> str:
        """Stay connected for as long as possible, and return why that ended."""
        address = self._address
        try:
            password = address.server_password or None
            # pydle accepts any certificate unless told otherwise.
            await self.connect(
                address.host, address.port, tls=address.tls, tls_verify=True, password=password
            )
            await asyncio.wait([self._ended], timeout=_SECONDS_TO_JOIN)
            if self._unjoined:
                self._end(f"not in the channel after {_SECONDS_TO_JOIN} seconds")
            return await asyncio.shield(self._ended)
        except ssl.SSLCertVerificationError as error:
            return f"its certificate is not trusted ({error.verify_message})"
        except ssl.SSLError as error:
            return f"TLS failed ({error.reason}). Is this the server's TLS port?"
        except (OSError, UnicodeError, pydle.protocol.ProtocolViolation) as error:
            # A violation quotes the line, which could be the password.
            cause = error if isinstance(error, OSError) and str(error) else type(error).__name__
            return f"cannot connect ({cause})"
        finally:
            await self.disconnect()

    async def handle_forever(self) -> None:
        # However pydle's reading fails, the cure is a new connection.
        with suppress(Exception):
            await super().handle_forever()
        self._end("the connection was closed")

    async def _create_user(self, nickname: str) -> None:
        # pydle 1.2 awaits this, but only its WHOX feature makes it a coroutine.
        super()._create_user(nickname)

    async def on_data(self, data: bytes) -> None:
        try:
            await super().on_data(data)
        except (ValueError, pydle.protocol.ProtocolViolation):
            logger.warning("%s sent a line that is not IRC, which was skipped.", self._address)
        # Let this line's handler run before a disconnection can clear what it needs.
        await asyncio.sleep(0)

    async def on_connect(self) -> None:
        if not self._logged_in:
            self._end(f"the server did not take the SASL login in {PASSWORD_VARIABLE}")
            return
        for channel in self._unjoined.copy():
            await self.join(channel, self._address.key)

    async def on_capability_server_time_available(self, value: str | None) -> bool:
        return True

    async def on_capability_message_tags_available(self, value: str | None) -> bool:
        return True

    async def on_raw(self, message: Any) -> None:
        command, words = message.command, [*message.params, "", ""]
        nick = (message.source or "").partition("!")[0]
        if command == _LOGGED_IN:
            self._logged_in = True
        elif command in _LOGIN_FAILED:
            self._end(f"the SASL login as {self._address.nick} failed. Check {PASSWORD_VARIABLE}")
        elif command in _REFUSED or command == "ERROR":
            self._end(f"the server said: {' '.join(message.params[-1:])}")
        elif command in _CANNOT_JOIN and self._watched(words[1]):
            self._end(f"cannot join {words[1]}: {message.params[-1]}")
        elif command == "KICK" and self.is_same_nick(words[1], self.nickname):
            self.kicked = True
            self._end(f"{nick} kicked us from {words[0]}: {words[2]}")
        elif command == "JOIN" and self.is_same_nick(nick, self.nickname):
            self._unjoined.difference_update(self._watched(words[0]))
            if not self._unjoined:
                self._on_joined()
        else:
            for heard in self._messages_in(command, nick, words):
                self._hear(self._stamp(heard, message.tags))
        # pydle has nothing to do with these but answer some.
        if command not in ("PRIVMSG", "NOTICE"):
            await super().on_raw(message)

    def _messages_in(self, command: str | int, nick: str, words: list[str]) -> Iterator[Message]:
        if command in ("PRIVMSG", "NOTICE"):
            text = words[1]
            if text.startswith("\x01ACTION"):
                text = text.removeprefix("\x01ACTION").removeprefix(" ").removesuffix("\x01")
            if not text.startswith("\x01"):
                for channel in self._watched(words[0]):
                    yield Message(strip_styles(text), nick, channel=channel)
        elif command in _EVENTS:
            places = [words[0]]
            if command in ("QUIT", "NICK"):
                places = [name for name, state in self.channels.items() if nick in state["users"]]
            text = strip_styles(f"{nick} {_EVENTS[str(command)].format(*words)}")
            for place in places:
                for channel in self._watched(place):
                    yield Message(text, nick, channel=channel, system=True)

    def _stamp(self, message: Message, tags: dict[str, Any]) -> Message:
        """Give it a time and an id, which are the same if a bouncer plays it again."""
        try:
            message.time = dt.datetime.fromisoformat(str(tags["time"])).astimezone(dt.UTC)
        except (KeyError, ValueError, OverflowError):
            message.time = dt.datetime.now(dt.UTC)
        if message.time != self._instant:
            self._instant, self._said_this_instant = message.time, Counter()
        name = tags["msgid"] if isinstance(tags.get("msgid"), str) else content_id(message)
        repeats = self._said_this_instant[message.channel + name]
        self._said_this_instant[message.channel + name] += 1
        message.id = f"{name}-{repeats + 1}" if repeats and "msgid" not in tags else name
        reply_to = tags.get("+reply") or tags.get("+draft/reply")
        message.reply_to = reply_to if isinstance(reply_to, str) else None
        message.bot = "bot" in tags
        return message

    def _watched(self, channel: str) -> list[str]:
        """Our name for a channel, if it is one that we follow."""
        return [name for name in self._address.channels if self.is_same_channel(name, channel)]

    def _end(self, reason: str) -> None:
        if not self._ended.done():
            self._ended.set_result(reason)


def _silent_logger() -> logging.Logger:
    silent = logging.getLogger(f"{__name__}.pydle")
    silent.disabled = True
    return silent
