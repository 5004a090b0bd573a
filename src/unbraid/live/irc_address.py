"""An irc:// or ircs:// address, and the secrets that go with it."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from unbraid.errors import UnbraidError
from unbraid.hosts import is_loopback
from unbraid.live.secrets import guarded

PASSWORD_VARIABLE = "UNBRAID_IRC_PASSWORD"
SERVER_PASSWORD_VARIABLE = "UNBRAID_IRC_SERVER_PASSWORD"

_EXAMPLE = "'ircs://irc.libera.chat/#channel'"
# A space or a line end in a name would start another parameter or command.
_NAME = re.compile(r"[^\x00-\x20,:][^\x00-\x20,]{0,199}")


@dataclass(frozen=True, slots=True)
class IrcAddress:
    host: str
    port: int
    tls: bool
    channels: tuple[str, ...]
    nick: str
    key: str = field(repr=False)
    password: str = field(repr=False)  # For SASL, with the nick as the account.
    server_password: str = field(repr=False)

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


def parse_address(source: str, nick: str | None = None) -> IrcAddress:
    """Read `ircs://[nick@]host[:port]/#channel[,#another][?key]`."""
    try:
        url = urlsplit(re.sub("[#\t\r\n]", lambda found: f"%{ord(found[0]):02x}", source))
        host, port = url.hostname, url.port
    except ValueError:
        raise UnbraidError(f"The IRC host or port is not valid. Write {_EXAMPLE}.") from None
    if url.password is not None:
        raise UnbraidError(
            "Other users of this machine can see a password in the address. "
            f"Put it in the environment variable {PASSWORD_VARIABLE}."
        )
    names = [unquote(name).lower() for name in url.path.strip("/").split(",") if name]
    if not host or not names:
        raise UnbraidError(f"The IRC address needs a host and a channel, as in {_EXAMPLE}.")
    tls = url.scheme == "ircs"
    address = IrcAddress(
        host,
        port or (6697 if tls else 6667),
        tls,
        tuple(dict.fromkeys(name if name[0] in "#&" else f"#{name}" for name in names)),
        nick or unquote(url.username or "unbraid"),
        unquote(url.query.removeprefix("key=")),
        guarded(os.environ.get(PASSWORD_VARIABLE, "")),
        guarded(os.environ.get(SERVER_PASSWORD_VARIABLE, "")),
    )
    for name in (*address.channels, address.nick, address.key):
        if name and not _NAME.fullmatch(name):
            raise UnbraidError(f"{name!r} cannot be an IRC channel, nick or key.")
    if re.search("[\0\r\n]", address.server_password):
        raise UnbraidError(f"{SERVER_PASSWORD_VARIABLE} has a line break in it.")
    if (address.password or address.server_password) and not (tls or is_loopback(host)):
        raise UnbraidError(f"irc:// would send your password to {host} unencrypted. Use ircs://.")
    return address
