"""Which server gets the chat, and which key it gets."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from unbraid.errors import UnbraidError
from unbraid.hosts import is_loopback

_OPENAI = "https://api.openai.com/v1"
# The system connects to "127.1" as to 127.0.0.1, though `ipaddress` refuses it.
_SHORT_LOOPBACK = re.compile(r"127(\.[0-9]+){1,2}")


@dataclass(frozen=True, slots=True)
class Address:
    url: str
    is_openai: bool
    is_loopback: bool
    key_variable: str
    key: str = field(repr=False)

    @property
    def headers(self) -> dict[str, str]:
        """Those that say who is asking."""
        headers = _openai_headers() if self.is_openai else {}
        return headers | ({"authorization": f"Bearer {self.key}"} if self.key else {})


def find_address(base_url: str | None, api_key: str | None = None) -> Address:
    """OpenAI's key goes to OpenAI alone, and any other server gets only a key meant for it."""
    if base_url is None and os.environ.get("OPENAI_BASE_URL", "").rstrip("/") not in ("", _OPENAI):
        # Following it would leak the key, and ignoring it would send the chat to OpenAI.
        raise UnbraidError(
            "OPENAI_BASE_URL is set, but unbraid sends chat only to a server that you name. "
            f"Give that server with --base-url, or --base-url {_OPENAI} for OpenAI."
        )
    url = _OPENAI if base_url is None else base_url.strip().rstrip("/")
    url = url.removesuffix("/chat/completions")
    scheme, host = _scheme_and_host(url)
    is_openai = scheme == "https" and f".{host}".endswith(".api.openai.com")
    variable = "OPENAI_API_KEY" if is_openai else "UNBRAID_API_KEY"
    key = (api_key or os.environ.get(variable, "")).strip()
    if not (key.isascii() and key.isprintable()):
        raise UnbraidError(f"{variable} holds a character that no key has. Set it again.")
    is_here = is_loopback(host) or bool(_SHORT_LOOPBACK.fullmatch(host))
    return Address(url, is_openai, is_here, variable, key)


def _openai_headers() -> dict[str, str]:
    """From the variables that OpenAI's own libraries read."""
    lines = [
        f"OpenAI-Organization: {os.environ.get('OPENAI_ORG_ID', '')}",
        f"OpenAI-Project: {os.environ.get('OPENAI_PROJECT_ID', '')}",
        *os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines(),
    ]
    if not all(line.isascii() and line.strip().isprintable() for line in lines):
        raise UnbraidError(
            "OPENAI_ORG_ID, OPENAI_PROJECT_ID or OPENAI_CUSTOM_HEADERS holds a character that "
            "no header has. Set it again."
        )
    pairs = (line.partition(":") for line in lines)
    return {name.strip().lower(): value.strip() for name, _, value in pairs if value.strip()}


def _scheme_and_host(url: str) -> tuple[str, str]:
    if any(mark in url for mark in "@?#"):
        # Not repeated in the message, since such an address tends to hold a secret.
        raise UnbraidError(
            "--base-url cannot hold a password or a query. Put the server's key in UNBRAID_API_KEY."
        )
    try:
        parts = urlsplit(url)
        plain = url.isprintable() and not any(mark in url for mark in " \\")
        if plain and parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts.scheme, parts.hostname
    except ValueError:
        pass
    raise UnbraidError(f'--base-url "{url}" is not an address like http://127.0.0.1:8080/v1')
