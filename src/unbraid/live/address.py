"""Addresses such as discord://GUILD_ID, and the service that each stands for."""

import os
import re
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import unquote, urlsplit

from unbraid.errors import UnbraidError, require_extra
from unbraid.hosts import is_loopback

if TYPE_CHECKING:
    from unbraid.live.service import Service

FORMS = {
    "discord": "discord://GUILD_ID[/CHANNEL,...]",
    "slack": "slack://[#channel,...]",
    "matrix": "matrix://HOST[:PORT]/#alias:server",
    "zulip": "zulip://HOST[:PORT]/[channel,...]",
    "telegram": "telegram://[CHAT,...]",
}
_SCHEME = re.compile(r"([a-zA-Z]{3,})://")
_TOKEN = re.compile(r"x(?:ox[a-z]|app)-\d|\d{5,}:[\w-]{30,}|syt_\w+_|\?\w*(?:token|key|secret)\w*=")


class Address(NamedTuple):
    scheme: str
    place: str  # A host and port, or Discord's server.
    names: tuple[str, ...]  # The channels that it names.

    def refusal(self, cause: str) -> UnbraidError:
        # The address is not quoted, because a mistaken one may hold a secret.
        return UnbraidError(f"The {self.scheme}:// address {cause}. Write '{FORMS[self.scheme]}'.")

    def site(self) -> str:
        """The host's URL: HTTPS, unless it is this machine."""
        try:
            url = urlsplit(f"//{self.place}")
            host, _ = url.hostname, url.port
        except ValueError:
            host = None
        if not host or not re.fullmatch(r"[\w.:\[\]-]+", self.place):
            raise self.refusal("needs a host, and no user or password")
        return f"{'http' if is_loopback(host) else 'https'}://{self.place.lower()}"


def is_address(source: str) -> bool:
    return _SCHEME.match(source) is not None


def service_at(source: str, nick: str | None = None) -> "Service":
    """The service, with its address and secrets checked. Nothing connects yet."""
    scheme, _, rest = source.partition("://")
    scheme = scheme.lower()
    if scheme in ("irc", "ircs"):
        from unbraid.live.irc import Irc
        from unbraid.live.irc_address import parse_address

        return Irc(parse_address(source, nick))
    if scheme not in FORMS:
        known = ", ".join(f"{name}://" for name in (*FORMS, "ircs"))
        raise UnbraidError(f"{scheme}:// cannot be followed. The services are {known}.")
    place, _, listed = ("", "", rest) if scheme in ("slack", "telegram") else rest.partition("/")
    names = (unquote(name).strip() for name in listed.strip("/").split(","))
    address = Address(scheme, place, tuple(dict.fromkeys(filter(None, names))))
    if _TOKEN.search(rest):
        raise address.refusal("seems to hold a secret, which belongs in an environment variable")
    if scheme != "telegram":
        require_extra(scheme, f"Following {scheme.title()}")
    service: Service = getattr(import_module(f"unbraid.live.{scheme}"), scheme.title())(address)
    return service


def api_site(variable: str, usual: str) -> str:
    """A service's URL, or that of another server for it which the user has named."""
    site = os.environ.get(variable, "").rstrip("/") or usual
    check_url(site, variable)
    return site


def check_url(url: str, what: str) -> None:
    """Refuse a URL that secrets and chat would travel to unencrypted."""
    try:
        parts = urlsplit(url)
        scheme, host, _ = parts.scheme, parts.hostname, parts.port
    except ValueError:
        scheme, host = "", None
    is_safe = host and (scheme == "https" or (scheme == "http" and is_loopback(host)))
    if not is_safe or not re.fullmatch(r"[!-~]+", url):
        raise UnbraidError(f"{what} must be an https:// URL, or an http:// one on this machine.")
