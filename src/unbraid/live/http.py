"""Plain HTTP, for Telegram and for webhooks."""

from typing import Any
from urllib.parse import urlsplit

import httpx2

from unbraid.hosts import is_loopback
from unbraid.live.service import network_fault
from unbraid.retrying import Transient

_NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError, httpx2.InvalidURL)


def direct_or_proxied(url: str) -> dict[str, Any]:
    """A client's options. What goes to this machine is unencrypted, so no proxy may see it."""
    return {"trust_env": not is_loopback(urlsplit(url).hostname)}


def fault_of(error: Exception) -> Transient:
    return network_fault(error, sent=not isinstance(error, _NEVER_SENT))
