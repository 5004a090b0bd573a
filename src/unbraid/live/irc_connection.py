"""One connection to an IRC server: TLS, capabilities, the login and pings."""

import asyncio
import logging
import ssl
import string
from base64 import b64encode
from itertools import count
from typing import Self

from irctokens.line import Line, build, tokenise

from unbraid.live.irc_address import PASSWORD_VARIABLE, IrcAddress
from unbraid.live.service import network_fault
from unbraid.retrying import Transient

logger = logging.getLogger(__name__)

_SECONDS_TO_LOG_IN = 60
_SECONDS_OF_SILENCE = 60
_WANTED = ("server-time", "message-tags", "znc.in/server-time-iso")
_LOGIN_FAILED = ("902", "904", "905", "906")
_REFUSED = ("432", "463", "464", "465")
_NICK_IS_TAKEN = ("433", "436", "437")
_MOST_UNDERSCORES = 5
_SASL_CHUNK = 400
_ASCII = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_RFC_1459 = _ASCII | str.maketrans("[]\\^", "{}|~")


def nick_of(line: Line) -> str:
    return (line.source or "").partition("!")[0]


class Connection:
    """Entering it logs in. `refusal` is what to raise when the server will not have us."""

    def __init__(self, address: IrcAddress, refusal: type[Exception]) -> None:
        self.nick = address.nick
        self.features: dict[str, str] = {}  # From ISUPPORT.
        self._address, self._refusal = address, refusal
        self._offered: set[str] = set()
        self._enabled: set[str] = set()
        self._pings: dict[str, asyncio.Event] = {}
        self._ping_numbers = count()

    async def __aenter__(self) -> Self:
        address = self._address
        # The default context has the system's authorities, on Windows too.
        context = ssl.create_default_context() if address.tls else None
        try:
            opening = asyncio.open_connection(address.host, address.port, ssl=context)
            self._reader, self._writer = await asyncio.wait_for(opening, _SECONDS_TO_LOG_IN)
        except ssl.SSLCertVerificationError as error:
            raise self._refusal(
                f"its certificate is not trusted ({error.verify_message})"
            ) from None
        except ssl.SSLError as error:
            cause = f"TLS failed ({error.reason}). Is this the server's TLS port?"
            raise self._refusal(cause) from None
        except (OSError, UnicodeError) as error:
            raise network_fault(error, sent=False) from None
        try:
            await asyncio.wait_for(self._log_in(), _SECONDS_TO_LOG_IN)
        except BaseException as error:
            self._writer.close()
            if isinstance(error, TimeoutError):
                raise Transient(f"no welcome after {_SECONDS_TO_LOG_IN} seconds") from None
            raise
        return self

    async def __aexit__(self, *exception: object) -> None:
        self._writer.close()

    def send(self, command: str, *words: str, tags: dict[str, str] | None = None) -> None:
        line = build(command, list(words), tags=tags if "message-tags" in self._enabled else None)
        if not self._writer.is_closing():
            self._writer.write(f"{line.format()}\r\n".encode(errors="replace"))

    async def round_trip(self) -> None:
        """Wait until the server has dealt with all that was sent."""
        token = f"unbraid{next(self._ping_numbers)}"
        answered = self._pings[token] = asyncio.Event()
        self.send("PING", token)
        await answered.wait()

    async def receive(self) -> Line:
        """The next line, after the connection has done what it asks of it."""
        line = await self._next_line()
        words = [*line.params, ""]
        if line.command == "PING":
            self.send("PONG", *line.params)
        elif line.command == "PONG" and (answered := self._pings.pop(words[-2], None)):
            answered.set()
        elif line.command == "ERROR":
            raise Transient(f"the server said: {words[0]}")
        elif line.command == "001" or (line.command == "NICK" and self.is_us(nick_of(line))):
            self.nick = words[0]
        elif line.command == "005":
            self.features.update(word.partition("=")[::2] for word in line.params[1:-1])
        return line

    def fold(self, name: str) -> str:
        """What is left of a nick or a channel's name in any of its cases."""
        is_old_style = self.features.get("CASEMAPPING", "rfc1459").endswith("rfc1459")
        return name.translate(_RFC_1459 if is_old_style else _ASCII).casefold()

    def is_us(self, nick: str) -> bool:
        return self.fold(nick) == self.fold(self.nick)

    async def _next_line(self) -> Line:
        is_pinged = False
        while True:
            try:
                async with asyncio.timeout(_SECONDS_OF_SILENCE):
                    data = await self._reader.readline()
            except TimeoutError:
                if is_pinged:
                    raise Transient("the server has stopped answering") from None
                self.send("PING", "unbraid")
                is_pinged = True
                continue
            except (OSError, ValueError) as error:  # The second is a line of over 64 KiB.
                raise Transient(f"the connection was lost ({error})") from None
            if not data.endswith(b"\n"):
                raise Transient("the connection was closed")
            try:
                line = tokenise(data)
                line.params = line.params or [""]
                return line
            except (ValueError, IndexError):
                if data.strip():
                    logger.warning(
                        "%s sent a line that is not IRC, which was skipped.", self._address
                    )

    async def _log_in(self) -> None:
        address = self._address
        is_logged_in = not address.password
        self.send("CAP", "LS", "302")
        if address.server_password:
            self.send("PASS", address.server_password)
        self.send("NICK", self.nick)
        self.send("USER", "unbraid", "0", "*", "unbraid")
        # The end of the message of the day, which follows the list of the server's features.
        while (line := await self.receive()).command not in ("376", "422"):
            if line.command == "CAP":
                self._negotiate(line.params[1:])
            elif line.command == "AUTHENTICATE":
                login = b64encode(f"\0{address.nick}\0{address.password}".encode()).decode()
                for start in range(0, len(login) + 1, _SASL_CHUNK):
                    self.send("AUTHENTICATE", login[start : start + _SASL_CHUNK] or "+")
            elif line.command == "903":
                is_logged_in = True
                self.send("CAP", "END")
            elif line.command in _LOGIN_FAILED:
                cure = f"Check {PASSWORD_VARIABLE}"
                raise self._refusal(f"the SASL login as {address.nick} failed. {cure}")
            elif line.command in _NICK_IS_TAKEN and not self.nick.endswith("_" * _MOST_UNDERSCORES):
                self.nick += "_"
                self.send("NICK", self.nick)
            elif line.command in _REFUSED + _NICK_IS_TAKEN:
                raise self._refusal(f"the server said: {line.params[-1]}")
        if not is_logged_in:
            raise self._refusal(f"the server did not take the SASL login in {PASSWORD_VARIABLE}")

    def _negotiate(self, words: list[str]) -> None:
        kind, names = words[0], [name.partition("=")[0] for name in words[-1].split()]
        if kind == "LS":
            self._offered.update(names)
            if words[1:-1] != ["*"]:  # A star says that the list goes on in another line.
                wanted = (*_WANTED, *["sasl"] * bool(self._address.password))
                request = " ".join(name for name in wanted if name in self._offered)
                self.send("CAP", *(("REQ", request) if request else ("END",)))
        elif kind in ("ACK", "NAK"):
            self._enabled.update(names if kind == "ACK" else ())
            self.send(*(("AUTHENTICATE", "PLAIN") if "sasl" in self._enabled else ("CAP", "END")))
